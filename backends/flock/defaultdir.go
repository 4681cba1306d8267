package flock

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"runlock/backends/internal/filename"
)

// defaultDir depends on the uid alone, so that cron, systemd and a login agree on it.
func defaultDir(uid int) string {
	if uid == 0 {
		return "/var/lib/runlock"
	}
	return "/var/tmp/runlock-" + strconv.Itoa(uid)
}

// vetDir refuses a default directory in which a lock would not mean what the user expects.
// A directory that the user chose is taken as it is.
func (b *backend) vetDir(name string, toLock bool) error {
	if !b.isDefault || filename.IsPath(name) {
		return nil
	}
	if err := vetDefault(b.dir, os.Geteuid(), toLock); err != nil {
		return fmt.Errorf("cannot use the default lock directory %q: %w; choose one with --dir (under systemd, one from StateDirectory=)",
			b.dir, cause(err))
	}
	return nil
}

func vetDefault(dir string, uid int, toLock bool) error {
	if uid != 0 && hasPrivateTmp() {
		return errors.New("systemd's PrivateTmp hides it from other runs")
	}
	info, err := os.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		if !toLock {
			return nil
		}
		// Private, because whoever can read a lock file can hold it.
		if err = os.MkdirAll(dir, 0o700); err == nil {
			info, err = os.Lstat(dir)
		}
	}
	if err == nil && uid != 0 {
		err = vetOwnDir(info, uid)
	}
	if err == nil && toLock {
		err = unix.Access(dir, unix.W_OK)
	}
	return err
}

// vetOwnDir guards against squatting: anyone can make an entry in /var/tmp.
func vetOwnDir(info fs.FileInfo, uid int) error {
	switch owner := int(info.Sys().(*syscall.Stat_t).Uid); {
	case !info.IsDir():
		return errors.New("it is not a real directory")
	case owner != uid:
		return fmt.Errorf("it belongs to uid %d", owner)
	case info.Mode().Perm() != 0o700:
		return fmt.Errorf("its mode is %04o, not 0700", info.Mode().Perm())
	}
	return nil
}
