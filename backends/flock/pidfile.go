package flock

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"runlock/internal/proc"
)

// maxPIDBytes is more than a PID and the white space around it take.
const maxPIDBytes = 32

// A pidFile is a lock file that holds runlock's PID. A nil one is a file that runlock leaves alone.
//
// A killed runlock leaves its PID, which in another container or on another host may be that of a
// running program. Only the record tells the two apart. So a run first removes the previous PID, then
// writes its record, and only then its PID: wherever it is killed, a PID of runlock's is the record's.
type pidFile struct {
	file     *os.File
	text     []byte
	previous []byte // what the file had before
	// foreign is set if that is another program's PID. Only a run removes it, when it saves its
	// record, and --forget refuses.
	foreign bool
	emptied sync.Once
	written sync.Once
}

// openPIDFile returns nil if writing to the locked file could destroy someone's data.
func openPIDFile(path string, locked fs.FileInfo) *pidFile {
	f, old := openOwnFile(path, os.O_RDWR, locked)
	if f == nil {
		return nil
	}
	return &pidFile{file: f, text: []byte(strconv.Itoa(os.Getpid()) + "\n"), previous: old}
}

// removePrevious empties the file, once.
func (p *pidFile) removePrevious() {
	p.emptied.Do(func() {
		if len(p.previous) > 0 {
			removePID(p.file, p.previous)
		}
	})
}

// write puts runlock's PID into the file, once. The lock does not depend on it, so a full disk is
// no error.
func (p *pidFile) write(on share) {
	if !on.mandatory {
		p.removePrevious()
		p.written.Do(func() { putPID(p.file, p.text) })
	}
}

// isUnrecordedPID reports whether a lock file has a PID although no run was recorded there. Its
// process may be one that cannot be seen from here.
func isUnrecordedPID(content []byte, path string) bool {
	if !bytes.ContainsAny(content, "123456789") {
		return false
	}
	_, err := os.Lstat(path + recordSuffix)
	return errors.Is(err, fs.ErrNotExist)
}

// A pidArea is a lock file from pidOffset on. Where locks are mandatory, only the handle that has
// the lock may touch the bytes before that.
type pidArea interface {
	io.ReaderAt
	io.WriterAt
	Truncate(size int64) error
}

func putPID(f pidArea, text []byte) { _, _ = f.WriteAt(text, pidOffset) }

// removePID leaves anything else that the job has put there.
func removePID(f pidArea, text []byte) {
	if now, ok := readNumber(f); ok && bytes.Equal(now, text) {
		_ = f.Truncate(pidOffset)
	}
}

func (p *pidFile) clear() {
	if p != nil {
		removePID(p.file, p.text)
		_ = p.file.Close()
	}
}

// openOwnFile opens the file at path and returns its content, if it is the expected file and
// plainly nothing but a lock file. Otherwise it returns nil.
func openOwnFile(path string, flag int, expected fs.FileInfo) (*os.File, []byte) {
	if !slices.Contains([]string{".lock", ".lck", ".pid"}, strings.ToLower(filepath.Ext(path))) {
		return nil, nil
	}
	f, info, err := openNoLinks(path, flag)
	if err != nil {
		return nil, nil
	}
	content, ok := readNumber(f)
	if !ok && info.Size() < maxPIDBytes && shareOf(path).mandatory {
		ok = true // nobody but its holder can read it
	}
	if ok && os.SameFile(info, expected) {
		return f, content
	}
	_ = f.Close()
	return nil, nil
}

func isOwnFile(path string, expected fs.FileInfo) bool { return readPID(path, expected) != nil }

// readPID returns what [openOwnFile] finds in a file, which need not be writable. It returns nil
// only for a file that is not plainly a lock file.
func readPID(path string, expected fs.FileInfo) []byte {
	f, content := openOwnFile(path, os.O_RDONLY, expected)
	if f != nil {
		_ = f.Close()
	}
	return content
}

// readNumber returns the content of a file that is empty or holds just a number.
func readNumber(f pidArea) (content []byte, ok bool) {
	content = make([]byte, maxPIDBytes)
	n, err := f.ReadAt(content, pidOffset)
	content = content[:n]
	if !errors.Is(err, io.EOF) {
		return content, false // it is too long, or cannot be read
	}
	// A power cut can leave zeros where a PID was being written.
	onlyZeros := len(bytes.Trim(content, "\x00")) == 0
	onlyDigits := len(bytes.Trim(bytes.TrimSpace(content), "0123456789")) == 0
	return content, onlyZeros || onlyDigits
}

// otherProgramIn returns the live process that a lock file's content names, unless runlock may have
// written that; see [pidFile].
func otherProgramIn(content []byte, path string, file fs.FileInfo) (p proc.Process, ok bool) {
	p, ok = processNamedBy(content, file)
	if !ok || p.PID == os.Getpid() {
		return p, false
	}
	last, _, err := readRecord(path, shareOf(path), nil)
	if err != nil {
		return p, !isThere(path + recordSuffix) // one that cannot be read may have this PID
	}
	return p, last.PID != p.PID
}

// refuseOtherProgram is for a lock file that nobody else has locked. If its content is the PID of a
// running program, the job would run beside that program.
func refuseOtherProgram(content []byte, path string, file fs.FileInfo) error {
	other, running := otherProgramIn(content, path, file)
	if !running {
		return nil
	}
	return fmt.Errorf("%q has the PID of %q (pid %d), which is running but has not locked it; "+
		"stop that program and start it through runlock, or lock another file", path, other.Program, other.PID)
}

// refuseBeforeLocking keeps a run that will be refused from making files beside the program's.
func refuseBeforeLocking(path string) error {
	file, err := statLockFile(path)
	if err != nil {
		return nil // taking the lock reports it
	}
	refusal := refuseOtherProgram(readPID(path, file), path, file)
	if refusal == nil {
		return nil
	}
	if _, held, _ := new(kernelLocks).holder(path, file); held {
		return nil
	}
	return refusal
}
