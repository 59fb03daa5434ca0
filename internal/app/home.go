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
	"strings"

	"ocx/internal/project"
	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/tool"
)

// home is what `up` remembers in a root. The address matters as much as the project: it is where
// the watchers that outlived the last `up` look for their server.
type home struct {
	Version    int    `json:"version"`
	Source     string `json:"source,omitempty"`
	Repository string `json:"repository"`
	Listen     string `json:"listen"`
}

const homeVersion = 1

func homeFile(dir root.Dir) string { return filepath.Join(string(dir), "up.json") }

func (h home) save(dir root.Dir) error {
	h.Version = homeVersion
	data, err := json.MarshalIndent(h, "", "  ")
	return cmp.Or(err, dir.Make(), root.WriteFile(homeFile(dir), data))
}

func loadHome(dir root.Dir) (h home, err error) {
	data, err := os.ReadFile(homeFile(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return h, nil
	}
	if err == nil {
		err = json.Unmarshal([]byte(tool.CleanText(string(data))), &h)
	}
	if err == nil && h.Version > homeVersion {
		err = errors.New("a newer release of OCX wrote it")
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
	source := in.Source
	if source != "" && !strings.Contains(source, "://") {
		source = absolute(call, source)
		if target, err := filepath.EvalSymlinks(source); err == nil {
			source = target
		}
	}
	info, statErr := os.Stat(source)
	switch existing := projectsIn(dir); {
	case h.Repository != "" && source != "" && source != h.Source && source != h.Repository:
		return h, tool.Errorf(tool.Conflict, "the root %s already serves %s; another project needs a root of its own", dir, h.Repository).
			WithFix("ocx up %s --root FOLDER", tool.Quote(in.Source))
	case h.Repository != "":
		return h, nil
	case statErr == nil && !info.IsDir():
		h.Repository = source
		return h, nil
	case source == "" && len(existing) > 0:
		h.Repository, err = findRepository(call, "")
		return h, err
	}
	plan := project.Plan{Name: "project", From: source}
	if name := strings.TrimSuffix(filepath.Base(strings.TrimSuffix(source, "/.git")), ".git"); protocol.IsName(name) {
		plan.Name = name
	}
	if err := plan.Check(dir); err != nil {
		return h, err
	}
	h.Source, h.Repository = source, project.File(dir, plan.Name)
	return h, call.Change("make "+h.Repository, func() error {
		if source != "" {
			call.Progress("Importing %s.", source)
		}
		if err := plan.Make(ctx, dir); err != nil {
			return err
		}
		return home{Source: h.Source, Repository: h.Repository}.save(dir)
	})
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
