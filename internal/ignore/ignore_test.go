package ignore

import (
	"strings"
	"testing"
)

func TestFossilGlobs(t *testing.T) {
	globs := Fossil("*.o, 'two words'\r\n# a.txt\r\nbuild/*,\"x,y\" [a-c]?")
	for name, want := range map[string]bool{
		"a.o": true, "deep/a.o": true, "two words": true, "two": false, "a.txt": false,
		"build/a/b": true, "sub/build/a": false, "x,y": true, "bz": true, "dz": false,
	} {
		if got := globs.Cover(name, false); got != want {
			t.Errorf("%q is covered: %v", name, got)
		}
	}
}

func TestNoRuleTakesLong(t *testing.T) {
	if Git(".", strings.Repeat("**/a*", 40)+"b").Cover(strings.Repeat("aaaa/", 200)+"c", false) {
		t.Error("a name that ends in c matches a rule that ends in b")
	}
}
