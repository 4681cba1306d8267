package job

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"runlock/internal/proc"
)

// markFile is there for every user, needs no set-up, and gives the job access to nothing.
// No program sends its output there, so none asks for a write lock that a mark would block.
const markFile = "/dev/random"

// A mark lets the next run on this host find processes of a job that outlived their runlock. The
// kill switch misses those that have changed their process group, as under timeout(1) or setsid(1).
//
// It is two read locks on neighbouring bytes of markFile, for each ID of the job's lock.
// The job inherits the descriptor with the first. Only runlock has the second. So if the first
// is locked and the second is not, part of a job is running whose runlock is dead.
type mark struct{ inherited, own int }

// markOffset is a stored format.
func markOffset(id string) int64 {
	sum := sha256.Sum256([]byte(id))
	return int64(binary.BigEndian.Uint64(sum[:])>>3) * 2
}

// newMark returns a mark that does nothing if the system has no markFile, as in a bare chroot.
func newMark(ids LockIDs) mark {
	own := openForMarks()
	shared := openForMarks()
	defer closeDescriptor(shared)
	for _, id := range ids {
		offset := markOffset(id)
		lockByte(own, offset+1) // first, or the mark would show a survivor for a moment
		lockByte(shared, offset)
	}
	return mark{inherited: inheritable(shared), own: own}
}

// openForMarks returns -1 if it fails. That descriptor takes no lock and finds none.
func openForMarks() int {
	fd, _ := unix.Open(markFile, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return fd
}

func lockByte(fd int, offset int64) {
	lock := unix.Flock_t{Type: unix.F_RDLCK, Start: offset, Len: 1}
	_ = unix.FcntlFlock(uintptr(fd), unix.F_OFD_SETLK, &lock)
}

func isByteLocked(fd int, offset int64) bool {
	probe := unix.Flock_t{Type: unix.F_WRLCK, Start: offset, Len: 1}
	err := unix.FcntlFlock(uintptr(fd), unix.F_OFD_GETLK, &probe)
	return err == nil && probe.Type != unix.F_UNLCK && probe.Len == 1
}

// clear unlocks before it closes. A close alone would leave the mark with any daemon that has a
// copy of the descriptor.
func (m mark) clear() {
	_ = unix.FcntlFlock(uintptr(m.inherited), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK})
	closeDescriptor(m.inherited)
	closeDescriptor(m.own)
}

// FindSurvivor returns the oldest process that is left of a job whose runlock was killed.
func FindSurvivor(ids LockIDs) (Survivor, bool) {
	offsets := abandonedMarks(ids)
	if len(offsets) == 0 {
		return Survivor{}, false
	}
	all := proc.All()
	slices.SortStableFunc(all, func(a, b proc.Process) int { return cmp.Compare(a.Start, b.Start) })
	for _, p := range all {
		// Anyone can lock that file, so only processes of the caller's own user count.
		if p.UID() == os.Geteuid() && locksAnyByte(p, offsets) {
			return Survivor{p.PID, p.Program, p.Age()}, true
		}
	}
	return Survivor{}, false
}

// abandonedMarks returns the offsets of the marks whose runlock is dead.
func abandonedMarks(ids LockIDs) (offsets []int64) {
	fd := openForMarks()
	defer closeDescriptor(fd)
	for _, id := range ids {
		if offset := markOffset(id); isByteLocked(fd, offset) && !isByteLocked(fd, offset+1) {
			offsets = append(offsets, offset)
		}
	}
	return offsets
}

func locksAnyByte(p proc.Process, offsets []int64) bool {
	for _, line := range p.Locks() {
		for _, offset := range offsets {
			if strings.HasSuffix(line, fmt.Sprintf(" %d %[1]d\n", offset)) {
				return true
			}
		}
	}
	return false
}
