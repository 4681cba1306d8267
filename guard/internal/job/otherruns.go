package job

import (
	"cmp"
	"os"
	"slices"
	"time"

	"runlock/internal/proc"
)

// NameVariable tells the job the name of its lock.
const NameVariable = "RUNLOCK_NAME"

// An OtherRun is another runlock on this host.
type OtherRun struct {
	PID    int
	Age    time.Duration
	HasJob bool // of the name that was asked for
	// Dir is its working directory, and PWD is how its shell spelled that.
	Dir, PWD string
}

// OtherRuns returns all other runlocks, and tells which of them run the job of a name.
// It finds them only on Linux, and only if this user may look into them.
func OtherRuns(name string) (runs []OtherRun) {
	self, _ := proc.Read(os.Getpid())
	all := proc.All()
	for _, p := range all {
		if p.Program != self.Program || p.PID == self.PID || p.Dir() == "" {
			continue
		}
		children := slices.DeleteFunc(slices.Clone(all), func(child proc.Process) bool { return child.Parent != p.PID })
		hasJob := slices.ContainsFunc(children, func(child proc.Process) bool { return child.Getenv(NameVariable) == name })
		runs = append(runs, OtherRun{p.PID, p.Age(), hasJob, p.Dir(), cmp.Or(p.Getenv("PWD"), p.Dir())})
	}
	return runs
}
