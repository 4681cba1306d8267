package notes

// A WorkDir is the directory in which a run with a derived name was started. It tells two sites that
// have the same command line apart. It is zero for a run that does the same in any directory.
type WorkDir struct {
	// Path is as the shell spells it. That stays the same when a deploy moves a link in it.
	Path string `json:"path"`
	// Real has the links resolved.
	Real string `json:"real"`
	extensible
}

// Known is false for the zero value.
func (d WorkDir) Known() bool { return d.Path != "" || d.Real != "" }

// Differs reports whether both are known, and are different directories.
func (d WorkDir) Differs(other WorkDir) bool {
	return d.Known() && other.Known() && d.Path != other.Path && d.Real != other.Real
}
