package flock

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"runlock/backends"
	"runlock/backends/internal/filename"
	"runlock/backends/internal/recordfile"
)

const replaceOrderSuffix = ".replace"

// replaceOrderPath is a stored format. Nothing may be put beside a file that is not runlock's, so for
// such a lock it is in the lock directory, where only runs of the same user or --dir see it.
func (b *backend) replaceOrderPath(key backends.Key, toWrite bool) (string, error) {
	path, err := b.path(key)
	if err != nil {
		return "", err
	}
	if file, err := statLockFile(path); err == nil && !isOwnFile(path, file) {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return "", err
		}
		return b.dir + "/" + filename.Stem(absolute) + replaceOrderSuffix, b.checkDir("", toWrite)
	}
	return path + replaceOrderSuffix, nil
}

func (b *backend) SetReplacer(_ context.Context, claim backends.Claim) error {
	path, err := b.checkedPath(claim.Key, true)
	if err == nil {
		err = ensureLockFile(path, claim.Run)
	}
	if err == nil {
		err = refuseBeforeLocking(path)
	}
	if err != nil && !errors.Is(err, backends.ErrBusy) {
		return err
	}
	path, err = b.replaceOrderPath(claim.Key, true)
	if err != nil {
		return err
	}
	f, _, err := openOrCreate(path, strings.TrimSuffix(path, replaceOrderSuffix), 0)
	if err != nil {
		return cannotUseRecord(path, err)
	}
	// There is no need to truncate the file, since all run IDs have one length.
	_, writeErr := f.WriteAt(recordfile.EncodeReplacer(claim.Run), 0)
	closeErr := f.Close()
	return cannotUseRecord(path, cmp.Or(writeErr, closeErr))
}

func (b *backend) LatestReplacer(_ context.Context, key backends.Key) (backends.RunID, error) {
	path, err := b.replaceOrderPath(key, false)
	if err != nil {
		return "", err
	}
	data, err := readNoLinks(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", cannotUseRecord(path, err)
	}
	return recordfile.DecodeReplacer(data), nil
}

func readNoLinks(path string) ([]byte, error) {
	f, _, err := openNoLinks(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return recordfile.Read(f)
}
