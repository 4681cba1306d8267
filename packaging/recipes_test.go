//go:build linux

package packaging

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"runlock/internal/test/bed"
)

// recipeTests has a test for each heading of the recipes and the cluster's page under which there are shell or crontab lines.
var recipeTests = map[string]func(*recipe){
	"cron":    (*recipe).cron,
	"Laravel": (*recipe).laravel,
	"A PHP or Bitrix agent that shares its lock with the application": (*recipe).sharedWithApplication,
	"Deploys take turns":                                (*recipe).deploys,
	"Previews":                                          (*recipe).previews,
	"A dump through a pipe":                             (*recipe).dump,
	"Run a failed job again by hand":                    (*recipe).byHand,
	"Catch up a missed night":                           (*recipe).catchUp,
	"Drain a host":                                      (*recipe).drain,
	"One source file for several users":                 (*recipe).severalUsers,
	"Rotate the password":                               (*recipe).rotation,
	"A nightly job with a failover":                     (*recipe).failover,
	"Many runs of one job, but not during its update":   (*recipe).manyRuns,
	"Run once more after a trigger":                     (*recipe).triggers,
	"Retry a failed job":                                (*recipe).retries,
	"A pool of workers":                                 (*recipe).pool,
	"An active and a standby daemon":                    (*recipe).standby,
	"Jobs that run together, but not during the backup": (*recipe).readers,
	"Two locks":                                         (*recipe).twoLocks,
	"A script that locks itself":                        (*recipe).selfLocking,
	"chronic and runitor":                               (*recipe).otherWrappers,
}

func TestRecipes(t *testing.T) {
	t.Parallel()
	recipes := shellBlocks(bed.Read("../docs/recipes.md") + bed.Read("../docs/cluster.md"))
	if len(recipes) != len(recipeTests) {
		t.Errorf("there are %d recipes, and %d tests", len(recipes), len(recipeTests))
	}
	for heading, blocks := range recipes {
		t.Run(heading, func(t *testing.T) {
			t.Parallel()
			if recipeTests[heading] == nil {
				t.Fatal("this recipe has no test")
			}
			recipeTests[heading](newRecipe(t, blocks))
		})
	}
}

func (r *recipe) cron() {
	r.programs("mysqldump", "sync.sh")
	dump, sync := r.line(0), r.line(1)
	first := r.startBlocked(dump)
	r.run(dump).Silent(0)
	r.release(first)
	r.run("cat shop-????-??-??.sql").Printed("mysqldump shop\n") // the skip has not emptied it

	r.run(sync).Silent(0)
	bed.Must(r, os.Remove(r.dir+"/sync.sh"))
	r.run(sync).Silent(127)
	r.run("grep -c 'runlock: .*sync.sh' sync.log").Printed("1\n")
}

func (r *recipe) laravel() {
	r.programs("php")
	r.run("mkdir shop blog").Silent(0)
	shop, blog := r.startBlocked(r.line(0)), r.startBlocked(r.line(1))
	r.run(r.line(0)).Silent(0)
	r.release(shop, blog)
	r.started(2)
}

func (r *recipe) sharedWithApplication() {
	r.programs("php")
	endSession := r.server.Session(r, "SELECT GET_LOCK('shop_import', 0)")
	r.run(r.line(0)).Silent(0)
	r.started(0)
	endSession()
	isHeld := func() bool { return r.server.Int(r, "SELECT IS_USED_LOCK('shop_import')") != 0 }
	bed.Await(r, "the session to end", func() bool { return !isHeld() })
	agent := r.startBlocked(r.line(0))
	if !isHeld() {
		r.Error("the application does not see the lock")
	}
	r.release(agent)
}

func (r *recipe) deploys() {
	r.programs("deploy.sh")
	deploy := func(id string) string { return "export CI=true TAG=" + id + " CI_JOB_URL=ci/" + id + "\n" + r.line(0) }
	runs := []*bed.Process{r.startBlocked(deploy("1"))}
	for _, id := range []string{"2", "3"} {
		waiter := r.start(deploy(id))
		waiter.AwaitStderr(`label "ci/1"`)
		runs = append(runs, waiter)
	}
	timedOut := r.run(strings.Replace(deploy("4"), "30m", "0.2", 1)).Exited(121)
	r.contains(timedOut.Stderr, "2 waiting ahead; the job did not run")
	r.run("unset LOCK_DB\n"+deploy("5")).Complained(125, "LOCK_DB")
	r.release(runs...)
	r.run("cat started").Printed("deploy.sh 1\ndeploy.sh 2\ndeploy.sh 3\n")
}

func (r *recipe) previews() {
	r.programs("preview.sh")
	r.run(`git init -q -b main . && git remote add origin . && for n in 1 2; do
		git -c user.name=ci -c user.email=ci@example.com commit -q --allow-empty -m $n; done`).Silent(0)
	preview := func(commit string) string {
		return "export BRANCH=main COMMIT=$(git rev-parse " + commit + ")\n" + r.line(0)
	}
	newer := r.startBlocked(preview("HEAD"))
	r.release(newer, r.start(preview("HEAD~")))
	r.started(1)
	r.run("git remote remove origin\n" + preview("HEAD")).Exited(128) // not to know is a failure
	r.run("BRANCH=main\n" + r.blocks[1]).Silent(0)
	r.run("runlock status --json --mysql env:LOCK_DB").Printed("[]\n")
}

