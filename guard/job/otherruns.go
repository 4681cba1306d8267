package job

import (
	"cmp"
	"os"
	"slices"

	"runlock/internal/proc"
)

// NameVariable tells the job the name of its lock.
const NameVariable = "RUNLOCK_NAME"

// An OtherRun is another runlock on this host.
type OtherRun struct {
	PID    int
	HasJob bool
	// Dir is its working directory, and PWD is how its shell spelled that.
	Dir, PWD string
}

// OtherRuns returns the runlocks that run the job of a name, and those without such a job whose command line
// ends as this one's does. It finds them only on Linux, and only if this user may look into them.
func OtherRuns(name string) (runs []OtherRun) {
	self, _ := proc.Read(os.Getpid())
	all := proc.All()
	for _, p := range all {
		if p.Program != self.Program || p.PID == self.PID || p.Dir() == "" {
			continue
		}
		hasJob := slices.ContainsFunc(all, func(child proc.Process) bool {
			return child.Parent == p.PID && child.Getenv(NameVariable) == name
		})
		if hasJob || p.LastArg() == self.LastArg() {
			runs = append(runs, OtherRun{p.PID, hasJob, p.Dir(), cmp.Or(p.Getenv("PWD"), p.Dir())})
		}
	}
	return runs
}

// An Ancestor is a process that runlock runs under.
type Ancestor struct {
	PID       int
	IsRunlock bool
}

// Ancestors returns the processes that runlock runs under, its parent first.
func Ancestors() (found []Ancestor) {
	self, ok := proc.Read(os.Getpid())
	if !ok {
		return nil
	}
	for p, ok := proc.Read(self.Parent); ok; p, ok = proc.Read(p.Parent) {
		found = append(found, Ancestor{PID: p.PID, IsRunlock: p.Program == self.Program})
	}
	return found
}
