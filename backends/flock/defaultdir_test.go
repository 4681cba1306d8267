//go:build linux

package flock_test

import (
	"testing"

	"runlock/internal/test/bed"
)

// onFreshHost runs a script where /var/lib and /var/tmp are empty and its own. There "root" and
// "www" run runlock, with no environment, as root and as uid 33, and $dir is a directory of the test's.
// "unit MOUNTS UID" runs it with mounts of its own, as systemd does for a service.
func onFreshHost(t *testing.T, script string) bed.Result {
	t.Helper()
	bed.NeedNamespaces(t)
	const prelude = `set -e; dir=$1; umask 022
		mount -t tmpfs tmpfs /var/lib; mount -t tmpfs tmpfs /var/tmp
		root() { env -i "$0" "$@"; }
		www() { setpriv --reuid 33 --regid 33 --clear-groups env -i "$0" "$@"; }
		unit() { setup=$1 uid=$2; shift 2; unshare --mount sh -c "$setup"' && exec "$@"' sh setpriv --reuid $uid env -i "$0" "$@"; }
	`
	return bed.Launch(t, bed.Command("unshare", "--pid", "--mount-proc", "--kill-child", "sh", "-c", prelude+script, bed.StaticBinary(t), bed.Dir(t))).Wait()
}

func TestWorksWithNoSetUp(t *testing.T) {
	t.Parallel()
	onFreshHost(t, `root -n job echo ran; www -n job -c 'echo ran'
		stat -c '%n %a %u' /var/lib/runlock /var/tmp/runlock-33 /var/lib/runlock/job.lock /var/tmp/runlock-33/job.lock`).
		Printed("ran\nran\n/var/lib/runlock 700 0\n/var/tmp/runlock-33 700 33\n/var/lib/runlock/job.lock 644 0\n/var/tmp/runlock-33/job.lock 1644 33\n")
}

func TestUnfitDefaultDirectoryIsRefused(t *testing.T) {
	t.Parallel()
	for cause, script := range map[string]string{
		"belongs to uid 34":         `install -d -m 700 -o 34 /var/tmp/runlock-33; www echo ran`,
		"mode is 0777":              `install -d -m 777 -o 33 /var/tmp/runlock-33; www echo ran`,
		"not a real directory":      `install -d -m 700 -o 33 $dir/d; ln -s $dir/d /var/tmp/runlock-33; www echo ran`,
		"read-only":                 `root -n job true; mount -o remount,ro /var/lib; root -n job echo ran`,
		"PrivateTmp":                `p=$dir/systemd-private-0a-job.service-x/tmp; install -d -m 1777 $p; mount --bind $p /var/tmp; www echo ran`,
		"PrivateTmp hides":          `unit 'mount -t tmpfs tmpfs /mnt; install -d -m 1777 /mnt/var-tmp; mount --bind /mnt/var-tmp /var/tmp' 33 echo ran`,
		"private tmpfs on /var/tmp": `unit 'mount -t tmpfs tmpfs /var/tmp' 33 echo ran`,
		"private tmpfs on /var,":    `unit 'mount -t tmpfs tmpfs /var' 0 echo ran`,
	} {
		onFreshHost(t, script).Complained(125, cause, "--dir", "StateDirectory=")
	}
}

func TestSharedMountsOnTheDefaultDirectoryAreFine(t *testing.T) {
	t.Parallel()
	onFreshHost(t, `install -d -m 1777 $dir/var-tmp; mount --bind $dir/var-tmp /var/tmp; www echo disk
		mount -t tmpfs tmpfs /mnt; install -d -m 1777 /mnt/var-tmp; mount --bind /mnt/var-tmp /var/tmp; unit true 33 echo tmpfs
		unit "mount -t tmpfs tmpfs /var; mkdir -p /var/lib/runlock; mount --bind $dir /var/lib/runlock" 0 echo state`).Printed("disk\ntmpfs\nstate\n")
}

func TestMissingVarLibIsMadeForEveryone(t *testing.T) {
	t.Parallel()
	onFreshHost(t, `mount -t tmpfs tmpfs /var; umask 077; root true; stat -c %a /var/lib /var/lib/runlock`).Printed("755\n700\n")
}

func TestLockAndRecordOutliveTmpfiles(t *testing.T) {
	t.Parallel()
	clean := bed.Tool(t, "systemd-tmpfiles", "systemd") + ` --clean $dir/age.conf`
	const setUp = `echo 'q /var/tmp 1777 root root 0' >$dir/age.conf; touch /var/tmp/old; `
	// Without the package: the job runs the cleaner, with root's rights, while its lock is held.
	onFreshHost(t, setUp+`mkfifo -m 666 $dir/go $dir/done; (read _ <$dir/go; `+clean+`; ls /var/tmp /var/tmp/*; echo >$dir/done) &
		www -n job --once-per 36500d -c "echo >$dir/go; read _ <$dir/done"; `+clean+`; www -n job --once-per 36500d echo twice`).
		Printed("/var/tmp:\nrunlock-33\n\n/var/tmp/runlock-33:\njob.lock\njob.lock.history\njob.lock.runlock\n")
	// With its rule, files of release 0.1.0 survive too.
	onFreshHost(t, setUp+`mkdir /var/tmp/runlock-33; touch /var/tmp/runlock-33/job.lock
		`+clean+` `+bed.Root()+`/packaging/tmpfiles.conf; find /var/tmp -type f`).Printed("/var/tmp/runlock-33/job.lock\n")
}

