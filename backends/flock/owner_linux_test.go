package flock_test

import "testing"

func TestDirectoriesAndPointerThatRootMakesAreTheUsers(t *testing.T) {
	t.Parallel()
	onFreshHost(t, `chown 33 $dir; umask 077; root --dir $dir/a/b/ -n $dir/c/d/x.lock --expect-every 1h true
		find $dir ! -uid 33; root status --dir $dir/a/b --check >/dev/null; www status --dir $dir/a/b --check >/dev/null`).Silent(0)
}

func TestRootStillFollowsItsPointerToItsOwnFile(t *testing.T) {
	t.Parallel()
	onFreshHost(t, `chown 33 $dir; root --dir $dir -n /var/lib/x.lock --expect-every 1h true
		root status --dir $dir --check >/dev/null`).Silent(0)
}

func TestLinkInAUsersDirectoryGainsNoFileOfRoots(t *testing.T) {
	t.Parallel()
	onFreshHost(t, `chown 33 $dir; ln -s /var/lib $dir/link; chown -h 33 $dir/link
		root --dir $dir/link/new -n job true; find /var/lib ! -uid 0`).Silent(0)
}

func TestFilesBesideAUsersLockFileAreThatUsers(t *testing.T) {
	t.Parallel()
	onFreshHost(t, `install -o 33 /dev/null /var/tmp/x.lock; root -n /var/tmp/x.lock --replace true
		find /var/tmp -type f ! -uid 33`).Silent(0)
}

func TestRootHeedsItsPauseOfItsOwnFileInAUsersOpenDirectory(t *testing.T) {
	t.Parallel()
	onFreshHost(t, `chown 33 $dir; chmod 1777 $dir; : >$dir/x.lock; root -n $dir/x.lock true; umask 077
		root --pause 1h $dir/x.lock; root -n $dir/x.lock echo paused; www -n $dir/x.lock echo paused`).Silent(0)
}
