//go:build !linux

package sandbox

import (
	"context"
	"fmt"
	"os"
)

func needsLinux() error { return fmt.Errorf("%w: runs need Linux", ErrNoSandbox) }

// Main has nothing to do on this system.
func Main() {}

// Open fails on this system.
func Open(context.Context, Spec) (*Box, error) { return nil, needsLinux() }

// Probe fails on this system.
func Probe(context.Context, int) error { return needsLinux() }

func socketPair() (near, far *os.File, err error) { return nil, nil, needsLinux() }

func memoryFile(string) (*os.File, error) { return nil, needsLinux() }

func isPipe(*os.File) bool { return false }
