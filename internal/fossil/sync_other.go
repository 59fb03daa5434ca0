//go:build !linux

package fossil

import "os"

func syncData(f *os.File) error { return f.Sync() }
