//go:build !linux

package proc

import (
	"errors"
	"syscall"
)

var errNeedsLinux = errors.New("runs need Linux")

// Main has nothing to do on this system.
func Main() {}

// Hold fails on this system.
func Hold(int) (*Handle, error) { return nil, errNeedsLinux }

// Namespaces fails on this system.
func Namespaces() error { return errNeedsLinux }

// Settle fails on this system.
func Settle() (isolated bool, err error) { return false, errNeedsLinux }

// HostMemory is not known on this system.
func HostMemory() int64 { return 0 }

// HostAvailable is not known on this system.
func HostAvailable() int64 { return 0 }

func keeperAttributes(Mode) *syscall.SysProcAttr { return nil }

func sendSignal(int, syscall.Signal) error { return errNeedsLinux }
