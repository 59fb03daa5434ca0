package checkout

import (
	"strings"
	"testing"
)

func TestReplace(t *testing.T) {
	for _, c := range []struct{ name, text, old, replacement, want string }{
		{"plain", "a\nb\nc\n", "b", "x\ny", "a\nx\ny\nc\n"},
		{"CRLF and a mark", "\uFEFFa\r\nb\r\nc\r\n", "a\nb", "x\ny", "\uFEFFx\r\ny\r\nc\r\n"},
		{"old copied with CRLF", "a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"},
		{"mixed endings", "a\nb\r\nc\n", "b", "x\ny", "a\nx\r\ny\r\nc\n"},
		{"from one ending to another", "a\r\nb\r\nc", "\nb\n", "\n", "a\r\nc"},
		{"at the end", "a\r\n", "", "b\n", "a\r\nb\r\n"},
		{"a new file", "", "", "a\r\n", "a\r\n"},
		{"all of it", "a\n", "a\n", "", ""},
	} {
		if got, _, err := Replace("f", c.text, c.old, c.replacement); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestReplaceSaysWhyNot(t *testing.T) {
	const code = "package p\n\nfunc add(a, b int) int {\n\treturn a + b\n}\n\nfunc sub(a, b int) int {\n\treturn a - b\n}\n"
	for _, c := range []struct{ text, old, want string }{
		{code, "func sub(a, b int) int {\n    return a - b", "lines 7 to 8:\nfunc sub(a, b int) int {\n\treturn a - b\n"},
		{code, "-\treturn a + b;", "lines 4 to 4:\n\treturn a + b\n"},
		{code, "zzzzzz", "nor anything like it"},
		{code, "   ", "nor anything like it"},
		{code, "return", "more than once, first at lines 4 and 8"},
		{"aaa", "aa", "more than once"},
	} {
		if _, _, err := Replace("f", c.text, c.old, "x"); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("replacing %q: %v; want %q", c.old, err, c.want)
		}
	}
}

func TestReplaceShowsTheChangedLines(t *testing.T) {
	_, got, err := Replace("f", "1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n7\r\n8\r\n9\r\n", "5\n", "x\ny\n")
	if want := "2\n3\n4\nx\ny\n6\n7\n8\n"; err != nil || got.Text != want || got.From != 2 || got.To != 9 || got.Lines != 10 {
		t.Errorf("got %+v, %v", got, err)
	}
}
