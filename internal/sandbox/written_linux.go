package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"ocx/internal/sandbox/system"
)

// avoidMounts picks the files that can simply be written in the box's root
// folder, which ends up read-only: those with no other target at or above them.
// Each mount has bwrap read the whole mount table again.
func (l *layout) avoidMounts(targets []string, asked []Bind) {
	inRoot := func(path string) bool {
		over := 0
		for _, target := range targets {
			if within(filepath.Clean(target), path) {
				over++
			}
		}
		return over == 1 && path == filepath.Clean(path)
	}
	l.Files = slices.DeleteFunc(slices.Clone(l.Files), func(file File) bool {
		if !inRoot(file.At) {
			return false
		}
		l.written = append(l.written, file)
		return true
	})
	for _, bind := range asked {
		path := bind.Source
		if !bind.ReadOnly || bind.Link || cmp.Or(bind.Target, path) != path || !slices.Contains(system.Tables(), path) || !inRoot(path) {
			continue
		}
		if text, ok := readPublic(path); ok {
			l.written = append(l.written, File{At: path, Text: text})
			l.Binds = slices.DeleteFunc(l.Binds, func(b Bind) bool { return b.Target == path })
		}
	}
}

// readPublic returns the text of a small file whose mode lets every user read
// it. The caller may be root, and a copy must show no more than a mount would.
func readPublic(path string) (string, bool) {
	const maxCopy = 256 << 10 // each box holds its own in memory
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o444 != 0o444 || info.Size() > maxCopy {
		return "", false
	}
	text, err := os.ReadFile(path)
	return string(text), err == nil
}
