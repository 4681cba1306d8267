package conformance

import (
	"strings"
	"testing"

	"runlock/internal/test/bed"
)

// A userScript runs a shell script on a new directory $dir of one of the file backends. There "root",
// "www" and "peer" run runlock on that directory as root, uid 33 and uid 34. The last two share the
// group 50. "strays" lists what is below $dir and is not uid 33's.
type userScript func(script string) bed.Result

func onFileBackends(t *testing.T, test func(*testing.T, userScript)) {
	const prelude = `set -e; flag=$1 dir=$2/locks; umask 022; mkdir $dir
		as() {
			uid=$1; shift
			case $1 in status|stop) verb=$1; shift;; *) verb=;; esac
			setpriv --reuid $uid --regid $uid --groups 50 "$0" $verb $flag $dir "$@"
		}
		root() { as 0 "$@"; }; www() { as 33 "$@"; }; peer() { as 34 "$@"; }
		strays() { find $dir ! -uid 33; }
	`
	t.Parallel()
	bed.NeedNamespaces(t)
	for name, flag := range map[string]string{"flock": "--dir", "mkdir": "--shared-dir"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(script string) bed.Result {
				return bed.Launch(t, bed.Command("sh", "-c", prelude+script, bed.StaticBinary(t), flag, bed.Dir(t))).Wait()
			})
		})
	}
}

func TestUserHeedsRootsPauseWhateverTheUmask(t *testing.T) {
	onFileBackends(t, func(_ *testing.T, run userScript) {
		for _, setUp := range []string{"chown 33 $dir", "chown 33 $dir; chmod 1777 $dir", "chmod 1777 $dir", "chgrp 50 $dir; chmod 2770 $dir"} {
			for _, target := range []string{"job", "--all"} {
				run(setUp + `; www -n job true; umask 077
					for length in 1h 2h; do root --pause $length ` + target + `; www -n job echo paused; done
					root --resume ` + target + `; www -n job echo ran`).Printed("ran\n")
			}
		}
	})
}

func TestGroupHeedsAMembersPauseWhateverTheUmask(t *testing.T) {
	onFileBackends(t, func(_ *testing.T, run userScript) {
		for _, target := range []string{"job", "--all"} {
			run(`chgrp 50 $dir; chmod 2770 $dir; umask 002; www -n job true; umask 077
				for length in 1h 2h; do peer --pause $length ` + target + `; www -n job echo paused; done
				find $dir -path '*pause*' -perm /022`).Silent(0)
		}
	})
}

func TestClosedPauseBlocksNothingUntilItIsWrittenAgain(t *testing.T) {
	onFileBackends(t, func(_ *testing.T, run userScript) {
		run(`chmod 1777 $dir; www -n job true; root --pause 1h --all; chmod -R go= $dir/all.pause
			www -n job echo ran; umask 077; root --pause 2h --all; www -n job echo paused`).Printed("ran\n")
	})
}

func TestPauseOpensNothingElse(t *testing.T) {
	onFileBackends(t, func(_ *testing.T, run userScript) {
		run(`umask 077; root -n job true; root --pause 1h job; root -n job true
			find $dir -mindepth 1 ! -path '*pause*' -perm /077`).Silent(0)
	})
}

func TestWhatRootMakesInAUsersDirectoryIsThatUsers(t *testing.T) {
	onFileBackends(t, func(t *testing.T, run userScript) {
		const tries = `; umask 077
			root -n job --replace --label x --expect-at '* * * * *' true
			root -n job --slots 2 -c "env -i $0 $flag $dir -n job --slots 2 true"
			root -n job -c "env -i $0 $flag $dir -n job --max-waiting 1 -w 50ms true; $0 stop $flag $dir job" 2>/dev/null || :
			root --pause 1h job; root --pause 1h --all; root -n job false; root -n other false
			root status >/dev/null || :
			strays
			www --resume job >/dev/null 2>&1; www --resume --all
			www -n job false || www status --check job`
		for _, setUp := range []string{"chown 33 $dir; chmod 700 $dir", "chown 33 $dir; chmod 1777 $dir"} {
			got := run(setUp + tries)
			if got.Status == 0 || got.Stderr != "" || strings.Contains(got.Stdout, "/locks/") || !strings.Contains(got.Stdout, "exit 1") {
				t.Errorf("after %q, status %d:\n%s%s", setUp, got.Status, got.Stdout, got.Stderr)
			}
		}
	})
}

func TestUserTakesOverFromRootsCrashedRun(t *testing.T) {
	onFileBackends(t, func(_ *testing.T, run userScript) {
		run(`chown 33 $dir; umask 077; { root --lease 3s -n job sh -c 'kill -KILL $PPID'; } 2>/dev/null || :
			strays; www -n job -w forever echo ran`).Printed("ran\n")
	})
}

func TestRootsFirstRunsAtOnceLeaveNothingOfRoots(t *testing.T) {
	onFileBackends(t, func(_ *testing.T, run userScript) {
		run(`chown 33 $dir; for i in 1 2 3 4 5 6; do root -n job --slots 3 true & done; wait; strays`).Silent(0)
	})
}

func TestRootGivesAwayNothingThatWasThere(t *testing.T) {
	onFileBackends(t, func(_ *testing.T, run userScript) {
		run(`: >$dir/job.lock; : >$dir/job.lock.history; mkdir $dir/job.lockdir; : >$dir/../private
			ln -s ../private $dir/job.lock.skips; ln $dir/../private $dir/job.lock.runlock
			chown 33 $dir; root -n job true; root --pause 1h job; root -n job true
			stat -c %u $dir/job.lock $dir/job.lock.history $dir/job.lockdir $dir/../private`).Printed("0\n0\n0\n0\n")
	})
}

func TestRefusedChownFailsNothing(t *testing.T) {
	onFileBackends(t, func(_ *testing.T, run userScript) {
		run(`chown 33 $dir; umask 077; squashed() { setpriv --bounding-set -chown "$0" $flag $dir "$@"; }
			squashed -n job --once-per 1d echo ran; squashed --pause 1h --all; www -n other echo paused`).Printed("ran\n")
	})
}
