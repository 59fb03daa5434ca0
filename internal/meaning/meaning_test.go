package meaning

import (
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fossil/artifact"
	"ocx/internal/meaning/meaningtest"
	"ocx/internal/search"
)

func TestEachKind(t *testing.T) {
	p := newProject(t)
	post := p.thread("Zoo", "**Car**")
	p.change("a", "title", "Feeding", "icomment", "One car", "status", "Open")
	p.page("Pool & ice", "<b>car</b> park")
	p.thread("Ended", "car\n\n```json\n{\"ocx\":2,\"ended\":{}}\n```")
	p.page("run/pattern", "Words.\n\n```json\n{\"command\": \"car\"}\n```")
	tip := p.checkin("trunk",
		"GUIDE.MD", "\ufeff\r\n\r\nOne red car,\r\nparked.\r\n",
		"data.json", strings.Repeat("car ", maxFile/4+1),
		"image.png", "car\x00",
		"link l", "car",
		"src/long.go", strings.Repeat("nothing\n", 124)+"\n\tcar on one two three four five\n")
	p.checkin("other", "elsewhere.go", "car")
	p.update()

	got, behind, err := p.find("automobile")
	p.must(err)
	id, then := strings.Repeat("a", 40), "2100-01-31T09:00:0"
	want := []search.Hit{
		{Kind: "forum", Hash: post, Title: "Zoo", Snippet: "Car", Time: then + "2Z", URL: "http://x/forumpost/" + post},
		{Kind: "tickets", Hash: id, Title: "Feeding", Snippet: "One car", Time: then + "3Z", URL: "http://x/tktview/" + id},
		{Kind: "wiki", Name: "Pool & ice", Title: "Pool & ice", Snippet: "car park", Time: then + "4Z", URL: "http://x/wiki?name=Pool+%26+ice"},
		{Kind: "docs", Name: "GUIDE.MD", Title: "GUIDE.MD", Line: 3, Snippet: "One red car, parked.", Time: then + "7Z", URL: "http://x/file?name=GUIDE.MD&ci=" + tip + "&ln=3"},
		{Kind: "code", Name: "src/long.go", Title: "src/long.go", Line: 126, Snippet: "car on one two three four five", Time: then + "7Z", URL: "http://x/file?name=src%2Flong.go&ci=" + tip + "&ln=126"},
	}
	for i := range want {
		want[i].By = search.ByMeaning
	}
	if diff := cmp.Diff(want, got); diff != "" || behind {
		t.Errorf("behind is %v\n%s", behind, diff)
	}
}

func TestAChangeCostsOnlyItsPieces(t *testing.T) {
	p := newProject(t)
	kept := strings.Repeat("kept ", 198) + "\n\n"
	edited, deleted := p.thread("Post", "apple"), p.thread("Gone", "apple")
	p.change("a", "title", "apple")
	p.page("Page", "apple")
	p.page("Deleted", "apple")
	p.checkin("trunk", "a.go", kept+"apple or apple", "b.go", "apple")
	p.update()
	p.finds("apple", "Deleted", "Gone", "Page", "Post", "a.go", "apple", "b.go")
	if sent := p.update(); len(sent) > 0 {
		t.Errorf("with nothing new, Ollama was sent %q", sent)
	}
	before := p.vectors()

	p.edit(edited, "Post", "pear")
	p.edit(edited, "Post", "pear, in another clone")
	p.edit(deleted, "Gone", "")
	p.change("a", "title", "pear")
	p.page("Page", "pear")
	p.page("Deleted", "")
	p.checkin("trunk", "a.go", kept+"pear or pear")
	if hits, behind, err := p.find("apple"); len(hits) > 0 || !behind || err != nil {
		t.Errorf("an index that lags found %v; behind is %v (%v)", hits, behind, err)
	}
	if diff := cmp.Diff([]string{"Page\n\npear", "Post\n\npear", "Post\n\npear, in another clone", "a.go\n\npear or pear", "pear"}, p.update()); diff != "" {
		t.Error(diff)
	}
	p.finds("pear", "Page", "Post", "a.go", "pear")
	if after := p.vectors(); after != before-3+1 {
		t.Errorf("%d vectors became %d, although three things have gone and one has come", before, after)
	}
}

func TestWhatIsHiddenIsNeitherSentNorFound(t *testing.T) {
	for name, statements := range map[string][2]string{
		"held or private": {`INSERT INTO private SELECT rid FROM blob WHERE uuid IN ?`, `DELETE FROM private`},
		"shunned":         {`INSERT INTO shun(uuid) SELECT uuid FROM blob WHERE uuid IN ?`, `DELETE FROM shun`},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			hide, show := statements[0], statements[1]
			p.change("a", "title", "Ticket", "icomment", "public", "private_contact", "confidential")
			p.page("Page", "public")
			p.checkin("trunk", "a.go", "public", "b.go", "secret")
			hidden := []string{
				p.thread("Post", "secret"), p.page("Page", "secret"), artifact.Hash([]byte("secret")),
				p.change("a", "title", "Secret", "icomment", "secret"), p.change("b", "title", "secret"),
			}
			p.sql(hide, hidden...)
			if sent := strings.ToLower(strings.Join(p.update(), " ")); strings.Contains(sent, "secret") || strings.Contains(sent, "confidential") {
				t.Errorf("Ollama was sent %q", sent)
			}
			p.finds("secret confidential")
			p.finds("public", "Page", "Ticket", "a.go")
			before := p.vectors()

			p.sql(show)
			p.update()
			p.finds("secret confidential", "Page", "Post", "Secret", "b.go", "secret")

			p.sql(hide, hidden...)
			p.finds("secret")
			if p.update(); p.vectors() != before {
				t.Errorf("the index has %d vectors, want %d", p.vectors(), before)
			}
		})
	}
}

