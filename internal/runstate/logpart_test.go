package runstate

import (
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/protocol"
)

func TestTextKeepsCharactersWhole(t *testing.T) {
	log := Log(filepath.Join(t.TempDir(), "stdout."))
	w := log.Writer()
	defer w.Close()
	// Two segments are dropped, and characters lie across both ends of the gap.
	all := strings.Repeat("€", (2*keptEnd+3*segmentSize)/3-100)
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
	const before, after = keptEnd - 2, keptEnd + 2*segmentSize + 2
	if got.String() != all[:before]+protocol.LeftOut(after-before)+all[after:] {
		t.Errorf("read %d bytes: %.60q", got.Len(), got.String())
	}
}
