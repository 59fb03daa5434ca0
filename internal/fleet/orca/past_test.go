package orca

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"ocx/internal/fleet"
)

func TestWhatIsTooLargeOfThePastIsLeftOut(t *testing.T) {
	sizes := map[string]int64{"api/memory/a": 16 << 20, "api/memory/b": 1, "talks/1.jsonl": 256<<20 + 1}
	files := map[string]string{"api/sessions.yaml": "sessions: {main: {session: '1'}}\n"}
	for name := range sizes {
		files[name] = ""
	}
	dir := folder(t, files)
	for name, size := range sizes {
		must(t, os.Truncate(filepath.Join(dir, name), size))
	}
	var talk fleet.Talk
	talk.Find = "talks/*"
	past, err := ReadPast(dir, "api", os.DirFS(dir), map[string]fleet.Talk{"main": talk})
	must(t, err)
	holds(t, fmt.Sprint(past.LeftOut), "api/memory/b is not", "1.jsonl is not a plain file of at most 256")
	if memory := past.Caches[fleet.MemoryCache]; len(past.Caches) != 1 || len(memory) != 1 || len(memory["a"]) != 16<<20 {
		t.Errorf("got %d caches and %d files of memory, want only the first file", len(past.Caches), len(memory))
	}
}