func TestAHiddenTipHidesItsFiles(t *testing.T) {
	p := newProject(t)
	p.checkin("trunk", "a.go", "public")
	tip := p.checkin("trunk", "secret.go", "public")
	p.update()
	p.sql(`INSERT INTO private SELECT rid FROM blob WHERE uuid IN ?`, tip)
	p.finds("public")
	p.update()
	p.finds("public", "a.go")
	p.sql(`DELETE FROM private; INSERT INTO shun(uuid) VALUES ?`, tip)
	p.update()
	p.finds("public")
}

func TestTheIndexIsMadeAgain(t *testing.T) {
	p := newProject(t)
	p.thread("Post", "car")
	all := p.update()
	for why, cause := range map[string]func(){
		"lost":          func() { p.must(os.Remove(indexFile(p.Record))) },
		"another model": func() { p.must(SetModel(t.Context(), p.Record, meaningtest.Model+"-2")) },
		"other weights": p.ollama.Retrain,
	} {
		cause()
		if _, _, err := p.find("car"); !errors.Is(err, ErrFilling) {
			t.Errorf("%s: the search gave %v", why, err)
		}
		if sent := p.update(); !slices.Equal(sent, all) {
			t.Errorf("%s: Ollama was sent %q, want %q", why, sent, all)
		}
		p.finds("automobile", "Post")
	}

	p.ollama.Retrain() // An update may be the first to notice.
	p.thread("New", "ship")
	p.update()
	p.finds("automobile boat", "New", "Post")

	p.must(SetModel(t.Context(), p.Record, ""))
	if _, _, err := p.find("car"); !errors.Is(err, ErrNoModel) || p.vectors() > 0 {
		t.Errorf("switched off, the search gave %v, and %d vectors are left", err, p.vectors())
	}
}

func TestOllamaFailsAndComesBack(t *testing.T) {
	p := newProject(t)
	p.thread("Post", "car")
	p.thread("Bad", meaningtest.Poison)
	p.push()
	for _, failure := range []http.HandlerFunc{meaningtest.Down, answer(http.StatusInternalServerError, `{"error":"out of memory"}`)} {
		p.ollama.Instead(failure)
		err := Update(t.Context(), p.Record, func(int) {})
		if s := p.status(); err == nil || s != (Status{Due: 3, Trouble: err.Error()}) {
			t.Errorf("the update gave %v, and left %+v", err, s)
		}
		if _, _, err := p.find("car"); !errors.Is(err, ErrOllama) {
			t.Errorf("the search gave %v", err)
		}
	}
	p.ollama.Instead(nil)
	if _, _, err := p.find("car"); !errors.Is(err, ErrFilling) {
		t.Errorf("the search gave %v", err)
	}
	p.update()
	p.finds("automobile bad", "Post")
	if s := p.status(); s != (Status{Filled: true, Indexed: 3, Refused: 1}) {
		t.Errorf("the status is %+v", s)
	}
}

func TestOneCrashOfTheModelLosesNoPost(t *testing.T) {
	p := newProject(t)
	p.update()
	p.thread("Post", "car")
	p.ollama.Instead(func(w http.ResponseWriter, r *http.Request) {
		p.ollama.Instead(nil)
		answer(http.StatusInternalServerError, `{"error":"the runner has terminated"}`)(w, r)
	})
	p.update()
	p.finds("automobile", "Post")
}

func TestUpdatesAtOnce(t *testing.T) {
	p := newProject(t)
	for i := range 2 * batchSize {
		p.thread("Post", strings.Repeat("car ", i+1))
	}
	p.push()
	var updates sync.WaitGroup
	for range 3 {
		updates.Go(func() {
			if err := Update(t.Context(), p.Record, func(int) {}); err != nil {
				t.Error(err)
			}
		})
	}
	updates.Wait()
	if sent := slices.DeleteFunc(p.ollama.Inputs(), func(input string) bool { return input == probe }); len(sent) != 2*batchSize+1 {
		t.Errorf("Ollama was sent %d texts, so some more than once", len(sent))
	}
	if s := p.status(); s != (Status{Filled: true, Indexed: 2*batchSize + 1}) || p.vectors() != s.Indexed {
		t.Errorf("the status is %+v, with %d vectors", s, p.vectors())
	}
}

func TestSwitchingOffStopsAnUpdate(t *testing.T) {
	p := newProject(t)
	p.checkin("trunk", "a.go", strings.Repeat("car ", 2*batchSize*pieceSize/4))
	p.push()
	err := Update(t.Context(), p.Record, func(int) { p.must(SetModel(t.Context(), p.Record, "")) })
	if sent := p.ollama.Inputs(); !errors.Is(err, ErrNoModel) || len(sent) > 0 || p.vectors() > 0 {
		t.Errorf("the update gave %v, having sent %d texts", err, len(sent))
	}
}

func TestMerge(t *testing.T) {
	hits := func(by string, urls ...string) (hits []search.Hit) {
		for _, url := range urls {
			hits = append(hits, search.Hit{URL: url, By: by, Snippet: by})
		}
		return hits
	}
	want := []search.Hit{
		{URL: "c", By: "both", Snippet: "words"}, {URL: "a", By: "words", Snippet: "words"},
		{URL: "x", By: "meaning", Snippet: "meaning"}, {URL: "b", By: "words", Snippet: "words"},
	}
	if diff := cmp.Diff(want, Merge(hits(search.ByWords, "a", "b", "c"), hits(search.ByMeaning, "x", "c"))); diff != "" {
		t.Error(diff)
	}
}
