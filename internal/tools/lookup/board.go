package lookup

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ocx/internal/card"
	"ocx/internal/client"
	"ocx/internal/fossil"
	"ocx/internal/record"
	"ocx/internal/textfile"
	"ocx/internal/tool"
)

// boardInput is what card and cards both take.
type boardInput struct {
	Repositories string `json:"repositories,omitempty" arg:"optional" text:"true" doc:"repository files on your own machine, one a line; the served one if left out"`
	For          string `json:"for,omitempty" doc:"the login that $viewer stands for; yours if left out"`
	Now          string `json:"now,omitempty" doc:"the time to answer for, in RFC 3339; the present if left out"`
}

// OnHost keeps named files on the caller's machine. The file of -R is one too, so it gains no vault.
func (in *boardInput) OnHost(repository string) bool {
	if len(in.files()) == 0 {
		in.Repositories = repository
	}
	return len(in.files()) > 0
}

func (in *boardInput) files() (files []string) {
	for line := range strings.Lines(textfile.Clean(in.Repositories)) {
		if line = strings.TrimSpace(line); line != "" {
			files = append(files, line)
		}
	}
	return files
}

// A board holds open the files that it reads.
type board struct {
	card.Board
	opened []*fossil.Repo
}

func (b *board) close() {
	for _, repo := range b.opened {
		repo.Close()
	}
}

func (in *boardInput) open(ctx context.Context, call *tool.Call) (b *board, err error) {
	b = &board{Board: card.Board{Viewer: in.For, Now: time.Now()}}
	if in.Now != "" {
		if b.Now, err = time.Parse(time.RFC3339, strings.ToUpper(strings.TrimSpace(in.Now))); err != nil {
			return nil, tool.Errorf(tool.Invalid, "now must be a time such as 2026-01-31T09:00:00Z, not %.40q", in.Now)
		}
	}
	if call.OnHost {
		err = b.addFiles(ctx, call, in.files())
	} else {
		err = b.addServed(ctx, call, in.files())
	}
	if err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

// addServed only compares names: a caller must not learn even whether another file exists.
func (b *board) addServed(ctx context.Context, call *tool.Call, names []string) error {
	repo := record.Of(call).Repo
	for _, name := range names {
		if name != repo.Path && name != filepath.Base(repo.Path) {
			return tool.Errorf(tool.Refused, "the server reads only the repository that it serves, not %.200q", name).
				WithFix("leave repositories out, or run ocx on the machine that holds the files")
		}
	}
	source, err := card.NewSource(ctx, repo, fossil.Letters(call.Caller.Letters))
	b.Sources, b.Viewer = []card.Source{source}, cmp.Or(b.Viewer, call.Caller.Login)
	return err
}

func (b *board) addFiles(ctx context.Context, call *tool.Call, files []string) (err error) {
	var seen []os.FileInfo
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil || !info.Mode().IsRegular() {
			return tool.Errorf(tool.NotFound, "there is no repository file %.200q on this machine", file).WithFix("name one file on each line")
		}
		if slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			continue
		}
		repo, err := fossil.Open(file)
		if err != nil {
			return tool.Errorf(tool.Invalid, "%w", err)
		}
		seen, b.opened = append(seen, info), append(b.opened, repo)
		source, err := card.NewSource(ctx, repo, card.Everything)
		if err != nil {
			return err
		}
		b.Sources = append(b.Sources, source)
	}
	if b.Viewer == "" {
		b.Viewer, err = ownLogin(ctx, call, b.opened[0])
	}
	return err
}

// ownLogin says who the caller is without asking a server.
func ownLogin(ctx context.Context, call *tool.Call, first *fossil.Repo) (string, error) {
	if login := os.Getenv("FOSSIL_USER"); login != "" {
		return login, nil
	}
	remote, _ := call.Remote() // None need be known.
	if server, ok := remote.(*client.Client); ok && server.Credentials().Login != "" {
		return server.Credentials().Login, nil
	}
	return first.Owner(ctx)
}
