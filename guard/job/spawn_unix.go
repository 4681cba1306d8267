//go:build unix

package job

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// defaultPath is searched when PATH is unset, as under env -i.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// lookPath finds a program as a shell does: the first executable file in PATH, where an empty
// entry is the working directory. Failing that it returns a file that is not executable, so
// that starting it tells the user what is wrong.
func lookPath(name string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	search, ok := os.LookupEnv("PATH")
	if !ok {
		search = defaultPath
	}
	var denied string
	for dir := range strings.SplitSeq(search, ":") {
		if dir == "" {
			dir = "."
		}
		path := dir + "/" + name
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			continue
		}
		if unix.Access(path, unix.X_OK) == nil {
			return path, nil
		}
		if denied == "" {
			denied = path
		}
	}
	if denied == "" {
		return "", &StartError{Missing: true, Cause: errors.New("not found in PATH")}
	}
	return denied, nil
}

// Find returns the error that [Start] would give for a program, as far as that can be told without
// starting it.
func Find(program string) error {
	path, err := lookPath(program)
	if err != nil {
		return err
	}
	err = checkExecutable(path)
	if interpreter := interpreterOf(path); err == nil && interpreter != "" {
		err = checkExecutable(interpreter)
	}
	if err != nil {
		return explain(path, err)
	}
	return nil
}

// interpreterOf returns the program on a script's #! line. It returns nothing for any other file,
// and for a line that is too long to read.
func interpreterOf(path string) string {
	line, isScript := bytes.CutPrefix(firstLine(path), []byte("#!"))
	if !isScript || len(line) >= maxFirstLine-len("#!") {
		return ""
	}
	// As the kernel reads it, a carriage return is part of the name.
	words := strings.FieldsFunc(string(line), func(r rune) bool { return r == ' ' || r == '\t' })
	if len(words) == 0 {
		return ""
	}
	return words[0]
}

func checkExecutable(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return syscall.EACCES
	}
	return unix.Faccessat(unix.AT_FDCWD, path, unix.X_OK, unix.AT_EACCESS)
}

// spawn starts the program at path, through /bin/sh if it is a script with no #! line.
func spawn(path string, argv []string, attr *syscall.ProcAttr) (int, error) {
	pid, err := syscall.ForkExec(path, argv, attr)
	if errors.Is(err, syscall.ENOEXEC) && !bytes.ContainsRune(firstLine(path), 0) {
		pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", "--", path}, argv[1:]...), attr)
	}
	if err != nil {
		return 0, explain(path, err)
	}
	return pid, nil
}

func explain(path string, err error) error {
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.ENOMEM) ||
		errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		return errNoProcess(err)
	}
	info, statErr := os.Stat(path)
	switch {
	case errors.Is(statErr, syscall.ENOENT) || errors.Is(statErr, syscall.ENOTDIR):
		return &StartError{Missing: true, Cause: errors.New("no such file")}
	case statErr == nil && info.IsDir():
		err = syscall.EISDIR
	case errors.Is(err, syscall.ENOENT):
		// The file is there, so what the kernel misses is the program that runs it.
		err = errors.New("its interpreter or loader is missing")
		if line := firstLine(path); bytes.HasPrefix(line, []byte("#!")) {
			err = fmt.Errorf("its interpreter is missing: %q", line)
			if bytes.HasSuffix(line, []byte("\r")) {
				err = fmt.Errorf("%w, because the file has Windows line ends", err)
			}
		}
	}
	return &StartError{Cause: err}
}

const maxFirstLine = 128

// firstLine returns the start of a file's first line, or nothing if it cannot be read.
func firstLine(path string) []byte {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	buf := make([]byte, maxFirstLine)
	n, _ := f.Read(buf)
	line, _, _ := bytes.Cut(buf[:n], []byte("\n"))
	return line
}

func sameVariable(a, b string) bool { return a == b }
