//go:build unix && !linux && !freebsd

package job

import "syscall"

func procAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{}
}
