package search

import (
	"testing"

	"ocx/internal/fuzztest"
)

// FuzzQuery checks that any text is a query which SQLite takes.
func FuzzQuery(f *testing.F) {
	for _, text := range []string{`sandbox "out of memory" leak*`, `a" OR {words}: NEAR(b ^c) -d**`, "\"\x00\xff* \"é"} {
		f.Add(text)
	}
	m, err := newMatcher(f.Context(), "porter", "")
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(m.close)
	f.Fuzz(fuzztest.Varied(func(t *testing.T, typed string) {
		if m.query, _ = parseQuery(typed); m.query == "" {
			return
		}
		if _, _, err := m.match(t.Context(), text{words: typed}); err != nil {
			t.Errorf("the query %s: %v", m.query, err)
		}
	}))
}
