// Package root lays out the one folder in which OCX keeps everything on a machine.
//
// The folder and all in it are private to their owner. A file named "format"
// holds the version of the layout, so that an older OCX leaves a newer one's
// files alone. Small files are replaced whole, by [WriteFile]: after a crash a
// reader finds the old content or the new, never a part.
package root

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// format is the version of the layout.
const format = 1

// A Dir is the absolute path of a root.
type Dir string

// Find returns the root that is named by flag, else by OCX_ROOT, else "ocx" in
// the user's data folder. It need not exist.
func Find(flag string) (Dir, error) {
	path := cmp.Or(flag, os.Getenv("OCX_ROOT"))
	// The XDG specification has a relative path ignored.
	if data := os.Getenv("XDG_DATA_HOME"); path == "" && filepath.IsAbs(data) {
		path = filepath.Join(data, "ocx")
	}
	if path == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("there is nowhere to keep OCX's files (%w); give --root or set OCX_ROOT", err)
		}
		path = filepath.Join(home, ".local", "share", "ocx")
	}
	path, err := filepath.Abs(path)
	return Dir(path), err
}

// Make creates whatever is missing of the root and its folders. It refuses a
// root that a newer OCX laid out.
func (d Dir) Make() error {
	marked, err := d.checkFormat()
	if err != nil {
		return err
	}
	for _, folder := range []string{
		d.Repos(), d.Settings(), d.Credentials(), d.Runs(), d.Workspaces(), d.Clones(), d.Caches(), d.Releases(),
	} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return fmt.Errorf("making OCX's folders: %w", err)
		}
	}
	if marked {
		return nil
	}
	return WriteFile(d.join("format"), fmt.Appendln(nil, format))
}

// Check refuses a root that a newer OCX laid out, and changes nothing.
func (d Dir) Check() error {
	_, err := d.checkFormat()
	return err
}

// checkFormat reports whether the root says which format it has.
func (d Dir) checkFormat() (marked bool, err error) {
	path := d.join("format")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("reading OCX's root: %w", err)
	}
	found, err := strconv.Atoi(strings.TrimSpace(string(data)))
	switch {
	case err != nil || found < 1:
		return false, fmt.Errorf("%s does not hold a format version; if %s is not OCX's folder, give another with --root", path, d)
	case found > format:
		return false, fmt.Errorf("%s has format %d, and this OCX knows only format %d; upgrade OCX, or give another --root", d, found, format)
	}
	return true, nil
}

// Repos is the folder of served repositories.
func (d Dir) Repos() string { return d.join("repos") }

// Settings is the folder of this node's settings.
func (d Dir) Settings() string { return d.join("settings") }

// Credentials is the folder of saved logins.
func (d Dir) Credentials() string { return d.join("credentials") }

// Runs is the folder of what watchers keep about their runs.
func (d Dir) Runs() string { return d.join("runs") }

// Workspaces is the folder in which runs work.
func (d Dir) Workspaces() string { return d.join("workspaces") }

// Clones is the folder of this node's clones, one for each project.
func (d Dir) Clones() string { return d.join("clones") }

// Caches is the folder of what can be deleted and made again.
func (d Dir) Caches() string { return d.join("caches") }

// Releases is the folder of installed releases.
func (d Dir) Releases() string { return d.join("releases") }

// Login is the credentials file that is used when nothing names another.
func (d Dir) Login() string { return d.join("login.json") }

// Logins returns the credentials files that the root keeps for a role, such as "node", or for any with
// "*". Each project has a folder of them.
func (d Dir) Logins(role string) []string {
	files, _ := fs.Glob(os.DirFS(d.Credentials()), "*/"+role+".json") // It fails only for a bad pattern.
	for i, file := range files {
		files[i] = filepath.Join(d.Credentials(), file)
	}
	return files
}

func (d Dir) join(name string) string { return filepath.Join(string(d), name) }
