// Package etc keeps a copy of those files of a host's /etc that its programs need, and that hold no credential.
//
// A file's mode does not tell whether it holds one: tokens lie in many files that every user may read.
// Its origin does. A file is copied only if
//
//   - it is still, byte for byte, what a Debian package shipped; or
//   - it is of a few kinds that are not for credentials, such as the settings of fonts. It then loses
//     any line that seems to hold one.
//
// A firm's own package may ship a token, so the files known for holding one, and any that seems to, are
// left out even if unchanged. Symbolic links are copied as links, and never followed.
//
// Sandboxes are shown the copy and not the originals, so an edit cannot reach one that is running, and
// one mount shows it all. The copy is changed in place, a file at a time, as a host's own /etc is.
package etc

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// The names in the folder of a [Copy].
const (
	filesName = "files"
	stampName = "stamp"
	draftName = "draft"
)

// maxFile bounds a file that is copied. The largest settings that packages ship are a quarter of this.
const maxFile = 1 << 20

// A Copy is the copy of one host's /etc.
type Copy struct {
	Host string // the host's root folder: "/", except in tests
	Dir  string // the folder that holds the copy, and its bookkeeping
}

// Files returns the folder that stands for /etc.
func (c Copy) Files() string { return filepath.Join(c.Dir, filesName) }

// Fresh reports whether the copy is there, and no package or generated setting has changed since it was made.
func (c Copy) Fresh() bool {
	stored, err := os.ReadFile(filepath.Join(c.Dir, stampName))
	if err != nil {
		return false
	}
	_, err = os.Stat(c.Files())
	return err == nil && string(stored) == c.stamp()
}

// stamp sums up the rules, and the times of the few files that change whenever the copy would.
func (c Copy) stamp() string {
	var stamp strings.Builder
	fmt.Fprintln(&stamp, rulesVersion)
	for _, name := range []string{dpkgStatus, "etc", "etc/fonts", "etc/fonts/conf.d", "etc/fonts/local.conf"} {
		if info, err := os.Stat(filepath.Join(c.Host, name)); err == nil {
			fmt.Fprintln(&stamp, name, info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp.String()
}

// Update brings the copy up to date. Only one caller at a time may update a copy.
func (c Copy) Update() error {
	stamp := c.stamp() // taken first, so that a change meanwhile makes the copy stale
	wanted := c.choose()
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	if err := makeFolder(c.Files()); err != nil {
		return err
	}
	if err := c.removeUnwanted(wanted); err != nil {
		return err
	}
	for name, e := range wanted {
		if err := c.put(name, e); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(c.Dir, stampName), []byte(stamp), 0o600)
}

// An entry is a link if it has a target, and otherwise a file.
type entry struct {
	target string
	text   []byte
	mode   fs.FileMode
}

// choose returns what belongs in the copy, by its path below /etc. What cannot be read is left out.
func (c Copy) choose() map[string]entry {
	shipped := shippedSums(c.Host)
	top := filepath.Join(c.Host, "etc")
	wanted := map[string]entry{}
	_ = fs.WalkDir(os.DirFS(top), ".", func(name string, found fs.DirEntry, err error) error { // it returns no error
		if err != nil || name == "." {
			return nil
		}
		info, err := found.Info()
		if err != nil || withheld(name) || !isPublic(info) {
			if found.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if e, ok := read(top, name, info, shipped); ok {
			wanted[name] = e
		}
		return nil
	})
	return wanted
}

// isPublic reports whether every user may read a file, or enter a folder. The caller may be root.
func isPublic(info fs.FileInfo) bool {
	if info.IsDir() {
		return info.Mode()&0o005 == 0o005
	}
	return info.Mode()&0o004 != 0
}

// read returns the entry for a link, or for a file that may be shown.
func read(top, name string, info fs.FileInfo, shipped sums) (entry, bool) {
	source := filepath.Join(top, name)
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(source)
		if !path.IsAbs(target) { // the copy is not mounted at /etc itself
			target = path.Join("/etc", path.Dir(name), target)
		}
		return entry{target: target}, err == nil
	}
	if !info.Mode().IsRegular() || info.Size() > maxFile {
		return entry{}, false
	}
	text, err := os.ReadFile(source)
	if err != nil {
		return entry{}, false
	}
	text, ok := showable(name, text, shipped)
	return entry{text: text, mode: 0o444 | info.Mode()&0o111}, ok
}

// removeUnwanted removes each file and link that is not wanted, and each folder that holds none that is.
func (c Copy) removeUnwanted(wanted map[string]entry) error {
	folders := map[string]bool{".": true}
	for name := range wanted {
		for dir := path.Dir(name); !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	return fs.WalkDir(os.DirFS(c.Files()), ".", func(name string, found fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		_, isWanted := wanted[name]
		if found.IsDir() {
			isWanted = folders[name]
		}
		if isWanted {
			return nil
		}
		if err := os.RemoveAll(filepath.Join(c.Files(), name)); err != nil || !found.IsDir() {
			return err
		}
		return fs.SkipDir
	})
}

// put replaces one entry whole, unless the copy has it already.
func (c Copy) put(name string, e entry) error {
	place := filepath.Join(c.Files(), name)
	if e.isAt(place) {
		return nil
	}
	if err := makeFolder(filepath.Dir(place)); err != nil {
		return err
	}
	draft := filepath.Join(c.Dir, draftName)
	if err := os.Remove(draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := e.write(draft); err != nil {
		return err
	}
	return os.Rename(draft, place)
}

func (e entry) isAt(place string) bool {
	if e.target != "" {
		target, err := os.Readlink(place)
		return err == nil && target == e.target
	}
	info, err := os.Lstat(place)
	if err != nil || info.Mode() != e.mode {
		return false
	}
	text, err := os.ReadFile(place)
	return err == nil && bytes.Equal(text, e.text)
}

func (e entry) write(place string) error {
	if e.target != "" {
		return os.Symlink(e.target, place)
	}
	if err := os.WriteFile(place, e.text, e.mode); err != nil {
		return err
	}
	return os.Chmod(place, e.mode) // whatever the umask
}

// makeFolder makes a folder and those above it, open to every user whatever the umask.
func makeFolder(dir string) error {
	if _, err := os.Lstat(dir); err == nil {
		return nil
	}
	if err := makeFolder(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}
