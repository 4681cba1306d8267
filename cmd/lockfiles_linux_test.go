package cmd_test

import (
	"testing"

	"runlock/internal/test/bed"
)

func TestDrainWaitsForJobsOnLockFiles(t *testing.T) {
	t.Parallel()
	dir, files := bed.Dir(t), bed.Dir(t)
	for _, line := range [][]string{
		{"env", "-C", files, "RUNLOCK_DIR=" + dir, bed.Binary(t), "-n", "./a.lock", "env", "-i"},
		{bed.Binary(t), "--dir", dir, "--name=" + files},
	} {
		run, job := bed.HoldWith(t, bed.Simple, line...)
		bed.Run(t, "--dir", bed.Dir(t), "--pause", "1h", "--all", "-w", "1").Silent(0) // which does not cover that job
		bed.Run(t, "--dir", dir, "--pause", "1h", "--all", "-q", "-w", "0.1").Complained(121, files)
		job.Release()
		bed.Run(t, "--dir", dir, "--pause", "1h", "--all", "-q", "-w", "60").Silent(0)
		run.Wait().Silent(0)
		bed.Run(t, "--dir", dir, "--resume", "--all").Silent(0)
	}
}

func TestNameThatIsALockedFileIsRefused(t *testing.T) {
	t.Parallel()
	dir, here := bed.Dir(t), bed.Dir(t)
	line := []string{"env", "-C", here, bed.Binary(t), "--dir", dir, "-n", "lockfile"}
	run := func() bed.Result { return bed.Launch(t, bed.Command(append(line, "echo", "ran")...)).Wait() }

	holder, job := bed.HoldWith(t, bed.Simple, "flock", here+"/lockfile")
	run().Complained(125, "-n ./lockfile")
	job.Release()
	holder.Wait()
	run().Printed("ran\n")

	bed.HoldWith(t, bed.Simple, append(line, "flock", "lockfile")...) // the job's own lock
	run().Silent(0)
}
