package fleet

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"ocx/internal/fuzztest"
	"ocx/internal/protocol"
)

// FuzzBot checks that a page which is taken means the same once the server has written it again.
func FuzzBot(f *testing.F) {
	f.Add("```json\n" + `{"version": 1, "charter": "a\n` + "```" + `", "sessions": {"main": {"prompt": "b", "schedule": {"cron": "@daily"}}}, "temp_roles": {"r": {"wall": "2h"}}}` + "\n```")
	f.Fuzz(fuzztest.Varied(func(t *testing.T, page string) {
		b, err := Parse("api", page)
		if err != nil || len(b.page()) > protocol.MaxPattern {
			return
		}
		if again, err := Parse("api", b.page()); err != nil || again.page() != b.page() {
			t.Errorf("%s came back as %s: %v", b.page(), again.page(), err)
		}
	}))
}

// FuzzFrontMatter checks that a reader of YAML finds no key in a skill but its name and description.
func FuzzFrontMatter(f *testing.F) {
	f.Add("---\nname: a\ndescription: >\n  b\nallowed-tools: Bash\nhooks:\n  a: b\n---\nText\n")
	f.Add("\ufeff---\r\nname: a\rhooks: b\r\n---\r\n")
	f.Add("---\n{name: a, hooks: b}\n---\n")
	f.Add("---\ndescription: a --- b\nhooks: c\n---\n")
	f.Add("---\nname: a\u2028hooks: b\u0085model: c\n---\n")
	f.Add("---\nname:x: a\n---\n")
	f.Fuzz(fuzztest.Varied(func(t *testing.T, text string) {
		rest, has := strings.CutPrefix(withoutPowers(text), "---\n")
		front, _, _ := strings.Cut("\n"+rest, "\n---")
		var keys map[string]any
		if !has || yaml.Unmarshal([]byte(front), &keys) != nil {
			return
		}
		for key := range keys {
			if !strings.HasPrefix(key, "name") && !strings.HasPrefix(key, "description") {
				t.Errorf("the key %q is left in %q", key, front)
			}
		}
	}))
}
