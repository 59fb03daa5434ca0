package ignore

import (
	"strings"
	"testing"

	"ocx/internal/fuzztest"
)

// FuzzGit checks that a folder's rules cover nothing outside it, and mean the same as Windows saves them.
func FuzzGit(f *testing.F) {
	f.Add("*.o\n!keep.o\n/build/\n**/a/**\n[!a-c]?\\ \n", "x/a/keep.o")
	f.Add("[]a]\n[[:alpha:]]*\n[a\\]b]\n", "]")
	f.Add("[a]|.*|[b]\n[\\Q]", "b")
	f.Fuzz(fuzztest.Varied(func(t *testing.T, text, name string) {
		rules := Git("sub", text)
		if rules.Cover("other/"+name, true) {
			t.Error("it covers a file of another folder")
		}
		saved := Git("sub", "\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n"))
		if !strings.HasPrefix(text, "\uFEFF") && saved.Cover("sub/"+name, true) != rules.Cover("sub/"+name, true) {
			t.Error("with a mark and CRLF it means something else")
		}
	}))
}

// FuzzFossil checks that a further pattern takes no cover away, and that a name with no wildcard covers itself alone.
func FuzzFossil(f *testing.F) {
	f.Add("*.o, \"a b\"\n# c\n[^a]?", "a+b(c).$")
	f.Fuzz(fuzztest.Varied(func(t *testing.T, text, name string) {
		if Fossil(text).Cover(name, false) && !Fossil("other\n"+strings.TrimPrefix(text, "\uFEFF")).Cover(name, false) {
			t.Error("a pattern before it takes its cover away")
		}
		if name == "" || name != strings.ToValidUTF8(name, "") || strings.ContainsAny(name, "*?[\"") {
			return
		}
		if own := Fossil(`"` + name + `"`); !own.Cover(name, false) || own.Cover(name+"x", false) {
			t.Error("a plain name does not stand for itself")
		}
	}))
}
