//go:build !linux

package handover

// reapChildren has nothing to do on a system that starts no watchers.
func reapChildren() error { return nil }
