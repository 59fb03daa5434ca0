//go:build !linux

package terminal

import (
	"errors"
	"os"
)

// Holding a terminal needs Linux. These let the package build elsewhere, for Join.

func setSize(*os.File, Size) error { return errors.ErrUnsupported }

func endOfFile(*os.File) (byte, bool) { return 0, false }

func openQueue(*os.File) (*os.File, error) { return nil, errors.ErrUnsupported }

func unread(*os.File) bool { return false }
