package source

import (
	"fmt"
	"os"
	"testing"
)

func TestEachHostGetsThePipedPasswordFile(t *testing.T) {
	home(t)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = reader.Close() }()
	_, _ = writer.WriteString("a:*:*:*:one\nb:*:*:*:two\n")
	_ = writer.Close()
	got := summary(t, fmt.Sprint("postgres://u@a,b/app?passfile=/dev/fd/", reader.Fd()))
	if got != "u:one@a:5432,u:two@b:5432 app.public prefer" {
		t.Errorf("got %s", got)
	}
}
