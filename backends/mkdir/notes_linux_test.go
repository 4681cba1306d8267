package mkdir_test

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"runlock/backends"
	"runlock/backends/mkdir"
	"runlock/internal/test/bed"
)

func readPause(t *testing.T, dir string) ([]backends.Note, error) {
	keys := []backends.NoteKey{{Name: "job", Kind: backends.PauseNote}}
	state, err := mkdir.New(dir, time.Minute).Read(t.Context(), backends.Query{Notes: keys, Brief: true})
	return state.Notes, err
}

func TestNotesFailWithoutTheSharedDirectory(t *testing.T) {
	t.Parallel()
	if _, err := readPause(t, bed.Dir(t)+"/missing"); err == nil || !strings.Contains(err.Error(), "check the mount") {
		t.Errorf("got %v", err)
	}
}

// A FUSE mount whose server has died answers every call with ENOTCONN.
func TestNotesFailOnADeadMount(t *testing.T) {
	t.Parallel()
	bed.NeedNamespaces(t)
	bed.NewMount(t, bed.Dir(t)) // which skips without FUSE
	dir := bed.Dir(t)
	bed.Must(t, os.Mkdir(dir+"/job.lockdir", 0o755))
	server := bed.Launch(t, bed.Command(bed.Tool(t, "bindfs", "bindfs"), "-f", bed.Dir(t), dir+"/job.lockdir"))
	t.Cleanup(func() { _ = syscall.Unmount(dir+"/job.lockdir", syscall.MNT_DETACH) })
	bed.Await(t, "the mount", func() bool { return strings.Contains(bed.Read("/proc/self/mountinfo"), dir) })
	server.Signal(syscall.SIGKILL)
	server.Wait()
	for _, shared := range []string{dir, dir + "/job.lockdir"} {
		if _, err := readPause(t, shared); !errors.Is(err, syscall.ENOTCONN) {
			t.Errorf("%s: got %v", shared, err)
		}
	}
}

func TestFaultOfOneNoteIsThatNotesAlone(t *testing.T) {
	t.Parallel()
	asText := func(create func(path string) error) func(string) error {
		return func(note string) error {
			return errors.Join(os.Mkdir(note, 0o755), os.WriteFile(note+"/is-1", nil, 0o644), create(note+"/text-1"))
		}
	}
	link := func(path string) error { return os.Symlink("elsewhere", path) }
	fifo := func(path string) error { return syscall.Mkfifo(path, 0o644) }
	for fault, plant := range map[string]func(string) error{
		"link":           link,
		"FIFO":           fifo,
		"file":           func(path string) error { return os.WriteFile(path, nil, 0o644) },
		"link as text":   asText(link),
		"FIFO as text":   asText(fifo),
		"socket as text": asText(func(path string) error { return syscall.Mknod(path, syscall.S_IFSOCK|0o644, 0) }),
		"dir as text":    asText(func(path string) error { return os.Mkdir(path, 0o755) }),
	} {
		dir := bed.Dir(t)
		bed.Must(t, os.Mkdir(dir+"/job.lockdir", 0o755))
		bed.Must(t, plant(dir+"/job.lockdir/pause"))
		if notes, err := readPause(t, dir); err != nil || notes[0].Err == nil {
			t.Errorf("%s: got %v and %v", fault, notes, err)
		}
		bed.Run(t, "--shared-dir", dir, "-n", "job", "echo", "ran").Printed("ran\n")
	}
}

func TestNameWithOnlyAHistoryOrAScheduleIsListed(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"job", "a name with a hashed stem"} {
		for _, kind := range []backends.NoteKind{backends.HistoryNote, backends.ScheduleNote} {
			backend := mkdir.New(bed.Dir(t), time.Minute)
			write := func([]byte) ([]byte, error) { return []byte("text\n"), nil }
			bed.Must(t, backend.Amend(t.Context(), backends.Amendment{Key: backends.NoteKey{Name: name, Kind: kind}, Change: write}))
			all, err := backend.InspectAll(t.Context())
			if err != nil || len(all) != 1 {
				t.Fatalf("the %s of %q gives %v and %v", kind, name, all, err)
			}
			state, err := backend.Read(t.Context(), backends.Query{Notes: []backends.NoteKey{{Name: all[0].Name, Kind: kind}}})
			if err != nil || string(state.Notes[0].Text) != "text\n" {
				t.Errorf("the %s of %q is %v and %v", kind, all[0].Name, state.Notes, err)
			}
		}
	}
}
