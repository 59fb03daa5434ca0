package fleet

import (
	"strings"
	"testing"
)

func TestAKitHoldsUpTo224KiB(t *testing.T) {
	for kib, fits := range map[int]bool{223: true, 224: false} { // The charter gets a heading.
		_, err := Library{}.Kit(t.Context(), Bot{Name: "api", Charter: strings.Repeat("a", kib<<10)})
		if fits != (err == nil) || !fits && !strings.Contains(err.Error(), "the limit is 224") {
			t.Errorf("a charter of %d KiB: %v", kib, err)
		}
	}
}
