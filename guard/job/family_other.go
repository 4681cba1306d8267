//go:build unix && !linux

package job

import (
	"syscall"

	"runlock/internal/proc"
)

// Outside Linux a job is its process group, which its first process leads. Orphans go to init,
// and there is no kill switch and no mark.
const adoptsOrphans = false

type family struct{}

func adoptOrphans() family          { return family{} }
func (family) hasBystanders() bool  { return false }
func (family) list() []proc.Process { return nil }

type killSwitch struct{}

func newKillSwitch() (killSwitch, error) { return killSwitch{}, nil }
func (killSwitch) arm(int)               {}
func (killSwitch) disarm()               {}

func newGroup() (int, error) { return 0, nil }
func reapLeader(int)         {}

type mark struct{}

func newMark(LockIDs) mark { return mark{} }
func (mark) clear()        {}

func inheritsIgnored(syscall.Signal) bool { return false }

const lastSignal = 31

var ownSignals []syscall.Signal

// ignoredByDefault has two more than on Linux. Ctrl-T sends INFO.
var ignoredByDefault = []syscall.Signal{syscall.SIGWINCH, syscall.SIGINFO, syscall.SIGIO}
