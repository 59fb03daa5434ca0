package e2e

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/meaning/meaningtest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/search"
	"ocx/internal/tool"
)

type searchAnswer struct {
	Hits     []search.Hit
	By, Note string
}

func searchByMeaning(p *ocxtest.Project, args ...string) searchAnswer {
	return ocxtest.Call[searchAnswer](p, append([]string{"search", "--meaning"}, args...)...)
}

// found lists the kind of each hit and what found it, sorted.
func (a searchAnswer) found() string {
	var found []string
	for _, hit := range a.Hits {
		found = append(found, hit.Kind+" by "+hit.By)
	}
	slices.Sort(found)
	return strings.Join(found, ", ")
}

func pushOllama(p *ocxtest.Project, login, url string) {
	pushWikiPage(p, login, protocol.EnvironmentPage, `{"services": {"ollama": "`+url+`"}}`)
}

func TestSearchByMeaning(t *testing.T) {
	t.Parallel()
	p, ollama := ocxtest.Up(t), meaningtest.New(t)
	pushOllama(p, p.Admin, ollama.URL)
	p.Push(p.Admin, ocxtest.Forum("bob", "", "automobile"))
	p.Do("ticket", "Broken", "car")
	pushWikiPage(p, p.Admin, "Garage", "car")
	forum := p.AddUser("forum", "2")
	wordsOnly := func(why string, args ...string) string {
		t.Helper()
		a := searchByMeaning(p, append(args, "automobile")...)
		if a.By != "words" || a.found() != "forum by words" || !strings.Contains(a.Note, why) {
			t.Errorf("got %+v, want only words, because %q", a, why)
		}
		return a.Note
	}

	// With no model, nothing is asked or kept.
	wordsOnly("no model")
	p.Stops(tool.Invalid, "only by meaning", "search", "car", "--in", "code")
	p.Stops(tool.Refused, "capability a", "meaning", meaningtest.Model, forum)
	p.Stops(tool.Setup, "ollama pull absent", "meaning", "absent")
	p.Stops(tool.Invalid, "no model's name", "meaning", ollama.URL)
	if kept, _ := filepath.Glob(filepath.Join(record.Folder(p.Repository), "meaning*")); kept != nil || ollama.Inputs() != nil {
		t.Errorf("with no model, the server kept %q or asked Ollama", kept)
	}

	// Only an admin's page says where the text goes.
	other := meaningtest.New(t)
	other.Instead(func(http.ResponseWriter, *http.Request) { t.Error("the server asked an Ollama that no admin named") })
	p.AddUser("editor", "oijkf")
	pushOllama(p, "editor", other.URL)

	// The server fills the index, and follows the record.
	p.Do("meaning", meaningtest.Model)
	fossiltest.Checkout(t, p.Repo).Commit(map[string]string{"README.md": "car", "main.go": "car"}, "--user-override", p.Admin)
	const files, all = "code by meaning, docs by meaning", "code by meaning, docs by meaning, forum by both, tickets by meaning, wiki by meaning"
	var sent []string
	ocxtest.WaitFor(t, "the files to be embedded", func() bool {
		sent = append(sent, ollama.Inputs()...)
		return slices.Contains(sent, "main.go\n\ncar")
	})
	ocxtest.WaitFor(t, "the index", func() bool { return searchByMeaning(p, "automobile", "--limit", "200").Note == "" })

	// Each letter shows its own kind.
	for as, want := range map[string]string{
		"--limit=5": all, "--in=docs": "docs by meaning", forum: "forum by both", p.AddUser("tickets", "r"): "tickets by meaning",
		p.AddUser("wiki", "j"): "wiki by meaning", p.AddUser("coder", "o"): files,
	} {
		if a := searchByMeaning(p, "automobile", as); a.found() != want || a.By != "both" {
			t.Errorf("%s: got %+v, want %s", as, a, want)
		}
	}
	p.Stops(tool.Refused, "capability o", "search", "car", "--meaning", "--in", "code", forum)

	ollama.Instead(meaningtest.Down)
	if hers, admins := wordsOnly("Ollama is down", forum), wordsOnly("Ollama is down"); strings.Contains(hers, ollama.URL) || !strings.Contains(admins, ollama.URL) {
		t.Errorf("a reader was told %q, and the admin %q", hers, admins)
	}

	// A search finds that the model has changed, and sets the server going again.
	ollama.Retrain()
	ollama.Instead(nil)
	wordsOnly("still being filled", forum)
	ocxtest.WaitFor(t, "the new index", func() bool { return ocxtest.Call[struct{ Filled bool }](p, "meaning").Filled })

	p.Do("meaning", "--off")
	wordsOnly("no model")
}
