// Package limit bounds the size of what runlock reads from its user, and the time that this takes.
// A path may name /dev/zero, a FIFO that has no writer, or a file on a mount that hangs.
package limit

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

// FileTime is how long one file may take. A pipe's writer must have finished by then.
const FileTime = 5 * time.Second

// The errors of this package wrap one of these, and add the limit and the cure.
var (
	ErrTooLong = errors.New("it is longer")
	ErrTooSlow = errors.New("reading it takes longer")
)

// Exceeded reports whether an error is about a limit.
func Exceeded(err error) bool { return errors.Is(err, ErrTooLong) || errors.Is(err, ErrTooSlow) }

// ReadFile is [os.ReadFile] for at most maxBytes, within [FileTime].
func ReadFile(path string, maxBytes int) ([]byte, error) {
	return Within(FileTime, path, func() ([]byte, error) {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = f.Close() }()
		data, err := io.ReadAll(io.LimitReader(f, int64(maxBytes)+1))
		if len(data) > maxBytes {
			return nil, fmt.Errorf("%w than %s; check the path", ErrTooLong, Size(maxBytes))
		}
		return data, err
	})
}

// hanging has a key for each call of Within that has given up on a read that has still not returned.
var hanging sync.Map

// Within gives up on read after the timeout. The system call cannot be interrupted, and keeps its
// thread. So until it returns, later calls with the same key fail at once.
func Within[T any](timeout time.Duration, key string, read func() (T, error)) (T, error) {
	var result, nothing T
	var err error
	if _, hangs := hanging.Load(key); hangs {
		return nothing, tooSlow(timeout)
	}
	done := make(chan struct{})
	go func() {
		result, err = read()
		close(done)
	}()
	select {
	case <-done:
		return result, err
	case <-time.After(timeout):
	}
	hanging.Store(key, true)
	go func() {
		<-done
		hanging.Delete(key)
	}()
	return nothing, tooSlow(timeout)
}

func tooSlow(timeout time.Duration) error {
	return fmt.Errorf("%w than %v; check its mount, or the writer if it is a pipe", ErrTooSlow, timeout)
}

// Size words a limit, as in "64 KiB".
func Size(bytes int) string {
	switch {
	case bytes%(1<<20) == 0:
		return fmt.Sprint(bytes>>20, " MiB")
	case bytes%(1<<10) == 0:
		return fmt.Sprint(bytes>>10, " KiB")
	}
	return fmt.Sprint(bytes, " bytes")
}

// Shorten makes a value fit into a message.
func Shorten(value string) string { return ShortenTo(200, value) }

// ShortenTo keeps at most maxBytes of a text. It cuts out the middle, since the end of a path or
// of a message matters as much as its start.
func ShortenTo(maxBytes int, text string) string {
	if len(text) <= maxBytes {
		return text
	}
	const gap = "..."
	half := (maxBytes - len(gap)) / 2
	return strings.ToValidUTF8(text[:half]+gap+text[len(text)-half:], "")
}
