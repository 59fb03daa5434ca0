package checkout

import (
	"strings"
	"testing"

	"ocx/internal/fuzztest"
	"ocx/internal/textfile"
)

// FuzzTests checks that each test of a list that is taken can be told from the others, run, and timed out.
func FuzzTests(f *testing.F) {
	f.Add(`{"tests": [{"name": "unit", "command": ["make", "test"], "timeout": "10m"}, {"name": "b", "command": ["b"], "timeout": null}]}`)
	f.Fuzz(fuzztest.Varied(func(t *testing.T, text string) {
		tests, _ := parseTests(text)
		names := map[string]bool{"": true}
		for _, test := range tests {
			if names[test.Name] || len(test.Command) == 0 || test.Timeout <= 0 {
				t.Errorf("%+v was taken", test)
			}
			names[test.Name] = true
		}
	}))
}

// FuzzReplace checks that an edit of a file from Windows is the same edit, and keeps its mark and endings.
func FuzzReplace(f *testing.F) {
	f.Add("one\ntwo\nthree\n", "\ntwo\n", "\n2\n2\n")
	f.Add("one\n", "", "two")
	f.Add("one\ntwo\n", "one\ntoo", "")
	f.Fuzz(fuzztest.Varied(func(t *testing.T, text, old, replacement string) {
		if strings.ContainsAny(text+old+replacement, "\r\ufeff") || textfile.Check(text) != nil || !strings.Contains(text, "\n") {
			return
		}
		saved := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
		plain, _, plainErr := Replace("f", text, old, replacement)
		got, _, err := Replace("f", saved(text), old, replacement)
		if (err == nil) != (plainErr == nil) || err == nil && got != saved(plain) {
			t.Errorf("got %q, %v; and of the plain file %q, %v", got, err, plain, plainErr)
		}
	}))
}
