//go:build long

package merge

import (
	"fmt"
	"strings"
	"testing"
)

func TestADiffLists3000FilesAndReads128MiB(t *testing.T) {
	h, tree := newHistory(t), files{}
	for i := range 3001 {
		tree[fmt.Sprintf("%04d", i)] = ""
	}
	large := strings.Repeat("\x00", 8<<20)
	for i := range 16 {
		tree[fmt.Sprintf("%04d", i)] = large
	}
	to := h.commit(tree)
	h.unsent = [][]byte{{}, []byte(large), h.unsent[len(h.unsent)-1]} // each once
	h.push()
	d, err := Diff(t.Context(), h.repo, "", to, Options{})
	must(t, err)
	if len(d.Files) != 3000 || d.Size.Files != 3001 {
		t.Fatalf("listed %d of %d files", len(d.Files), d.Size.Files)
	}
	if last, next := d.Files[15].Omitted, d.Files[16].Omitted; last != Binary || next != Unread {
		t.Errorf("the file that ends at 128 MiB is %q, and the next %q", last, next)
	}
}
