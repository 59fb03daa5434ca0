// Package release keeps the releases of one program, and switches between them.
//
// A release is a flat folder, named by the first twelve digits of the check-in that it was built
// from. A [Store] holds them:
//
//	format                 the version of this layout
//	lock                   held by whoever changes the store
//	staged/NAME/PROGRAM    and any other file that release.txt lists
//	staged/NAME/release.txt, gate.txt
//	staged/NAME/.previous  -> ../OTHER, what was current until NAME last became so
//	staged/next            -> NAME, the release on offer
//	current                -> staged/NAME
//	previous               -> current/.previous
//
// OCX's own store is the folder releases of a root, where it leaves other names alone. Each app has
// one beside its repository.
//
// Invariants:
//   - A release is whole, checked and on disk before it has its name.
//   - previous is reached through current, so the one rename that moves current moves both. Whatever
//     comes before that rename touches only a release that is not current.
//   - The files of current and previous never change. Readers take no lock.
package release

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"ocx/internal/root"
)

// OCX is the name of the program in a release of OCX itself.
const OCX = "ocx"

// nameLength is how many digits of its check-in name a release.
const nameLength = 12

// A Store is the absolute path of a folder of releases. It need not exist.
type Store string

// Of returns the store of OCX's own releases in a root.
func Of(dir root.Dir) Store { return Store(dir.Releases()) }

// Program returns the path of ocx in a root's current release, or "" if none has been accepted. The
// path names the release, so it differs after each accept and rollback.
func Program(dir root.Dir) (string, error) {
	state, err := Of(dir).State()
	if err != nil || state.Current == "" {
		return "", err
	}
	return filepath.Join(Of(dir).Folder(state.Current), OCX), nil
}

// A State names the releases that a store points to. Each is "" if there is none.
type State struct {
	Current  string `json:"current,omitempty"`
	Previous string `json:"previous,omitempty"`
	Next     string `json:"next,omitempty"`
}

// State reads the store's links.
func (s Store) State() (state State, err error) {
	if state.Current, err = pointsTo(s.Current()); err == nil && state.Current != "" {
		state.Previous, err = pointsTo(s.path("staged", state.Current, ".previous"))
	}
	if err == nil {
		state.Next, err = pointsTo(s.Next())
	}
	return state, err
}

// InUse reports whether the store has a release on offer, or a current one.
func (s Store) InUse() bool {
	state, err := s.State()
	return err != nil || state != State{}
}

// Folder returns where the release of that name lies.
func (s Store) Folder(name string) string { return s.path("staged", name) }

// Current returns the path of the link to the current release.
func (s Store) Current() string { return s.path("current") }

// Next returns the path of the link to the release on offer.
func (s Store) Next() string { return s.path("staged", "next") }

func (s Store) path(names ...string) string { return filepath.Join(string(s), filepath.Join(names...)) }

func pointsTo(link string) (string, error) {
	target, err := os.Readlink(link)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return filepath.Base(target), nil
}

// IsName reports whether a release can have that name.
func IsName(name string) bool { return len(name) == nameLength && isHex(name) }

func isHex(s string) bool { return strings.Trim(s, "0123456789abcdef") == "" }
