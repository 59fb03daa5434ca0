package card_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/card"
	"ocx/internal/fossil/fossiltest"
)

type items = []map[string]string

func hasItems(t *testing.T, b card.Board, page string, want items) {
	t.Helper()
	if diff := cmp.Diff(want, answer(t, b, page).Items); diff != "" {
		t.Errorf("%s (-want +got):\n%s", page, diff)
	}
}

func TestPostsTagged(t *testing.T) {
	t.Parallel()
	p := newProject(t, "p")
	bare, waiting, answered := p.thread(1, "bob", "Bare"), p.thread(2, "ann", "Old title"), p.thread(3, "bob", "Answered")
	cancelled, bobs, held := p.thread(4, "bob", "Cancelled"), p.thread(5, "bob", "Bob's"), p.thread(6, "bob", "Held")
	question := p.reply(7, "bob", waiting)
	p.tag(10, "+ask", bare, "")
	p.tag(10, "+ask", bobs, "bob")
	p.tag(10, "+sym-plain", bare, "")
	for _, post := range []string{question, answered, cancelled, held} {
		p.tag(10, "+ask", post, "ann")
	}
	p.tag(11, "-ask", cancelled, "")
	p.reply(12, "ann", answered)
	p.tag(14, "+edited", p.retitle(13, "ann", waiting, "Waiting"), "")
	p.push(held, p.reply(15, "ann", waiting), p.retitle(16, "eve", waiting, "Held title"))

	b := board(t, card.Everything, p)
	finds(t, b, map[string]string{
		`{"posts_tagged": "ask"}`:                                                 "Bare",
		`{"posts_tagged": "ask", "value": "bob"}`:                                 "Bob's",
		`{"posts_tagged": "ask", "value": "$viewer"}`:                             "Waiting; Answered",
		`{"posts_tagged": "ask", "value": "$viewer", "unanswered_by": "$viewer"}`: "Waiting",
		`{"posts_tagged": "ask", "value": "ann", "unanswered_by": "bob"}`:         "Waiting; Answered",
		`{"posts_tagged": "plain"}`:                                               "",
		`{"posts_tagged": "ask' OR 1 --", "value": "' OR ''='"}`:                  "",
	})
	hasItems(t, b, `{"find": {"posts_tagged": "ask", "value": "ann"}, "limit": 1}`,
		items{{"title": "Waiting", "user": "bob", "time": "2100-01-31T12:00:07Z", "hash": question, "project": "p"}})
	hasItems(t, b, `{"find": {"posts_tagged": "edited"}, "fields": ["hash"]}`, items{{"hash": waiting, "project": "p"}})
	hasItems(t, b, `{"find": {"posts_tagged": "ask"}, "fields": ["status"]}`, items{})
	b.Viewer = ""
	finds(t, b, map[string]string{`{"posts_tagged": "ask", "value": "$viewer"}`: ""})
	finds(t, board(t, "ore", p), map[string]string{`{"posts_tagged": "ask"}`: "", `{"threads_active_within": 1000}`: ""})
}

func TestThreadsActiveWithin(t *testing.T) {
	t.Parallel()
	p := newProject(t, "p")
	finds(t, board(t, card.Everything, p), map[string]string{`{"threads_active_within": 50}`: "", `{"posts_tagged": "x"}`: ""})

	stale := p.thread(49, "bob", "Stale")
	p.retitle(90, "bob", stale, "Edited")
	p.thread(50, "bob", "First second")
	revived := p.thread(1, "bob", "Revived")
	p.reply(60, "bob", revived)
	newest := p.reply(100, "cat", revived)
	p.reply(101, "bob", p.thread(70, "bob", "Goes on later"))
	p.push(p.reply(80, "eve", stale))

	b := board(t, card.Everything, p)
	finds(t, b, map[string]string{
		`{"threads_active_within": 50}`:                  "Revived; First second",
		`{"threads_active_within": 9223372036854775807}`: "Revived; First second; Edited",
	})
	hasItems(t, b, `{"find": {"threads_active_within": 0}, "fields": ["user", "hash"]}`, items{{"user": "cat", "hash": newest, "project": "p"}})
}

func TestCheckinsTagged(t *testing.T) {
	t.Parallel()
	p := newProject(t, "p")
	raw, symbolic, cancelled, private := p.checkin(1, "bob", "Raw"), p.checkin(2, "bob", "Symbolic"), p.checkin(3, "bob", "Cancelled"), p.checkin(4, "bob", "Private")
	for _, target := range []string{raw, cancelled, private, p.thread(5, "bob", "A post")} {
		p.tag(10, "+ci", target, "pass")
	}
	p.tag(10, "+sym-ci", symbolic, "")
	p.tag(11, "-ci", cancelled, "")
	p.push(private)
	hasItems(t, board(t, card.Everything, p), `{"find": {"checkins_tagged": "ci"}}`,
		items{{"title": "Raw", "user": "bob", "time": "2100-01-31T12:00:01Z", "hash": raw, "project": "p"}})
	finds(t, board(t, "2re", p), map[string]string{`{"checkins_tagged": "ci"}`: ""})
}

func TestTickets(t *testing.T) {
	t.Parallel()
	p := newProject(t, "p")
	for i, status := range []string{"Open", "Closed", "Fixed", "Resolved", "Review"} {
		p.change(i, "bob", i, "title", status, "status", status, "type", "Bug", "private_contact", "bob@example.com")
	}
	p.change(5, "bob", 5, "title", "Wish", "type", "Feature")
	p.change(20, "cat", 0, "priority", "High")
	p.push(p.change(30, "eve", 0, "title", "Held change", "status", "Closed"), p.change(31, "eve", 6, "title", "Held ticket", "type", "Bug"))

	b := board(t, card.Everything, p)
	finds(t, b, map[string]string{
		`{"tickets": {"type": "Bug", "open": true}}`:  "Open; Review",
		`{"tickets": {"type": "Bug", "open": false}}`: "Resolved; Fixed; Closed",
		`{"tickets": {"type": "Bug"}}`:                "Open; Review; Resolved; Fixed; Closed",
		`{"tickets": {"open": true}}`:                 "Open; Wish; Review",
		`{"tickets": {"type": "' OR ''='"}}`:          "",
	})
	hasItems(t, b, `{"find": {"tickets": {}}, "limit": 1, "fields": ["hash", "time", "user", "priority", "severity"]}`,
		items{{"hash": ticketID(0), "time": "2100-01-31T12:00:20Z", "user": "cat", "priority": "High", "severity": "", "project": "p"}})
	hasItems(t, b, `{"find": {"tickets": {}}, "fields": ["title", "(SELECT pw FROM user)"]}`, items{})

	const contact = `{"find": {"tickets": {}}, "limit": 1, "fields": ["private_contact"]}`
	hasItems(t, b, contact, items{{"private_contact": "bob@example.com", "project": "p"}})
	hasItems(t, board(t, "or", p), contact, items{})
	if say := answer(t, board(t, "or", p), `{"find": {"tickets": {}}, "say": "{type} {private_contact}"}`).Say; say != "Bug {private_contact}" {
		t.Errorf("without e, the card says %q", say)
	}
	finds(t, board(t, "o2e", p), map[string]string{`{"tickets": {}}`: ""})

	fossiltest.NewDir(t).Run("sql", "-R", p.repo.Path, "DROP TABLE ticket")
	finds(t, b, map[string]string{`{"tickets": {}}`: ""})
}
