package merge

import (
	"bytes"
	"testing"

	"ocx/internal/fuzztest"
)

// FuzzMergeText checks that a side which changed nothing loses nothing of the other's, and that neither side is favoured.
func FuzzMergeText(f *testing.F) {
	f.Add([]byte("a\nb\nc\nd"), []byte("A\nb\nc\nd"), []byte("a\nb\nc\r\nd\n"))
	f.Add([]byte(""), []byte("a\n"), []byte("b\n"))
	f.Fuzz(fuzztest.Varied(func(t *testing.T, base, ours, theirs []byte) {
		for _, other := range [][]byte{base, ours} {
			if got, ok := mergeText(base, ours, other); !ok || !bytes.Equal(got, ours) {
				t.Fatalf("merged with %q, ours became %q", other, got)
			}
		}
		got, ok := mergeText(base, ours, theirs)
		if swapped, okSwapped := mergeText(base, theirs, ours); ok != okSwapped || !bytes.Equal(got, swapped) {
			t.Errorf("one way %q, and the other %q", got, swapped)
		}
	}))
}
