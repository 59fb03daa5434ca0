package runstate

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestTextKeepsCharactersWhole(t *testing.T) {
	log := Log(filepath.Join(t.TempDir(), "stdout."))
	w := log.Writer()
	defer w.Close()
	// The first segment is dropped, and characters lie across the ends of the others.
	all := strings.Repeat("€", segmentSize-100)
	if _, err := w.Write([]byte(all)); err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for seen := int64(0); seen < log.End(); {
		var text string
		text, seen = log.Text(seen, seen, 50_000)
		got.WriteString(text)
		if strings.ToValidUTF8(text, "") != text || text == "" {
			t.Fatalf("the piece up to %d is empty, or cuts a character", seen)
		}
	}
	const skipped = segmentSize + 2
	if got.String() != LeftOut(skipped)+all[skipped:] {
		t.Errorf("read %d bytes: %.60q", got.Len(), got.String())
	}
}
