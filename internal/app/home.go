package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"ocx/internal/gitmirror"
	"ocx/internal/project"
	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/textfile"
	"ocx/internal/tool"
)

// home is what `up` remembers in a root. The address matters as much as the project: it is where
// the watchers that outlived the last `up` look for their server.
type home struct {
	Version    int    `json:"version"`
	Source     string `json:"source,omitempty"`
	Repository string `json:"repository"`
	Listen     string `json:"listen"`

	imported *gitmirror.Report // if the project has just come from git
}

const homeVersion = 1

func homeFile(dir root.Dir) string { return filepath.Join(string(dir), "up.json") }

func (h home) save(dir root.Dir) error {
	h.Version = homeVersion
	data, err := json.MarshalIndent(h, "", "  ")
	if err = cmp.Or(err, dir.Make()); err != nil {
		return err
	}
	return root.WriteFile(homeFile(dir), data)
}

func loadHome(dir root.Dir) (h home, err error) {
	data, err := os.ReadFile(homeFile(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return h, nil
	}
	if err == nil {
		err = json.Unmarshal([]byte(textfile.Clean(string(data))), &h)
	}
	if err == nil && h.Version > homeVersion {
		err = errors.New("a newer release of OCX wrote it; upgrade this one")
	}
	if err != nil {
		return h, tool.Errorf(tool.Setup, "%s: %w", homeFile(dir), err)
	}
	return h, nil
}

// settle works out which project `up` serves, and where, and makes the project if there is none.
func settle(ctx context.Context, call *tool.Call, in upInput) (home, error) {
	dir := root.Dir(call.Root)
	h, err := loadHome(dir)
	if err != nil {
		return h, err
	}
	if h.Listen = cmp.Or(in.Listen, h.Listen); h.Listen == "" {
		h.Listen = firstAddress()
	}
	from, err := sourceOf(call, in.Source)
	if err != nil {
		return h, err
	}
	source := from.Location
	info, statErr := os.Stat(source)
	switch existing := projectsIn(dir); {
	case h.Repository != "" && source != "" && source != h.Source && source != h.Repository:
		return h, tool.Errorf(tool.Conflict, "the root %s already serves %s; another project needs a root of its own", dir, h.Repository).
			WithFix("ocx up %s --root FOLDER", tool.Quote(source))
	case h.Repository != "":
		return h, nil
	case statErr == nil && !info.IsDir():
		h.Repository = source
		return h, nil
	case source == "" && len(existing) > 0:
		h.Repository, err = findRepository(call, "")
		return h, err
	}
	plan := project.Plan{Name: "project", From: from, Depth: in.Depth}
	if protocol.IsName(from.Name()) {
		plan.Name = from.Name()
	}
	if err := plan.Check(dir); err != nil {
		return h, err
	}
	h.Source, h.Repository = source, project.File(dir, plan.Name)
	err = call.Change("make "+h.Repository, func() error {
		report, err := plan.Make(ctx, dir, call.Progress)
		if err != nil {
			return err
		}
		if h.imported = report; report != nil {
			call.Progress("Imported %s.", gitmirror.Count(report.Commits, "commit"))
			for _, note := range report.Notes {
				call.Progress("%s", note)
			}
		}
		return home{Source: h.Source, Repository: h.Repository}.save(dir)
	})
	return h, err
}

// sourceOf reads what `up` was given. A path is the same source by whatever name it is reached.
func sourceOf(call *tool.Call, text string) (gitmirror.Source, error) {
	if text == "" {
		return gitmirror.Source{}, nil
	}
	if path, err := filepath.EvalSymlinks(absolute(call, text)); err == nil {
		return gitmirror.Source{Location: path}, nil
	}
	return gitmirror.ParseSource(text, call.Dir)
}

// firstAddress is the usual address or, if something else has that, any free port on loopback.
func firstAddress() string {
	l, err := net.Listen("tcp", project.DefaultListen)
	if err != nil {
		return "127.0.0.1:0"
	}
	l.Close()
	return project.DefaultListen
}
