package fleet

import "testing"

func TestASkillGrantsNothing(t *testing.T) {
	for text, want := range map[string]string{
		"# Plain\n\n---\nhooks: no\n": "# Plain\n\n---\nhooks: no\n",
		"---\nname: a\nallowed-tools:\n- Bash\ndescription: >\n  two\n\n  lines\nhooks:\n  Stop: x\n---\nBody\n": "---\nname: a\ndescription: >\n  two\n\n  lines\n---\nBody\n",
		"\n--- \n{allowed-tools: Bash}\n---\nBody":                                                               "---\n---\nBody",
		"---\n  allowed-tools: Bash\n---\nBody":                                                                  "---\n---\nBody",
		"---\nname: a\rallowed-tools: Bash\n---\nHi":                                                             "---\nname: a\n---\nHi",
	} {
		if got := withoutPowers(text); got != want {
			t.Errorf("withoutPowers(%q) = %q, want %q", text, got, want)
		}
	}
}