func TestUnwritableDirectoryIsAnError(t *testing.T) {
	t.Parallel()
	onFreshHost(t, `www --dir $dir echo ran`).Complained(125, "permission denied", "--dir")
}

func TestRootAndAUserShareALock(t *testing.T) {
	t.Parallel()
	onFreshHost(t, `root --dir $dir -n job true; www --dir $dir -n job echo ran
		root --dir $dir -n job setpriv --reuid 33 "$0" --dir $dir -n job echo twice 2>&1 | grep -c 'is held'`).Printed("ran\n1\n")
}

func TestStopLooksInItsOwnUsersDirectory(t *testing.T) {
	t.Parallel()
	onFreshHost(t, `www -n job true; root stop job`).Complained(125, `"/var/lib/runlock"`, "the user")
}

func TestStopTakesWriteAccessToTheRecord(t *testing.T) {
	t.Parallel()
	onFreshHost(t, `root --dir $dir -n job setpriv --reuid 33 "$0" stop --dir $dir job`).Complained(125, "job.lock.runlock", "permission denied")
}

func TestFullDiskDoesNotStopAPlainRun(t *testing.T) {
	t.Parallel()
	const fill = `mount -t tmpfs -o size=8k tmpfs $dir; head -c 8192 /dev/zero >$dir/ballast; `
	onFreshHost(t, fill+`root --dir $dir -n job echo ran`).Printed("ran\n")
	onFreshHost(t, fill+`root --dir $dir -n job --once-per 1d echo ran`).Complained(125, "no space left")
}

func TestRootReadsAllUsersAndChangesNothing(t *testing.T) {
	t.Parallel()
	const run = `root -n job true; www -n job --expect-every 1ms true; install -d -m 700 -o 35 /var/tmp/runlock-34; : >/var/tmp/runlock-34/squat.lock
		`
	onFreshHost(t, run+`list() { find /var/lib /var/tmp -printf '%p %m %s %C@\n'; }; list >$dir/before
		root status --all-users --json | grep '"owner"'
		root status --all-users --prometheus job | grep '^runlock_runs'
		root status --all-users --check | grep -c 'job (www-data): no success'
		root status --all-users | grep -c '^job  *www-data  *idle '
		list | cmp - $dir/before`).Printed(`    "owner": "root",
    "owner": "www-data",
runlock_runs_total{name="job",owner="root"} 1
runlock_runs_total{name="job",owner="www-data"} 1
2
1
`)
	onFreshHost(t, run+`www status --all-users`).Complained(125, "only root")
}

func TestAnotherUserCannotPauseRootsLockFile(t *testing.T) {
	t.Parallel()
	onFreshHost(t, `root -n /var/tmp/job.lock true; root --pause 1h /var/tmp/job.lock; root -n /var/tmp/job.lock echo paused
		chown 33 /var/tmp/job.lock.pause; root -n /var/tmp/job.lock echo ran`).Printed("ran\n")
}

func TestRootsPauseHoldsForAUserWhateverTheUmask(t *testing.T) {
	t.Parallel()
	onFreshHost(t, `www -n job echo ran; umask 077; root --dir /var/tmp/runlock-33 --pause 1h job; www -n job echo paused
		www --resume job; root --dir /var/tmp/runlock-33 --pause 1h --all; www -n job echo paused`).Printed("ran\n")
}

func TestRootPausesAllUsers(t *testing.T) {
	t.Parallel()
	const run = "www -n job true; umask 077\n"
	onFreshHost(t, run+`root --pause 1h --all`).Complained(0, "does not cover the locks of www-data", "--all-users")
	onFreshHost(t, run+`for target in --all job ""; do
			root --pause 1h --all-users $target; www -n job echo paused
			root --resume --all-users $target; www -n job echo ran
		done
		root --pause 1h --all-users; root -n new echo paused; find /var/tmp/runlock-33 ! -uid 33`).Printed("ran\nran\nran\n")
	onFreshHost(t, run+`www -n job -c 'echo >/var/tmp/started; sleep 60' & until [ -e /var/tmp/started ]; do sleep 0.01; done
		root --pause 1h --all-users -w 0.1 -q`).Complained(121, `"job"`, "www-data")
	onFreshHost(t, `cd /var/tmp; www -n ./own.lock -c 'echo >started; sleep 60' & until [ -e started ]; do sleep 0.01; done
		root --pause 1h --all-users; www -n ./other.lock echo paused
		root --pause 1h --all-users -w 0.1 -q`).Complained(121, "own.lock")
	onFreshHost(t, run+`root --pause 1h --all-users other`).Complained(125, "was ever seen")
	onFreshHost(t, run+`www --pause 1h --all-users`).Complained(125, "only root")
}
