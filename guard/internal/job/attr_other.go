//go:build !linux && !freebsd

package job

import "syscall"

func procAttr(ownGroup bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: ownGroup}
}
