//go:build ollama

package e2e

import (
	"strings"
	"testing"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
	"ocx/internal/tool"
)

func TestSearchByMeaningWithRealOllama(t *testing.T) {
	ollama := modeltest.StartOllama(t)
	ollama.AddEmbedder("pets", "dog", "kitten")
	ollama.AddToolless("talker")
	p := ocxtest.Up(t)
	pushOllama(p, p.Admin, ollama.URL)
	p.Do("ticket", "Barking", "A dog.")
	p.Do("ticket", "Purring", "A kitten.")
	p.Stops(tool.Setup, "ollama pull absent", "meaning", "absent")
	p.Stops(tool.Setup, "not an embedding model", "meaning", "talker")

	nearest := func(query, want string) {
		t.Helper()
		if a := searchByMeaning(p, query); a.By != "both" || len(a.Hits) == 0 || a.Hits[0].Title != want || a.Hits[0].By != "meaning" {
			t.Errorf("%.40q found %+v, want %s first", query, a, want)
		}
	}
	p.Do("meaning", "pets", "--update")
	nearest("hotdogs", "Barking")
	nearest("kittenish", "Purring")
	nearest("kittenish "+strings.Repeat("x", 4086), "Purring") // More tokens than the model's context holds.

	// Under the same name, the two words change places.
	ollama.AddEmbedder("pets", "kitten", "dog")
	if a := searchByMeaning(p, "hotdogs"); a.By != "words" || !strings.Contains(a.Note, "still being filled") {
		t.Errorf("with other weights, the search answered %+v", a)
	}
	p.Do("meaning", "--update")
	nearest("hotdogs", "Barking")
}
