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

func TestClassesAreGits(t *testing.T) {
	for _, c := range []struct{ pattern, covered, spared string }{
		{"[Dd]ebug", "Debug", "bug"},
		{"log[[:digit:]]", "log1", "logs"},
		{"[![:alpha:]_]*", "1st", "_a"},
		{"[]a]", "]", "b"},
		{"[!]a]", "b", "]"},
		{"[!a-]", "b", "-"},
		{"x[!a]y", "xby", "x/y"},
		{`[a\]b]`, "]", "c"},
	} {
		if rules := Git(".", c.pattern); !rules.Cover(c.covered, false) || rules.Cover(c.spared, false) {
			t.Errorf("%s must cover %s, and not %s", c.pattern, c.covered, c.spared)
		}
	}
}
