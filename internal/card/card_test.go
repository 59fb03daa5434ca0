package card_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/card"
)

func TestAPageIsTheSameCardHoweverItIsSaved(t *testing.T) {
	const clean = "{\n\"title\": \"T\", \"find\": {\"checkins_tagged\": \"x\"}, \"fields\": [\"hash\"],\n" +
		"\"order\": \"oldest\", \"limit\": 2, \"say\": \"some\", \"say_none\": \"none\"\n}\n"
	want := card.Card{
		Title: "T", Find: card.Find{CheckinsTagged: new("x")}, Fields: []string{"hash"},
		Order: card.Oldest, Limit: new(2), Say: "some", SayNone: new("none"),
	}
	for _, page := range []string{clean, "\n\n" + clean, "Words.\n\n```json\n" + clean + "```\n", "```\n" + clean + "```", "~~~JSON\n" + clean + "~~~"} {
		for _, saved := range []string{page, "\ufeff" + strings.ReplaceAll(page, "\n", "\r\n")} {
			got, err := card.Parse(saved)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%q: %v\n%s", saved, err, diff)
			}
		}
	}
}

func TestAMalformedPageSaysWhere(t *testing.T) {
	for page, want := range map[string]string{
		"Words.\n```\n{\n  \"title\" 1}\n```":                  "line 4, column 11",
		`{"find": {"post_tagged": "x"}}`:                       "posts_tagged",
		`{"find": {"tickets": {"open": "yes"}}}`:               "find.tickets.open: write true or false",
		`{"find": {"tickets": {}}, "limit": -1}`:               "limit: write a whole number",
		`{"find": {"tickets": {}}, "order": "best"}`:           `order: write "newest" or "oldest"`,
		`{"find": {"tickets": {}, "checkins_tagged": "x"}}`:    "exactly one of",
		`{"title": "No find"}`:                                 "exactly one of",
		`{"find": {"checkins_tagged": "ci", "value": "pass"}}`: "only with posts_tagged",
		"Only words.": "holds no JSON",
		`{"title": "` + strings.Repeat("x", 300<<10) + `"}`: "limit of 256K",
	} {
		if _, err := card.Parse(page); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", page, err, want)
		}
	}
}