func (r *recipe) triggers() {
	r.programs("git", "make")
	build, waiter := r.startBlocked(r.line(0)), r.start(r.line(0))
	r.awaitSuccess("runlock status site | grep -q 'Waiter 1'")
	for range 5 {
		r.run(r.line(0)).Silent(0)
	}
	r.release(build, waiter)
	r.run("cat started").Printed("git\nmake\ngit\nmake\n")
}

func (r *recipe) retries() {
	r.programs("report")
	bed.Write(r, r.dir+"/status", "1")
	line := strings.Replace(r.line(0), "1d", "36500d", 1) // a window that does not end during the test
	for attempt := 1; attempt <= 3; attempt++ {
		failed := r.start("exec " + line)
		r.awaitStarts(attempt)
		r.awaitSuccess("runlock status --json --mysql env:LOCK_DB report | grep -q '\"exit\": 1'")
		r.run(line).Silent(0) // another host, in the same minute
		r.started(attempt)
		failed.Signal(syscall.SIGTERM) // ends the hold
		failed.Wait()
	}
	r.run(line).Silent(0)
	r.started(3)

	line = strings.Replace(line, "-n report", "-n other -w 0.2", 1)
	own := r.startBlocked("exec " + line)
	r.run(line).Complained(121, "gave up")
	own.Signal(syscall.SIGTERM)
	own.Wait()
}

func (r *recipe) pool() {
	r.programs("train.sh")
	line := r.line(0)
	first, second := r.startBlocked(line), r.startBlocked(line)
	r.run(strings.Replace(line, "1h", "0.2", 1)).Complained(121, "gave up")
	r.release(first, second)
	r.run("cat started").Printed("train.sh 0\ntrain.sh 1\n")
}

func (r *recipe) standby() {
	r.programs("scheduler")
	daemon, isActive, standsBy := "exec "+r.line(0), r.line(1), r.line(2)
	r.run(isActive).Exited(1)
	active := r.startBlocked(daemon)
	r.run(isActive).Silent(0)
	r.run(standsBy).Silent(1)
	second := r.start(daemon)
	r.awaitSuccess(standsBy)

	active.Signal(syscall.SIGKILL)
	r.awaitStarts(2)
	r.run(isActive).Silent(0)
	r.run(standsBy).Silent(1)
	r.run("runlock status --check --mysql env:LOCK_DB").Exited(1)
	r.release(second)
	r.run(isActive).Silent(1)
}

func (r *recipe) readers() {
	r.programs("import", "index", "backup")
	index := r.line(1)
	importing, backup := r.startBlocked(r.line(0)), r.start(r.line(2))
	r.awaitSuccess("runlock status db | grep -q 'Waiter 1'")
	r.run(index).Silent(0)
	r.release(importing, backup)
	importing, indexing := r.startBlocked(r.line(0)), r.startBlocked(index)
	r.release(importing, indexing)
	r.run(index).Silent(0)
	r.run("cat started").Printed("import\nbackup\nimport\nindex\n")
}

func (r *recipe) manyRuns() {
	r.programs("render.sh", "update.sh")
	first, second, update := r.startBlocked(r.line(0)), r.startBlocked(r.line(0)), r.start(r.line(1))
	r.awaitSuccess("runlock status site | grep -q 'Waiter 1'")
	r.release(first, second, update, r.start(r.line(0)))
	r.run("cat started").Printed("render.sh\nrender.sh\nupdate.sh\nrender.sh\n")
}

func (r *recipe) twoLocks() {
	r.programs("backup.sh", "other")
	other := r.startBlocked("runlock -n uploads ./other")
	backup := r.start(r.line(0))
	r.awaitSuccess("runlock status uploads | grep -q 'for job backup'")
	r.run("runlock -n database echo free").Printed("free\n")
	r.release(other, backup)
	r.run("cat started").Printed("other\nbackup.sh\n")
}

func (r *recipe) selfLocking() {
	r.programs("backup")
	for _, script := range r.blocks {
		bed.Write(r, r.dir+"/text", script)
		r.run("install text script").Silent(0) // not written here, where another test's fork could keep it open
		first := r.startBlocked("./script 'a b'")
		r.run("./script").Silent(0)
		r.release(first)
		first.Wait().Printed("backup a b\n")
	}
	r.started(2)
}

func (r *recipe) otherWrappers() {
	bed.Tool(r, "chronic", "moreutils")
	r.programs("sync.sh", "runitor")
	quiet, pinging := r.line(0), r.line(1)
	r.run(quiet).Silent(0)
	holder := r.startBlocked(pinging)
	r.run(pinging).Silent(0)
	r.contains(r.run(strings.Replace(quiet, "2h", "1ms", 1)).Exited(122).Stderr, "longer than --alert-after")
	r.release(holder)
	r.run("cat started").Printed("sync.sh\nrunitor\n")
}
