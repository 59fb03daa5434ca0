// Package toolchain drafts a project's environment from the files at its top and the toolchains on
// this machine.
//
// It knows no package host. Each toolchain is asked which ones it is configured for, and what cannot
// be learned that way is left out, with a note that says how to add it.
//
// Invariants:
//   - Nothing of the project runs here. Its files are only read, and a toolchain is asked from the
//     folder /, with a time limit.
//   - A draft holds no credential. Settings are copied one by one, by name, and a URL loses its user
//     and query. What a failing toolchain printed is never repeated.
package toolchain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/textfile"
)

// A Project is the top folder of a source tree.
type Project struct {
	Names []string // of its regular files
	Read  func(name string) ([]byte, error)
}

// A Draft is an environment, and what a person should know of it.
type Draft struct {
	protocol.Environment
	From  []string // the files that it was drafted from
	Notes []string // what was left out and how to add it, as sentences
}

// A kind is one kind of project.
type kind struct {
	markers []string // files, any one of which shows it
	program string
	homes   []string // globs of where its installers put the program; ~ is the home folder
	draft   func(d *drafter, ctx context.Context, program, marker string)
}

// kinds has make last, since a Makefile's test target says more than any toolchain's habit.
func kinds() []kind {
	return []kind{
		{[]string{"go.mod", "go.work"}, "go", []string{"/usr/local/go/bin", "~/.local/go/bin", "~/go/bin", "~/sdk/go*/bin"}, (*drafter).golang},
		{[]string{"package.json"}, "npm", []string{"~/.nvm/versions/node/*/bin", "~/.local/share/fnm/node-versions/*/installation/bin"}, (*drafter).node},
		{[]string{"pyproject.toml"}, "python3", []string{"~/.pyenv/versions/*/bin"}, (*drafter).python},
		{[]string{"Cargo.toml"}, "cargo", []string{"~/.cargo/bin"}, (*drafter).rust},
		{[]string{"GNUmakefile", "makefile", "Makefile"}, "make", nil, (*drafter).makefile},
	}
}

func (p Project) has(name string) bool { return slices.Contains(p.Names, name) }

// marker returns the file that shows the project to be of kind k, or nothing.
func (p Project) marker(k kind) string {
	if i := slices.IndexFunc(k.markers, p.has); i >= 0 {
		return k.markers[i]
	}
	return ""
}

// Sources returns the From of a draft made now. It reads no file and starts no program.
func (p Project) Sources() (from []string) {
	for _, k := range kinds() {
		if marker := p.marker(k); marker != "" && locate(k.program, k.homes) != "" {
			from = append(from, marker)
		}
	}
	return from
}

// Draft asks the project's toolchains what its runs need. Whatever goes wrong becomes a note.
func (p Project) Draft(ctx context.Context) Draft {
	d := &drafter{project: p}
	d.Env, d.Files, d.Caches = map[string]string{}, map[string]string{}, map[string]string{}
	for _, k := range kinds() {
		marker := p.marker(k)
		if marker == "" {
			continue
		}
		program := locate(k.program, k.homes)
		if program == "" {
			d.note("The project has a %s, but %s was not found. Install it or put it on the PATH, then run `ocx environment --draft` in a checkout.", marker, k.program)
			continue
		}
		d.From, d.Programs = append(d.From, marker), append(d.Programs, program)
		k.draft(d, ctx, program, marker)
	}
	d.Setup, d.Test = strings.Join(d.setups, " && "), strings.Join(d.tests, " && ")
	return d.Draft
}

type drafter struct {
	Draft
	project       Project
	setups, tests []string
}

func (d *drafter) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(d.Notes, note) {
		d.Notes = append(d.Notes, note)
	}
}

// cache adds a cache, and the variable that leads a toolchain to it. It lies under the workspace, so
// that the variable also holds for a run that has no sandbox, and so no caches.
func (d *drafter) cache(name, variable string) {
	d.Caches[name] = "$$workspace$$/.cache/" + name
	d.Env[variable] = d.Caches[name]
}

// read returns a file of the project, without a byte-order mark.
func (d *drafter) read(name string) string {
	text, err := d.project.Read(name)
	if err != nil {
		d.note("%s could not be read: %v.", name, err)
	}
	return textfile.Unmarked(string(text))
}
