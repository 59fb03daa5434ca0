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

func keeperAttributes(Mode) *syscall.SysProcAttr { return nil }

func sendSignal(int, syscall.Signal) error { return errNeedsLinux }
