//go:build !linux || !(amd64 || arm64)

package seccomp

import "errors"

// Filter fails on this system.
func Filter(Options) ([]byte, error) {
	return nil, errors.New("its system calls can be filtered only on Linux for amd64 or arm64")
}
