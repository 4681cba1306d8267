package flock

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/windows"
)

const (
	lockFlags   = os.O_RDONLY
	noLinkFlags = windows.O_FILE_FLAG_OPEN_REPARSE_POINT
	// pidOffset skips the byte that gofrs/flock locks. It is a stored format.
	pidOffset = 1

	locksDirectories = false
)

func hasOneName(f *os.File, _ fs.FileInfo) bool {
	var info windows.ByHandleFileInformation
	return windows.GetFileInformationByHandle(windows.Handle(f.Fd()), &info) == nil && info.NumberOfLinks == 1
}

// retryWhileInUse waits for a virus scanner or another reader to close the file. "Access denied"
// may have the same cause but usually has not, so it gets a shorter wait.
func retryWhileInUse(call func() error) error {
	for begun := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		err := call()
		switch waited := time.Since(begun); {
		case errors.Is(err, windows.ERROR_SHARING_VIOLATION) && waited < time.Second:
		case errors.Is(err, windows.ERROR_ACCESS_DENIED) && waited < 100*time.Millisecond:
		default:
			return err
		}
	}
}

// isGone does not count a share that cannot be reached, which Go takes for a missing file.
func isGone(err error) bool {
	return errors.Is(err, windows.ERROR_FILE_NOT_FOUND) || errors.Is(err, windows.ERROR_PATH_NOT_FOUND)
}

func setModTime(f *os.File, t time.Time) error {
	stamp := windows.NsecToFiletime(t.UnixNano())
	return windows.SetFileTime(windows.Handle(f.Fd()), nil, nil, &stamp)
}

// isUntrusted leaves that to the directory's access list.
func isUntrusted(string, fs.FileInfo, string) bool { return false }

// scopeOf refuses a pointer in another account's default directory, where an administrator reads.
func scopeOf(dir string, _ fs.FileInfo) (scope, error) {
	if strings.HasPrefix(dir, userDirPrefix()) && dir != DefaultDir() {
		return nil, errors.New("it is another account's, and only that account's status shows its lock")
	}
	return nil, nil
}

func protectFromCleanup(*os.File, fs.FileInfo) {}

// lacksLocks is false, since its message would name a cure that Windows does not have.
func lacksLocks(error) bool { return false }

// Descriptors returns none: a lock belongs to the process that took it.
func (*lock) Descriptors() []int { return nil }

// These have nothing to do, since a new file inherits its directory's access list.

func createForUser(_, _ string) bool { return false }
func makeDirsForUser(string)         {}
func haveOneOwner(_, _ string) bool  { return true }
func makeReadable(*os.File)          {}

func (*lock) sharedDescriptors() []int { return nil }

func isReadOnly(err error) bool { return errors.Is(err, windows.ERROR_WRITE_PROTECT) }
