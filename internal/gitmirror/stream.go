package gitmirror

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
)

// A stream writes objects through git fast-import, which it starts when there is a first one.
type stream struct {
	git  git
	pipe *pipe

	blobs, commits map[string]string // the marks so far, by Fossil's hash
	pairs          []pair
}

func (s *stream) open(ctx context.Context) (err error) {
	if s.pipe == nil {
		s.blobs, s.commits = map[string]string{}, map[string]string{}
		s.pipe, err = s.git.start(ctx, nil, "fast-import", "--quiet", "--force", "--done")
	}
	return err
}

func (s *stream) nextMark() string { return fmt.Sprintf(":%d", len(s.blobs)+len(s.commits)+1) }

// blob writes a file's content, and returns its mark.
func (s *stream) blob(ctx context.Context, repo *fossil.Repo, hash string) (string, error) {
	if mark := s.blobs[hash]; mark != "" {
		return mark, nil
	}
	content, err := repo.Content(ctx, hash)
	if err := cmp.Or(err, s.open(ctx)); err != nil {
		return "", err
	}
	mark, content := s.nextMark(), restore(content)
	s.blobs[hash] = mark
	// Formatting would copy the content, which may be large.
	header := fmt.Sprintf("blob\nmark %s\ndata %d\n", mark, len(content))
	_, err = io.Copy(s.pipe.in, io.MultiReader(strings.NewReader(header), bytes.NewReader(content), strings.NewReader("\n")))
	return mark, err
}

// commit writes a check-in's commit. It takes nothing from the clock, or from tags that came later.
func (s *stream) commit(ctx context.Context, checkin string, a *artifact.Artifact, parents []string, changes []change) error {
	if err := s.open(ctx); err != nil {
		return err
	}
	w, mark := s.pipe.in, s.nextMark()
	message := cmp.Or(strings.TrimSpace(strings.ToValidUTF8(a.Comment, "\uFFFD")), "(no message)") + "\n\nFossilOrigin-Name: " + checkin + "\n"
	fmt.Fprintf(w, "reset %s\ncommit %[1]s\nmark %s\ncommitter %s %d +0000\ndata %d\n%s\n",
		exportRef, mark, identity(a.User), max(a.Date.Unix(), 0), len(message), message)
	verb := "from"
	for _, parent := range parents {
		fmt.Fprintln(w, verb, parent)
		verb = "merge"
	}
	for _, c := range changes {
		if c.mode == modeGone {
			fmt.Fprintln(w, "D", quotePath(c.path))
		} else {
			fmt.Fprintln(w, "M", c.mode, c.object, quotePath(c.path))
		}
	}
	fmt.Fprintf(w, "\nget-mark %s\n", mark)
	if err := w.Flush(); err != nil {
		return err
	}
	id, err := s.pipe.out.ReadString('\n')
	if err == nil {
		s.commits[checkin], s.pairs = mark, append(s.pairs, pair{Checkin: checkin, Commit: strings.TrimSpace(id)})
	}
	return err
}

// finish returns the pairs that were made, once git has stored their commits.
func (s *stream) finish() ([]pair, error) {
	p, pairs := s.pipe, s.pairs
	if *s = (stream{git: s.git}); p == nil {
		return nil, nil
	}
	fmt.Fprintln(p.in, "done")
	return pairs, p.close()
}

// identity returns git's "Name <address>" for a login.
func identity(user string) string {
	name := strings.TrimSpace(strings.Map(func(r rune) rune {
		if r < ' ' || r == '<' || r == '>' {
			return -1
		}
		return r
	}, user))
	if name = cmp.Or(name, "unknown"); strings.Contains(name, "@") && !strings.Contains(name, " ") {
		return name + " <" + name + ">"
	}
	return name + " <" + url.QueryEscape(name) + "@ocx.invalid>"
}

func quotePath(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(path) + `"`
}
