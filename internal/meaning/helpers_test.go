package meaning

import (
	"slices"
	"strings"
	"testing"
	"time"

	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/meaning/meaningtest"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/search"
	"ocx/internal/store"
)

// A project gathers artifacts, and pushes them before the next update or search.
type project struct {
	*record.Record
	t       *testing.T
	ollama  *meaningtest.Ollama
	clock   time.Time
	pending [][]byte
}

func newProject(t *testing.T) *project {
	t.Parallel()
	r, err := record.Open(t.Context(), fossiltest.New(t).Path)
	p := &project{Record: r, t: t, ollama: meaningtest.New(t), clock: time.Date(2100, 1, 31, 9, 0, 0, 0, time.UTC)}
	p.must(err)
	t.Cleanup(func() { r.Close() })
	p.page(protocol.EnvironmentPage, `{"services": {"ollama": "`+p.ollama.URL+`/"}}`)
	p.push()
	p.must(SetModel(t.Context(), r, meaningtest.Model))
	return p
}

func (p *project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) blob(content []byte) string {
	p.pending = append(p.pending, content)
	return artifact.Hash(content)
}

func (p *project) add(a artifact.Artifact) string {
	p.clock = p.clock.Add(time.Second)
	a.Date, a.User = p.clock, "ann"
	return p.blob(a.Encode())
}

func (p *project) thread(title, text string) string {
	return p.add(artifact.Artifact{Kind: artifact.Forum, Title: title, Text: text, Mimetype: "text/x-markdown"})
}

func (p *project) edit(thread, title, text string) string {
	return p.add(artifact.Artifact{Kind: artifact.Forum, Thread: thread, Parents: []string{thread}, Title: title, Text: text})
}

func (p *project) page(name, text string) string {
	return p.add(artifact.Artifact{Kind: artifact.Wiki, Page: name, Text: text})
}

func (p *project) change(id string, pairs ...string) string {
	a := artifact.Artifact{Kind: artifact.Ticket, Ticket: strings.Repeat(id, 40)}
	for pair := range slices.Chunk(pairs, 2) {
		a.Fields = append(a.Fields, artifact.Field{Name: pair[0], Value: pair[1]})
	}
	return p.add(a)
}

// checkin makes those files, given in order as names and texts, the whole of a branch.
func (p *project) checkin(branch string, pairs ...string) string {
	a := artifact.Artifact{Kind: artifact.Checkin, Comment: "Work", Tags: []artifact.Tag{{Op: '*', Name: "branch", Target: "*", Value: branch}}}
	for pair := range slices.Chunk(pairs, 2) {
		name, perm, _ := strings.Cut(pair[0], " ")
		a.Files = append(a.Files, artifact.File{Name: name, Perm: perm, Hash: p.blob([]byte(pair[1]))})
	}
	return p.add(a)
}

func (p *project) push() {
	p.t.Helper()
	if p.pending != nil {
		p.must(p.Repo.Push(p.t.Context(), fossiltest.Admin, p.pending))
		p.must(p.CatchUp(p.t.Context()))
		p.pending = nil
	}
}

// sql runs a statement in which ? stands for the list of hashes.
func (p *project) sql(statement string, hashes ...string) {
	p.push()
	fossiltest.NewDir(p.t).Run("sql", "-R", p.Repo.Path, strings.ReplaceAll(statement, "?", "('"+strings.Join(hashes, "', '")+"')"))
}

// update returns what Ollama was sent for it, sorted and without the probe.
func (p *project) update() []string {
	p.t.Helper()
	p.push()
	p.ollama.Inputs()
	p.must(Update(p.t.Context(), p.Record, func(int) {}))
	return slices.DeleteFunc(slices.Sorted(slices.Values(p.ollama.Inputs())), func(input string) bool { return input == probe })
}

func (p *project) find(text string) ([]search.Hit, bool, error) {
	p.push()
	return Find(p.t.Context(), p.Record, search.Request{Text: text, Kinds: search.Kinds(), Limit: 20, URL: "http://x"})
}

// finds checks the titles of a search's hits, in any order.
func (p *project) finds(text string, want ...string) {
	p.t.Helper()
	hits, _, err := p.find(text)
	p.must(err)
	var got []string
	for _, hit := range hits {
		got = append(got, hit.Title)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		p.t.Errorf("%q found %q, want %q", text, got, want)
	}
}

func (p *project) status() Status {
	p.t.Helper()
	m, err := ModelOf(p.t.Context(), p.Record)
	p.must(err)
	s, err := StatusOf(p.t.Context(), p.Record, m)
	p.must(err)
	return s
}

func (p *project) vectors() int {
	p.t.Helper()
	db, err := store.Open(p.t.Context(), indexFile(p.Record), []string{indexSchema})
	p.must(err)
	defer db.Close()
	n, err := store.One[int](p.t.Context(), db, `SELECT count(*) FROM vector`)
	p.must(err)
	return n
}
