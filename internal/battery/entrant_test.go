package battery

import (
	"os"
	"testing"

	"ocx/internal/protocol"
)

func TestAShippedSessionMakesASoundTrial(t *testing.T) {
	for _, name := range []string{"claude", "codex", "pi"} {
		page, err := os.ReadFile("../../patterns/" + name + ".md")
		if err != nil {
			t.Fatal(err)
		}
		e, err := NewEntrant(protocol.Run{Pattern: &protocol.PatternRef{Name: "run/" + name}}, string(page), protocol.Environment{}, nil)
		if err == nil {
			err = e.Run.Check()
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
