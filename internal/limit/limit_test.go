package limit

import (
	"errors"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestReadFileTakesExactlyItsLimit(t *testing.T) {
	path := os.Args[0]
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	size := int(info.Size())
	if data, err := ReadFile(path, size); len(data) != size || err != nil {
		t.Errorf("got %d bytes and %v", len(data), err)
	}
	if _, err := ReadFile(path, size-1); !errors.Is(err, ErrTooLong) {
		t.Errorf("got %v", err)
	}
}

func TestReadsDoNotPileUpBehindOneThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		started := make(chan struct{}, 3)
		read := func() (string, error) {
			started <- struct{}{}
			<-release
			return "text", nil
		}
		for range 2 {
			if _, err := Within(time.Second, "key", read); !errors.Is(err, ErrTooSlow) || len(started) != 1 {
				t.Errorf("got %v after %d reads", err, len(started))
			}
		}
		close(release)
		synctest.Wait()
		if text, err := Within(time.Second, "key", read); text != "text" || err != nil {
			t.Errorf("got %q, %v", text, err)
		}
	})
}

func TestShortenKeepsBothEnds(t *testing.T) {
	for text, want := range map[string]string{"123456789": "123456789", "1234567890": "123...890", "äääää": "ä...ä"} {
		if got := ShortenTo(9, text); got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}
