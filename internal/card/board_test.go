package card_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/card"
	"ocx/internal/fossil"
	"ocx/internal/fossil/fossiltest"
)

func TestAcrossRepositories(t *testing.T) {
	t.Parallel()
	a, b := newProject(t, "a"), newProject(t, "b")
	a.change(1, "bob", 9, "title", "First")
	a.change(2, "bob", 2, "title", "Second in a")
	b.change(2, "bob", 2, "title", "Second in b")
	b.change(2, "bob", 1, "title", "Lower hash")
	a.change(3, "cat", 5, "title", "Last {count}")
	a.checkin(4, "bob", "Work")
	b.thread(5, "bob", "Talk")
	a.page(6, "card/mine", `{"title": "Old", "find": {"tickets": {}}}`)
	a.page(7, "card/mine", `{"title": "New", "find": {"tickets": {}}}`)
	a.page(6, "card/deleted", `{}`)
	a.page(7, "card/deleted", "")
	a.page(7, "cardboard", `{}`)
	b.page(7, "card/untitled", `{"find": {"tickets": {}}}`)
	a.push(a.page(8, "card/mine", `{"title": "Held", "find": {"tickets": {}}}`), a.thread(9, "eve", "Held"))
	b.push()
	both := board(t, card.Everything, b, a)

	t.Run("items are sorted by time, hash and project, then cut, and the sentence is filled", func(t *testing.T) {
		for keys, want := range map[string]string{
			`"say": "{titles}", "order": "oldest"`:                "First; Lower hash; Second in a; Second in b; Last {count}",
			`"say": "{titles}", "order": "newest"`:                "Last {count}; Second in b; Second in a; Lower hash; First",
			`"say": "{count}: {titles}", "limit": 2`:              "5: Last {count}; Second in b",
			`"say": "{title} by {user} in {project} {unknown}"`:   "Last {count} by cat in a {unknown}",
			`"say": "{count}{title}", "say_none": "", "limit": 0`: "5",
			`"say": "Some", "say_none": "None", "fields": ["x"]`:  "None",
		} {
			if got := answer(t, both, `{"find": {"tickets": {}}, `+keys+`}`).Say; got != want {
				t.Errorf("%s says %q, want %q", keys, got, want)
			}
		}
		want := card.Answer{Count: 5, Items: items{{"user": "cat", "project": "a"}, {"user": "bob", "project": "b"}}}
		if diff := cmp.Diff(want, answer(t, both, `{"find": {"tickets": {}}, "fields": ["user"], "limit": 2}`)); diff != "" {
			t.Error(diff)
		}
	})

	t.Run("a card is its page's newest public version", func(t *testing.T) {
		pages, err := both.Pages(t.Context())
		must(t, err)
		var got []string
		for _, p := range pages {
			c, err := p.Read(t.Context())
			must(t, err)
			got = append(got, p.Project+" "+p.Name+" "+c.Title)
		}
		if diff := cmp.Diff([]string{"a mine New", "b untitled untitled"}, got); diff != "" {
			t.Error(diff)
		}
	})

	t.Run("as_of is the newest check-in, forum or ticket event that the reader may see", func(t *testing.T) {
		for letters, want := range map[fossil.Letters]string{"o2r": "2100-01-31T12:00:05Z", "or": "2100-01-31T12:00:04Z", "r": "2100-01-31T12:00:03Z", "": ""} {
			if got, err := board(t, letters, a, b).AsOf(t.Context()); got != want || err != nil {
				t.Errorf("with %q: %q, %v; want %q", letters, got, err, want)
			}
		}
	})
}

func TestWhatIsShunnedIsOnNoCard(t *testing.T) {
	t.Parallel()
	p := newProject(t, "a")
	p.thread(1, "bob", "Kept")
	shunned := p.thread(2, "eve", "Shunned")
	p.push()
	fossiltest.NewDir(t).Run("sql", "-R", p.repo.Path, "INSERT INTO shun(uuid) VALUES ('"+shunned+"')")
	finds(t, board(t, card.Everything, p), map[string]string{`{"threads_active_within": 1000}`: "Kept"})
}

func TestASentenceCannotFillTheMemory(t *testing.T) {
	t.Parallel()
	p := newProject(t, "a")
	p.change(1, "bob", 1, "title", strings.Repeat("語", 1000))
	p.push()
	said := answer(t, board(t, card.Everything, p), `{"find": {"tickets": {}}, "say": "`+strings.Repeat("{titles}", 10000)+`"}`).Say
	if len(said) > 65<<10 || !strings.HasSuffix(said, "語…") {
		t.Errorf("the sentence has %d bytes, and ends in %q", len(said), said[len(said)-9:])
	}
}
