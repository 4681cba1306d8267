package flock

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"runlock/backends"
	"runlock/backends/internal/recordfile"
)

// An ownRecord is the record file of a lock that this process holds.
//
// It stays open to carry the run ID lock: a second kernel lock, which names the run and ends with
// the process. A flock cannot be tested without taking it, but this lock can, from any container.
// The file is therefore rewritten in place, and requests to stop are appended to it.
//
// Others append at any moment, so only a run's first write sets the length of the file. It pads
// the line, and each later write fits into the same bytes.
type ownRecord struct {
	mu   sync.Mutex
	file *os.File
	info fs.FileInfo
	line []byte // as last written, or nil if the file does not begin with this run's line
}

// lockWithRecord returns the lock that this process holds for a key. It fails if there is none, or
// if runlock may not keep a record beside its file.
func (b *backend) lockWithRecord(key backends.Key) (*lock, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	l := b.held[key]
	switch {
	case l == nil:
		return nil, errors.New("the lock is not held")
	case l.pid == nil:
		return nil, noStore(l.path)
	}
	return l, nil
}

func noStore(path string) error {
	return fmt.Errorf("%w beside %q, which is not runlock's to write; "+
		"use a name, or an empty, writable file that ends in .lock", backends.ErrNoStore, path)
}

func (b *backend) load(key backends.Key) (backends.Record, error) {
	l, err := b.lockWithRecord(key)
	if err != nil {
		return backends.Record{}, err
	}
	record, _, err := readRecord(l.path, l.share, nil)
	return record, err
}

// readRecord returns the record beside a lock file, and whether its run still has its run ID lock.
func readRecord(lockPath string, on share, within scope) (record backends.Record, running bool, err error) {
	path := lockPath + recordSuffix
	f, info, err := openNoLinks(path, on.readFlags())
	if errors.Is(err, fs.ErrNotExist) {
		return record, false, backends.ErrNoRecord
	}
	if err != nil {
		return record, false, cannotUseRecord(path, err)
	}
	defer func() { _ = f.Close() }()
	if !within.has(info) {
		return record, false, cannotUseRecord(path, errOutOfScope)
	}
	data, err := recordfile.Read(f)
	if err != nil {
		return record, false, cannotUseRecord(path, err)
	}
	record, err = recordfile.Decode(path, data)
	return record, err == nil && isRunIDLocked(f, record.Run, on), err
}

func (b *backend) Save(_ context.Context, record backends.Record, durable bool) error {
	l, err := b.lockWithRecord(record.Key)
	if err != nil {
		return err
	}
	l.pid.removePrevious()
	path := l.path + recordSuffix
	if err := l.record.write(path, record, l.share, durable); err != nil {
		return cannotUseRecord(path, err)
	}
	l.pid.write(l.share)
	return nil
}

func (o *ownRecord) write(path string, record backends.Record, on share, durable bool) error {
	line, err := recordfile.Encode(record)
	if err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.isAt(path) {
		if err := o.open(path, on); err != nil {
			return err
		}
	}
	if len(line) <= len(o.line) {
		err = o.writeLine(line, len(o.line))
	} else {
		err = o.replaceContent(line, record.Run, on)
	}
	if err != nil || !durable {
		return err
	}
	return syncWithDir(o.file)
}

// replaceContent makes the line all that the file has, and takes the run ID lock. A record without
// that lock looks like a crashed run's.
func (o *ownRecord) replaceContent(line []byte, run backends.RunID, on share) error {
	const (
		// roomToGrow is more than a record's end, exit status and window take.
		roomToGrow = 128
		// maxLeftover is how much old content is covered with spaces, which is far quicker than
		// truncating.
		maxLeftover = 128
	)
	size, err := o.file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	width := len(line) + roomToGrow
	if int(size) <= width+maxLeftover {
		takeRunIDLock(o.file, run, on)
		return o.writeLine(line, max(width, int(size)))
	}
	// Others append requests to stop once they see the run ID lock, and the truncation could erase one.
	defer takeRunIDLock(o.file, run, on)
	if err := o.writeLine(line, width); err != nil {
		return err
	}
	return o.file.Truncate(int64(width))
}

// writeLine writes the first width bytes of the file. It puts spaces before the line's end to fill
// them.
func (o *ownRecord) writeLine(line []byte, width int) error {
	line = slices.Insert(line, len(line)-1, bytes.Repeat([]byte(" "), width-len(line))...)
	if _, err := o.file.WriteAt(line, 0); err != nil {
		return err
	}
	o.line = line
	return nil
}

func (o *ownRecord) isAt(path string) bool {
	if o.file == nil {
		return false
	}
	now, err := os.Lstat(path)
	return err == nil && os.SameFile(now, o.info)
}

func (o *ownRecord) open(path string, on share) error {
	f, info, err := openOrCreate(path, strings.TrimSuffix(path, recordSuffix), on.flags())
	if err != nil {
		return err
	}
	if o.file != nil {
		_ = o.file.Close()
	}
	o.file = f
	o.info = info
	o.line = nil
	return nil
}

// read returns the file with its requests to stop. If the record needs writing again, it also
// returns [backends.ErrNoRecord].
func (o *ownRecord) read(path string, on share) ([]byte, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.isAt(path) {
		return nil, backends.ErrNoRecord
	}
	f := o.file
	if on.remote {
		var err error
		f, _, err = openNoLinks(path, on.readFlags())
		if err != nil {
			return nil, err
		}
		defer func() { _ = f.Close() }()
	}
	data, err := recordfile.Read(f)
	if err != nil {
		return nil, backends.ErrNoRecord
	}
	if o.line == nil || !bytes.HasPrefix(data, o.line) {
		o.line = nil
		return data, backends.ErrNoRecord
	}
	return data, nil
}

// awaitWrite returns once no write is in progress. A write that hangs could otherwise land after
// the release, on the next holder's record.
func (o *ownRecord) awaitWrite() {
	o.mu.Lock()
	defer o.mu.Unlock()
}

func (o *ownRecord) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.file != nil {
		unlockAndClose(o.file)
		o.file = nil
	}
}

// cannotUseRecord returns nil if err is nil.
func cannotUseRecord(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot use %q: %w; fix that, or choose another place with --dir or -n", path, cause(err))
}
