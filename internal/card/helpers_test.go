package card_test

import (
	"fmt"
	"testing"
	"time"

	"ocx/internal/card"
	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
)

// noon is later than the check-in that a new repository starts with.
var noon = time.Date(2100, 1, 31, 12, 0, 0, 0, time.UTC)

func at(seconds int) time.Time { return noon.Add(time.Duration(seconds) * time.Second) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A project gathers artifacts by many authors, and has the admin send them in one push.
type project struct {
	t       *testing.T
	repo    *fossil.Repo
	pending [][]byte
}

func newProject(t *testing.T, name string) *project {
	repo := fossiltest.New(t)
	must(t, repo.SetConfig(t.Context(), map[string]string{"project-name": name}))
	return &project{t: t, repo: repo}
}

func (p *project) add(seconds int, user string, a artifact.Artifact) string {
	a.Date, a.User = at(seconds), user
	p.pending = append(p.pending, a.Encode())
	return artifact.Hash(a.Encode())
}

func (p *project) thread(seconds int, user, title string) string {
	return p.add(seconds, user, artifact.Artifact{Kind: artifact.Forum, Title: title, Text: "Words."})
}

func (p *project) reply(seconds int, user, thread string) string {
	return p.add(seconds, user, artifact.Artifact{Kind: artifact.Forum, Thread: thread, ReplyTo: thread, Text: "More."})
}

func (p *project) retitle(seconds int, user, thread, title string) string {
	return p.add(seconds, user, artifact.Artifact{Kind: artifact.Forum, Thread: thread, Parents: []string{thread}, Title: title, Text: "Words."})
}

func (p *project) tag(seconds int, tag, target, value string) {
	p.add(seconds, "tagger", artifact.Artifact{Kind: artifact.Control, Tags: []artifact.Tag{{Op: tag[0], Name: tag[1:], Target: target, Value: value}}})
}

func (p *project) checkin(seconds int, user, comment string) string {
	return p.add(seconds, user, artifact.Artifact{Kind: artifact.Checkin, Comment: comment, Checksum: "d41d8cd98f00b204e9800998ecf8427e"})
}

func (p *project) page(seconds int, name, text string) string {
	return p.add(seconds, "writer", artifact.Artifact{Kind: artifact.Wiki, Page: name, Text: text})
}

func ticketID(n int) string { return fmt.Sprintf("%040d", n) }

func (p *project) change(seconds int, user string, ticket int, pairs ...string) string {
	a := artifact.Artifact{Kind: artifact.Ticket, Ticket: ticketID(ticket)}
	for i := 0; i < len(pairs); i += 2 {
		a.Fields = append(a.Fields, artifact.Field{Name: pairs[i], Value: pairs[i+1]})
	}
	return p.add(seconds, user, a)
}

// push sends what was added, and makes some of it private, as Fossil does with what it holds for a moderator.
func (p *project) push(held ...string) {
	must(p.t, p.repo.Push(p.t.Context(), fossiltest.Admin, p.pending))
	p.pending = nil
	script := ""
	for _, hash := range held {
		script += "INSERT INTO private SELECT rid FROM blob WHERE uuid = '" + hash + "';"
	}
	if script != "" {
		fossiltest.NewDir(p.t).Run("sql", "-R", p.repo.Path, script)
	}
}

func board(t *testing.T, letters fossil.Letters, projects ...*project) card.Board {
	b := card.Board{Viewer: "ann", Now: at(100)}
	for _, p := range projects {
		source, err := card.NewSource(t.Context(), p.repo, letters)
		must(t, err)
		b.Sources = append(b.Sources, source)
	}
	return b
}

func answer(t *testing.T, b card.Board, page string) card.Answer {
	t.Helper()
	c, err := card.Parse(page)
	must(t, err)
	a, err := b.Answer(t.Context(), c)
	must(t, err)
	return a
}

// finds checks the titles, newest first, of what each find gives.
func finds(t *testing.T, b card.Board, want map[string]string) {
	t.Helper()
	for find, titles := range want {
		if got := answer(t, b, `{"find": `+find+`, "say": "{titles}"}`).Say; got != titles {
			t.Errorf("%s found %q, want %q", find, got, titles)
		}
	}
}
