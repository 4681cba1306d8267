//go:build linux

package packaging

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"runlock/internal/test/bed"
)

// shellBlocks returns the blocks of shell and crontab lines in a page, by their heading.
func shellBlocks(page string) map[string][]string {
	blocks := map[string][]string{}
	var heading string
	for _, match := range regexp.MustCompile("(?ms)^#+ ([^\n]+)|^```(\\w*)\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		switch language := match[2]; {
		case match[1] != "":
			heading = match[1]
		case language == "sh", language == "crontab":
			blocks[heading] = append(blocks[heading], match[3])
		}
	}
	return blocks
}

// A recipe is the text of one, in a directory that stands in for all those that it names.
type recipe struct {
	*testing.T
	dir    string
	blocks []string
	server *bed.Server // nil if it needs none
}

func newRecipe(t *testing.T, blocks []string) *recipe {
	r := &recipe{T: t, dir: bed.Dir(t)}
	bed.Must(t, os.Symlink(bed.Binary(t), r.dir+"/runlock"))
	places := regexp.MustCompile(`(/usr/local/bin|/etc/runlock|/srv|/var/log|/var/www)/|([> ])/backup/`)
	for _, block := range blocks {
		block = strings.ReplaceAll(block, "--once-per day", "--once-per 36500d") // a window that does not end during the test
		r.blocks = append(r.blocks, places.ReplaceAllString(block, "${2}"+r.dir+"/"))
		if strings.Contains(block, "--mysql") && r.server == nil {
			r.server = exampleServer(t, r.dir)
		}
	}
	t.Cleanup(r.unblock)
	return r
}

// line returns a command of the first block, counted from 0. That of a crontab line is as cron gives it to the shell.
func (r *recipe) line(n int) string {
	commands := regexp.MustCompile(`(?m)^(?:(?:[\d*/-]+ +){5})?([a-z/].*)`).FindAllStringSubmatch(r.blocks[0], -1)
	return strings.ReplaceAll(commands[n][1], `\%`, "%")
}

// program prints its name and arguments, and adds a line to the file started. It lasts while the file blocked
// exists, and exits with the number in the file status.
const program = `#!/bin/sh
cd %s
echo "${0##*/}" "$@"
echo "${0##*/}" $TAG $CUDA_VISIBLE_DEVICES >>started
while [ -e blocked ] && [ -d /proc/%d ]; do sleep 0.05; done
exit $(cat status 2>/dev/null)
`

// programs makes the stand-ins for the jobs.
func (r *recipe) programs(names ...string) {
	bed.Write(r, r.dir+"/program", fmt.Sprintf(program, r.dir, os.Getpid()))
	for _, name := range names {
		r.run("install program " + name).Silent(0)
	}
}

func (r *recipe) start(script string) *bed.Process {
	return launchIn(r.T, r.dir, "export LOCK_DB=./db.cnf\n"+script)
}

func (r *recipe) run(script string) bed.Result {
	r.Helper()
	return r.start(script).Wait()
}

// startBlocked returns once the script has started a program, which then lasts until [recipe.release].
func (r *recipe) startBlocked(script string) *bed.Process {
	r.Helper()
	bed.Write(r, r.dir+"/blocked", "")
	before := r.starts()
	p := r.start(script)
	r.awaitStarts(before + 1)
	return p
}

func (r *recipe) unblock() { _ = os.Remove(r.dir + "/blocked") }

// release lets all programs end, and requires that the given runs succeed.
func (r *recipe) release(runs ...*bed.Process) {
	r.Helper()
	r.unblock()
	for _, p := range runs {
		p.Wait().Exited(0)
	}
}

func (r *recipe) starts() int { return strings.Count(bed.Read(r.dir+"/started"), "\n") }

func (r *recipe) awaitStarts(n int) {
	r.Helper()
	bed.Await(r, "a program to start", func() bool { return r.starts() >= n })
}

func (r *recipe) awaitSuccess(script string) {
	r.Helper()
	bed.Await(r, script, func() bool { return r.run(script).Status == 0 })
}

// started requires that many starts of programs so far.
func (r *recipe) started(want int) {
	r.Helper()
	if got := r.starts(); got != want {
		r.Fatalf("%d programs have started, want %d", got, want)
	}
}

func (r *recipe) contains(text, part string) {
	r.Helper()
	if !strings.Contains(text, part) {
		r.Errorf("no %q in %q", part, text)
	}
}
