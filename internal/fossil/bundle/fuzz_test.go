package bundle

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fossil/artifact"
	"ocx/internal/fuzztest"
)

// FuzzRead writes over part of a sound bundle, and checks that what is still read stays within the limit.
func FuzzRead(f *testing.F) {
	const limit = 100
	var items []Item
	for _, text := range []string{"one", "two\x00\xff"} {
		items = append(items, Item{Hash: artifact.Hash([]byte(text)), Data: []byte(text)})
	}
	sound, err := Write(f.Context(), "code", items)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(uint16(0), []byte{})
	f.Add(uint16(len(sound)-30), []byte{0x7f, 0xff})
	f.Add(uint16(103), []byte{0xff})
	f.Add(uint16(436), bytes.Repeat([]byte{0xff}, 10)) // a schema row of a size that cannot be allocated
	f.Fuzz(fuzztest.Varied(func(t *testing.T, at uint16, damage []byte) {
		file := append([]byte{}, sound...)
		copy(file[int(at)%len(file):], damage)
		project, got, err := Read(t.Context(), file, limit)
		if len(damage) == 0 && (err != nil || project != "code" || !cmp.Equal(items, got)) {
			t.Fatalf("the sound bundle is of %q and holds %q: %v", project, got, err)
		}
		size := 0
		for _, item := range got {
			if size += len(item.Data); err == nil && (size > limit || !artifact.IsHash(item.Hash)) {
				t.Errorf("%q was read, with %d bytes so far", item.Hash, size)
			}
		}
	}))
}
