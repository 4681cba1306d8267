package flock

import (
	"bytes"
	"testing"
)

// A mandatoryFile refuses what Windows does and Wine does not: any access to the byte that another handle has locked.
type mandatoryFile struct {
	*testing.T
	content []byte
}

func (f *mandatoryFile) touch(from int64) {
	if from < 1 {
		f.Fatal("a second handle has touched the locked byte")
	}
}

func (f *mandatoryFile) ReadAt(p []byte, offset int64) (int, error) {
	f.touch(offset)
	return bytes.NewReader(f.content).ReadAt(p, offset)
}

func (f *mandatoryFile) WriteAt(p []byte, offset int64) (int, error) {
	f.touch(offset)
	f.content = append(f.content, make([]byte, max(0, int(offset)+len(p)-len(f.content)))...)
	return copy(f.content[offset:], p), nil
}

func (f *mandatoryFile) Truncate(size int64) error {
	f.touch(size)
	f.content = f.content[:size]
	return nil
}

func TestPIDStaysClearOfTheLockedByte(t *testing.T) {
	for _, before := range []string{"", "\x00", "\x001234567\n"} {
		f, pid := &mandatoryFile{t, []byte(before)}, []byte("42\n")
		old, own := readNumber(f)
		if len(old) > 0 {
			removePID(f, old)
		}
		if putPID(f, pid); !own || string(f.content) != "\x0042\n" {
			t.Errorf("%q has become %q", before, f.content)
		}
		if removePID(f, pid); string(f.content) != "\x00" {
			t.Errorf("%q is left", f.content)
		}
	}
}
