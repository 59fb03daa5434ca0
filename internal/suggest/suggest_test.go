package suggest

import "testing"

func TestHint(t *testing.T) {
	known := []string{"network", "command", "cwd"}
	for word, want := range map[string]string{
		"newtork": `did you mean "network"?`,
		"Command": `did you mean "command"?`,
		"cmd":     `did you mean "cwd"?`,
		"banana":  "known: command, cwd, network",
	} {
		if got := Hint(word, known); got != want {
			t.Errorf("Hint(%q) = %q, want %q", word, got, want)
		}
	}
}
