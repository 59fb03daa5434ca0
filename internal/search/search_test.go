package search_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/search"
)

const markdown = "text/x-markdown"

// A project gathers artifacts, and pushes them before the next search.
type project struct {
	t       *testing.T
	repo    *fossil.Repo
	clock   time.Time
	pending [][]byte
}

func newProject(t *testing.T) *project {
	t.Parallel()
	p := &project{t: t, repo: fossiltest.New(t), clock: time.Date(2020, 1, 31, 9, 0, 0, 0, time.UTC)}
	p.must(p.repo.EnableSearch(t.Context()))
	return p
}

func (p *project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) add(a artifact.Artifact) string {
	p.clock = p.clock.Add(time.Second)
	a.Date, a.User = p.clock, "ann"
	p.pending = append(p.pending, a.Encode())
	return artifact.Hash(a.Encode())
}

func (p *project) thread(title, text string) string {
	return p.add(artifact.Artifact{Kind: artifact.Forum, Title: title, Text: text, Mimetype: markdown})
}

func (p *project) edit(thread, title, text string) string {
	return p.add(artifact.Artifact{Kind: artifact.Forum, Thread: thread, Parents: []string{thread}, Title: title, Text: text, Mimetype: markdown})
}

func (p *project) page(name, text string) string {
	return p.add(artifact.Artifact{Kind: artifact.Wiki, Page: name, Text: text})
}

func (p *project) checkin(comment string) string {
	return p.add(artifact.Artifact{
		Kind: artifact.Checkin, Comment: comment, Checksum: "d41d8cd98f00b204e9800998ecf8427e",
		Tags: []artifact.Tag{{Op: '*', Name: "sym-work", Target: "*"}},
	})
}

func (p *project) change(id string, pairs ...string) string {
	a := artifact.Artifact{Kind: artifact.Ticket, Ticket: strings.Repeat(id, 40)}
	for pair := range slices.Chunk(pairs, 2) {
		a.Fields = append(a.Fields, artifact.Field{Name: pair[0], Value: pair[1]})
	}
	return p.add(a)
}

func (p *project) sql(script string) string {
	p.push()
	return fossiltest.NewDir(p.t).Run("sql", "-R", p.repo.Path, script)
}

func (p *project) push() {
	if p.pending != nil {
		p.must(p.repo.Push(p.t.Context(), fossiltest.Admin, p.pending))
		p.pending = nil
	}
}

func (p *project) find(text string, limit int) ([]search.Hit, bool) {
	p.t.Helper()
	p.push()
	index, err := p.repo.SearchIndex(p.t.Context())
	p.must(err)
	hits, more, err := search.Find(p.t.Context(), p.repo, index, search.Request{Text: text, Kinds: search.Kinds(), Limit: limit, URL: "http://x"})
	p.must(err)
	return hits, more
}

// finds checks the titles of a search's hits, in any order.
func (p *project) finds(text string, want ...string) {
	p.t.Helper()
	hits, _ := p.find(text, 20)
	var got []string
	for _, hit := range hits {
		got = append(got, hit.Title)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		p.t.Errorf("%.60q found %q, want %q", text, got, want)
	}
}

