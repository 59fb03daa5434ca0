package sandbox

import (
	"os"
	"path/filepath"
	"slices"
)

// etcMount is where a box has the folder [Spec.Etc]. Its /etc leads there by links, which leaves room
// in /etc for the box's own files and for other binds, and costs no further mount.
const etcMount = "/.etc"

// showEtc adds the folder Etc, and a link to each part of it that is at none of the targets.
func (l *layout) showEtc(targets []string) {
	coversEtc := func(target string) bool { return within(filepath.Clean(target), "/etc") }
	if l.Etc == "" || slices.ContainsFunc(targets, coversEtc) {
		return
	}
	l.Binds = append(l.Binds, Bind{Source: l.Etc, Target: etcMount, ReadOnly: true})
	l.linkEtc(".", targets)
}

// linkEtc links the entries of one folder. A folder that holds a target must be a real one, so it
// gets links to its own entries instead.
func (l *layout) linkEtc(folder string, targets []string) {
	entries, _ := os.ReadDir(filepath.Join(l.Etc, folder)) // an update may just have removed it
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		place := filepath.Join("/etc", name)
		taken := slices.ContainsFunc(targets, func(target string) bool { return filepath.Clean(target) == place })
		holdsTarget := slices.ContainsFunc(targets, func(target string) bool { return within(place, filepath.Clean(target)) })
		switch {
		case !holdsTarget:
			l.Binds = append(l.Binds, Bind{Source: filepath.Join(etcMount, name), Target: place, Link: true})
		case !taken && entry.IsDir():
			l.linkEtc(name, targets)
		}
	}
}
