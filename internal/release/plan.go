package release

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/suggest"
	"ocx/internal/tool"
)

// PlanFile lies at the top of a project, and says how each of its releases is made.
const PlanFile = "ocx-release.json"

const (
	planExample    = `{"version": 1, "releases": [{"name": "NAME", "checks": ["make test"], "build": "make", "file": "bin/NAME"}]}`
	defaultTimeout = protocol.Duration(time.Hour)
)

// A Plan is how one program, or one set of docs, is checked and built. Its commands are for a shell.
type Plan struct {
	Name    string            `json:"name"`
	Checks  []string          `json:"checks,omitempty"`
	Build   string            `json:"build,omitempty"`
	File    string            `json:"file"`              // what the build leaves: a program, or a folder of docs
	Timeout protocol.Duration `json:"timeout,omitempty"` // of each command
}

// ReadPlan returns the plan of that name in the project at top.
func ReadPlan(top, name string) (Plan, error) {
	text, err := os.ReadFile(filepath.Join(top, PlanFile))
	var plans []Plan
	if err == nil {
		plans, err = parsePlans(string(text))
	}
	if err != nil {
		return Plan{}, tool.Errorf(tool.Invalid, "cannot use the project's %s: %w", PlanFile, err).WithFix("commit one like %s", planExample)
	}
	var names []string
	for _, p := range plans {
		if p.Name == name {
			p.Timeout = cmp.Or(p.Timeout, defaultTimeout)
			return p, nil
		}
		names = append(names, p.Name)
	}
	return Plan{}, tool.Errorf(tool.NotFound, "%s has no release named %.64q; %s", PlanFile, name, suggest.Hint(name, names)).WithFix("name one with --app")
}

func parsePlans(text string) ([]Plan, error) {
	var file struct {
		Releases []Plan `json:"releases"`
	}
	switch err := protocol.DecodeFile(text, &file); {
	case err != nil:
		return nil, err
	case len(file.Releases) == 0:
		return nil, errors.New(`it lists no "releases"`)
	}
	for i, p := range file.Releases {
		switch err := CheckFileName(p.Name); {
		case err != nil:
			return nil, err
		case !filepath.IsLocal(p.File) || filepath.Clean(p.File) == ".":
			return nil, fmt.Errorf("the file of %s must be a path below the project's top, not %.80q", p.Name, p.File)
		case slices.ContainsFunc(file.Releases[:i], func(earlier Plan) bool { return earlier.Name == p.Name }):
			return nil, fmt.Errorf("two releases are named %s", p.Name)
		}
	}
	return file.Releases, nil
}

// Product returns what the build left in the project at top: a file as it is, and a folder as a ZIP archive.
func (p Plan) Product(top string) ([]byte, error) {
	content, err := p.product(top)
	if err != nil {
		return nil, tool.Errorf(tool.Invalid, "cannot take %s as the file of %s: %w", p.File, p.Name, err).WithFix("mend the build, or %s", PlanFile)
	}
	return content, nil
}

func (p Plan) product(top string) ([]byte, error) {
	project, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer project.Close()
	files, path := project.FS(), filepath.Clean(p.File)
	if err := checkPlain(files, path); err != nil {
		return nil, err
	}
	if info, err := fs.Stat(files, path); err != nil || !info.IsDir() {
		return fs.ReadFile(files, path)
	}
	folder, err := fs.Sub(files, path)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	err = errors.Join(archive.AddFS(folder), archive.Close())
	return packed.Bytes(), err
}

// checkPlain fails unless all at or under path is folders and regular files, of a size that a release may have.
func checkPlain(files fs.FS, path string) error {
	var size int64
	return fs.WalkDir(files, path, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is no regular file", name)
		}
		if size += info.Size(); size > MaxSize {
			return fmt.Errorf("it is larger than the limit of %s", protocol.Size(MaxSize))
		}
		return nil
	})
}
