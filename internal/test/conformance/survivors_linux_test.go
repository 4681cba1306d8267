package conformance

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"

	"runlock/internal/test/bed"
)

func TestKillNineTakesAlongAJobThatLeadsItsOwnGroup(t *testing.T) {
	conform(t, func(s *site) {
		for _, wrapper := range [][]string{{"setsid"}, {"timeout", "1h"}} {
			first, job := s.hold(bed.Stubborn, append([]string{"-v", "-w", "60"}, wrapper...)...)
			first.AwaitStderr("started") // the job can be ready before runlock has armed a kill switch for its ID
			first.Signal(syscall.SIGKILL)
			job.AwaitEnd()
		}
	})
}

// outOfGroup does its work in a second generation, which the given program takes out of the job's process group.
func outOfGroup(program string) string {
	return `if [ "$1" = worker ]; then ready; block; else ` + program + ` sh "$0" worker & wait; fi`
}

func TestSurvivorKeepsTheLockBusyOnItsHost(t *testing.T) {
	conform(t, func(s *site) {
		s = s.with(bed.StaticBinary(s)) // each look for a survivor reads all of /proc, which is slow under the race detector
		s.hosts = s.hosts[:1]
		for _, flags := range [][]string{{"--lease", "3s"}, {"--lease", "3s", "--min-hold", "1h"}} {
			first, job := s.hold(outOfGroup("setsid"), flags...)
			waiter := s.queue("-c", job.Witness())
			first.Signal(syscall.SIGKILL)
			first.Wait()
			worker := job.PIDs()[0]
			s.run("-w", "4", "-E", "9", "echo", "ran").Silent(9) // longer than the lease
			for _, seen := range []bed.Result{s.status(), s.subcommand("status", "--json")} {
				if got := seen.Exited(0).Lock("running"); got.PID != worker || got.Program != "sh" {
					s.Errorf("status shows %+v, and the worker is %d", got, worker)
				}
			}
			s.subcommand("stop", s.name).Complained(125, fmt.Sprintf("sh (pid %d", worker), "runlock was killed")
			job.Release()
			waiter.Wait().RanAlone()
		}
	})
}

// leaveSurvivor kills a run whose job has a survivor. With --min-hold the job does not inherit a flock, so only its mark counts.
func leaveSurvivor(t testing.TB, runlock ...string) *bed.Job {
	t.Helper()
	run, job := bed.HoldWith(t, outOfGroup("setsid"), slices.Concat(runlock, []string{"--lease", "3s", "--min-hold", "1h"})...)
	run.Signal(syscall.SIGKILL)
	run.Wait()
	return job
}

// onDirectories runs a test for each backend that keeps its locks in a directory.
func onDirectories(t *testing.T, test func(t *testing.T, flag string)) {
	t.Parallel()
	for _, flag := range []string{"--dir", "--shared-dir"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			test(t, flag)
		})
	}
}

func TestSurvivorBelongsToItsDirectoryAndNotToThePath(t *testing.T) {
	bed.NeedNamespaces(t)
	onDirectories(t, func(t *testing.T, flag string) {
		path, mine, other, name := bed.Dir(t), bed.Dir(t), bed.Dir(t), bed.Unique("job")
		// in gives a runlock in a container of its own, which has dir at path.
		in := func(dir string, args ...string) []string {
			container := []string{"unshare", "--mount", "sh", "-c", `mount --bind "$0" "$1" && shift && exec "$@"`, dir, path}
			return slices.Concat(container, []string{bed.Binary(t)}, args, []string{flag, path, "-n", name})
		}
		leaveSurvivor(t, in(mine)...)
		bed.HoldWith(t, bed.Simple, in(other)...) // it is not kept out, and it hides nothing
		bed.Launch(t, bed.Command(in(mine, "stop")...)).Wait().Complained(125, "runlock was killed")
		bed.Run(t, flag, mine, "-n", name, "-w", "4", "-E", "9", "echo", "ran").Silent(9)
	})
}

func TestSurvivorOutlastsItsDirectory(t *testing.T) {
	onDirectories(t, func(t *testing.T, flag string) {
		dir := bed.Dir(t)
		lock := []string{flag, dir, "-n", bed.Unique("job")}
		leaveSurvivor(t, append([]string{bed.Binary(t)}, lock...)...)
		bed.Must(t, os.Rename(dir, dir+".old"))
		bed.Must(t, os.Mkdir(dir, 0o755))
		bed.Run(t, append(lock, "-E", "9", "echo", "ran")...).Silent(9)
	})
}

func TestDaemonOfAFinishedJobHoldsNothingAfterKillNine(t *testing.T) {
	conform(t, func(s *site) {
		job := bed.NewJob(s, `if [ "$1" = daemon ]; then ready; block; else setsid sh "$0" daemon & until [ -e ready ]; do sleep 0.01; done; fi`)
		first := s.start(job.After("-v", "--lease", "3s", "--min-hold", "1h")...)
		first.AwaitStderr("keeping lock")
		first.Signal(syscall.SIGKILL)
		s.run("-w", "60", "echo", "ran").Printed("ran\n")
		if !job.Alive() {
			s.Error("the daemon was killed")
		}
	})
}

func TestHoldForChildren(t *testing.T) {
	// The first process leaves at once, and its child is in a session of its own.
	const agent = `if [ "$1" = agent ]; then trap 'note USR1' USR1; ready; linger; else setsid sh "$0" agent & echo $$ >first; exit 3; fi`
	conform(t, func(s *site) {
		hold := func(flags ...string) (*bed.Process, *bed.Job) {
			run, job := s.hold(agent, slices.Concat([]string{"--hold-for-children"}, flags)...)
			bed.Await(s, "the first process to be gone", func() bool { return job.Number("first") != 0 && bed.State(job.Number("first")) == "" })
			return run, job
		}
		run, job := hold()
		s.run("echo", "ran").Silent(0)
		run.Signal(syscall.SIGUSR1)
		job.AwaitNotes("USR1")
		job.Release()
		run.Wait().Silent(3)

		run, job = hold()
		s.subcommand("stop", s.name).Silent(0)
		s.run("-c", job.Witness()).Printed(bed.Alone)
		run.Wait().Complained(123)

		run, job = hold()
		run.Signal(syscall.SIGTERM)
		run.Wait().Silent(3)
		s.run("-c", job.Witness()).Printed(bed.Alone)

		s.run("--hold-for-children", "--max-time", "0.5", "-c", "setsid sleep 600 &").Complained(124)
	})
}
