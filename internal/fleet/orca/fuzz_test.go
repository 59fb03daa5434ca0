package orca

import (
	"strings"
	"testing"
	"testing/fstest"

	"ocx/internal/fuzztest"
)

// FuzzBotFile checks that a bot.yaml is either read, or refused in words that name the file.
func FuzzBotFile(f *testing.F) {
	f.Add("name: api\nrules: one\nsessions:\n  - main\n  - name: b\n    context: 200k\ntemp_roles: {r: {cap: 2}}\nother: 1\n")
	f.Add("sessions: &a [*a]\n")
	f.Add("\ufeffsessions:\r\n  main:\r\n    context: 1e99\r\n")
	f.Fuzz(fuzztest.Varied(func(t *testing.T, text string) {
		r := &reader{files: fstest.MapFS{"bot.yaml": {Data: []byte(text)}}}
		var file botFile
		if !r.decode("bot.yaml", &file) {
			if len(r.faults) != 1 || !strings.Contains(r.faults[0].Error(), "bot.yaml") {
				t.Errorf("it is refused with %v", r.faults)
			}
			return
		}
		for name, s := range file.Sessions {
			if s.Context < 0 || s.Context > 1e9 {
				t.Errorf("%s has a context of %d", name, s.Context)
			}
		}
	}))
}
