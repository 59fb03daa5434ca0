package suggest

import "testing"

func TestHint(t *testing.T) {
	known := []string{"network", "command", "cwd", "cpu"}
	for word, want := range map[string]string{
		"newtork": `did you mean "network"?`,
		"Command": `did you mean "command"?`,
		"cmd":     `did you mean "cwd"?`,
		"cwu":     `did you mean "cpu"?`, // a tie, which the order of a map's keys must not decide
		"banana":  "known: command, cpu, cwd, network",
	} {
		if got := Hint(word, known); got != want {
			t.Errorf("Hint(%q) = %q, want %q", word, got, want)
		}
	}
}
