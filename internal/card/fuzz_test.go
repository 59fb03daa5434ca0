package card_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/card"
	"ocx/internal/fuzztest"
)

// FuzzParse checks that a card which is taken has one source, and means the same as Windows saves it.
func FuzzParse(f *testing.F) {
	const definition = `{"title": "Mine", "find": {"tickets": {"open": true}}, "order": "oldest", "limit": 3, "say": "{count} open"}`
	for _, page := range []string{definition, "Words.\n\n```\n" + definition + "\n```\n", "~~~ JSON\n" + `{"find": {"posts_tagged": "a", "value": "b"}}` + "\n~~~"} {
		f.Add(page)
	}
	f.Fuzz(fuzztest.Varied(func(t *testing.T, page string) {
		c, err := card.Parse(page)
		if err != nil || strings.ContainsAny(page, "\r\ufeff") || len(page) > 64<<10 {
			return
		}
		sources := map[bool]int{}
		for _, given := range []bool{c.Find.PostsTagged != nil, c.Find.ThreadsActiveWithin != nil, c.Find.CheckinsTagged != nil, c.Find.Tickets != nil} {
			sources[given]++
		}
		if sources[true] != 1 || c.Limit != nil && *c.Limit < 0 {
			t.Errorf("%+v was taken", c)
		}
		if saved, err := card.Parse("\ufeff" + strings.ReplaceAll(page, "\n", "\r\n")); err != nil || !cmp.Equal(c, saved) {
			t.Errorf("with a mark and CRLF: %v\n%s", err, cmp.Diff(c, saved))
		}
	}))
}
