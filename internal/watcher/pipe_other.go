//go:build !linux

package watcher

import "errors"

// Nodes need Linux. These let the one binary build elsewhere, for its client tools.

func shrinkPipe(uintptr) error { return errors.ErrUnsupported }

func pipeEmpty(uintptr) bool { return false }