func TestEachKind(t *testing.T) {
	p := newProject(t)
	thread := p.thread("Zoo", "Hello.")
	reply := p.add(artifact.Artifact{
		Kind: artifact.Forum, Thread: thread, ReplyTo: thread, Mimetype: markdown,
		Text: "# Look\n\nTwo **otters**, [here](http://example.com) &amp; `a<b`.",
	})
	p.change("a", "title", "Feeding", "icomment", "| The | *otter* |\n|---|---|\n| is | hungry. |", "mimetype", markdown)
	p.page("Pool & ice", "<h1>Rules</h1>One <b>otter</b> [Other|at a time].")
	checkin := p.checkin("Count each otter\n\nIn a Vec<Seal>.")
	id := strings.Repeat("a", 40)

	got, _ := p.find("OTTER", 20)
	slices.SortFunc(got, func(a, b search.Hit) int { return strings.Compare(a.Time, b.Time) })
	want := []search.Hit{
		{Kind: "forum", Hash: reply, Title: "Zoo", Snippet: "Look Two otters, here & a<b.", Time: "2020-01-31T09:00:02Z", URL: "http://x/forumpost/" + reply},
		{Kind: "tickets", Hash: id, Title: "Feeding", Snippet: "The otter is hungry.", Time: "2020-01-31T09:00:03Z", URL: "http://x/tktview/" + id},
		{Kind: "wiki", Name: "Pool & ice", Title: "Pool & ice", Snippet: "Rules One otter at a time.", Time: "2020-01-31T09:00:04Z", URL: "http://x/wiki?name=Pool+%26+ice"},
		{Kind: "checkins", Hash: checkin, Title: "Count each otter", Snippet: "Count each otter In a Vec<Seal>.", Time: "2020-01-31T09:00:05Z", URL: "http://x/info/" + checkin},
	}
	for i := range want {
		want[i].By = search.ByWords
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	p.finds("zoo", "Zoo")
	p.finds("pool", "Pool & ice")
	if hits, more := p.find("otter", 3); len(hits) != 3 || !more {
		t.Errorf("with a limit of 3: %d hits, more is %v", len(hits), more)
	}

	p.must(p.repo.SetLetters(t.Context(), "nobody", "hjor2"))
	response, err := http.Get(fossiltest.Serve(t, p.repo) + "/search?s=otter")
	p.must(err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	p.must(err)
	for _, link := range []string{"/forumpost/" + reply, "/tktview/" + id, "/wiki?name=Pool", "/info/" + checkin} {
		if !strings.Contains(string(page), link) {
			t.Errorf("Fossil's own search page lacks %s", link)
		}
	}
}

func TestAnyTextIsAQuery(t *testing.T) {
	p := newProject(t)
	p.thread("One", "Do not use C++ or foo-bar near the café.")
	p.thread("Two", "The bar is foo.")
	for _, text := range []string{"NOT", "c++", "foo-bar", `"foo bar"`, `"cafe`, "NEAR(", "caf*", "^use OR", "(use) -- '", "do\x00not"} {
		p.finds(text, "One")
	}
	p.finds("bar foo", "One", "Two")
	for _, text := range []string{"", " ", `"`, `""`, "*", "🙂", "title:foo", "'; DROP TABLE blob; --", "%", "ann", strings.Repeat("q ", 2000)} {
		p.finds(text)
	}
}

func TestOnlyWhatStandsNowIsFound(t *testing.T) {
	p := newProject(t)
	thread := p.thread("Post", "apple")
	p.change("a", "title", "apple")
	p.change("b", "title", "Other")
	p.page("Page", "apple")
	p.page("Deleted", "apple")
	p.finds("apple", "Deleted", "Page", "Post", "apple")

	p.edit(thread, "Edited", "pear")
	p.change("a", "title", "pear")
	p.change("b", "icomment", "pear")
	p.page("Page", "pear")
	p.page("Deleted", "")
	p.clock = p.clock.Add(-time.Hour)
	p.page("Page", "apple, from a clone that was away")
	p.finds("apple")
	p.finds("pear", "Edited", "Other", "Page", "pear")
	if hits, _ := p.find("edited", 1); len(hits) != 1 || hits[0].Hash != thread {
		t.Errorf("an edited post is not named by its first version: %v", hits)
	}
	p.sql(`INSERT INTO ftsidx(ftsidx, rank) VALUES ('integrity-check', 0)`)
}

func TestWhatIsHeldOrPrivateIsNotFound(t *testing.T) {
	p := newProject(t)
	thread := p.thread("Post", "public")
	p.change("a", "title", "Ticket", "icomment", "public", "private_contact", "secret")
	p.page("Page", "public")
	held := []string{
		p.thread("Held", "secret"), p.edit(thread, "Secret title", "secret"), p.checkin("secret"), p.page("Page", "secret"),
		p.change("a", "title", "Secret title", "icomment", "secret"), p.change("b", "title", "secret"),
	}
	p.finds("held", "Held") // So the index has it all.
	p.sql(`INSERT INTO private SELECT rid FROM blob WHERE uuid IN ('` + strings.Join(held, "', '") + `')`)
	p.finds("secret")
	p.finds("public", "Page", "Post", "Ticket")
}

func TestAMessageDoesNotDrownTheWords(t *testing.T) {
	p := newProject(t)
	for i := range 510 { // More than are indexed at a time.
		p.thread("Run", fmt.Sprintf("Do job%d.\n\n```json\n{\"ocx\":2,\"run\":{\"objective\":\"sandbox sandbox\"}}\n```", i))
	}
	p.thread("Words", "A sandbox"+strings.Repeat(" and more", 50))
	hits, more := p.find("sandbox", 2)
	if len(hits) != 2 || hits[0].Title != "Words" || hits[1].Snippet != "sandbox sandbox" || !more {
		t.Errorf("got %v, more is %v", hits, more)
	}
	if hits, _ := p.find("job509", 2); len(hits) != 1 || hits[0].Snippet != "Do job509." {
		t.Errorf("got %v", hits)
	}
	p.finds("objective job1")
}

func TestFossilStillIndexesDocumentation(t *testing.T) {
	p := newProject(t)
	p.must(p.repo.SetConfig(t.Context(), map[string]string{"search-doc": "1", "doc-glob": "*.md"}))
	fossiltest.Checkout(t, p.repo).Commit(map[string]string{"guide.md": "# Guide\n\nnarwhal"})
	p.finds("change", "A change.")
	response, err := http.Get(fossiltest.Serve(t, p.repo) + "/search?s=narwhal")
	p.must(err)
	defer response.Body.Close()
	if page, err := io.ReadAll(response.Body); err != nil || !strings.Contains(string(page), "guide.md") {
		t.Errorf("Fossil's own search page lacks the guide: %v", err)
	}
}

func TestWhatIsShunnedIsNotFound(t *testing.T) {
	p := newProject(t)
	p.change("a", "title", "Ticket", "icomment", "public")
	shunned := []string{p.thread("Post", "secret"), p.checkin("secret"), p.page("Page", "secret"), p.change("a", "title", "Secret", "icomment", "secret")}
	p.finds("secret", "Page", "Post", "Secret", "secret")
	p.sql(`INSERT INTO shun(uuid) VALUES ('` + strings.Join(shunned, "'), ('") + `')`)
	p.finds("secret")
	p.finds("public", "Ticket")
}

func TestAPostEditedInTwoClonesIsOneHit(t *testing.T) {
	p := newProject(t)
	thread := p.thread("Post", "apple")
	p.edit(thread, "Post", "pear")
	p.edit(thread, "Post", "a pear")
	p.finds("pear", "Post")
}

func TestOnlyMarkupIsLeftOut(t *testing.T) {
	for _, c := range []struct{ mimetype, text, want string }{
		{markdown, "| a | b |\r\n|---|---|\r\n| c | d |\r\n", "a b c d"},
		{markdown, "Run `ls | wc`.", "Run ls | wc."},
		{"text/x-fossil-plain", "A Vec<Seal>.", "A Vec<Seal>."},
		{"text/html", "<p>row[0]</p>", "row[0]"},
	} {
		got := search.Words(fossil.Document{Passages: []fossil.Passage{{Text: c.text, Mimetype: c.mimetype}}})
		if !slices.Equal(got, []string{c.want}) {
			t.Errorf("%s %q gave %q, want %q", c.mimetype, c.text, got, c.want)
		}
	}
}
