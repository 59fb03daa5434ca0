package protocol

import (
	"strings"
	"testing"
)

func TestOnlyAnExitIsAVerdict(t *testing.T) {
	for status, want := range map[int]string{0: Pass, 1: Fail, 127: Fail, CouldNotTest: ""} {
		if got := (Ended{Outcome: Exited, Exit: &status}).Verdict(); got != want {
			t.Errorf("exit %d gives %q, want %q", status, got, want)
		}
	}
	for _, outcome := range []Outcome{Signaled, Stopped, Suspended, AtLimit, Failed, Refused, Lost} {
		if got := (Ended{Outcome: outcome, Exit: new(1)}).Verdict(); got != "" {
			t.Errorf("%s gives %q, want no verdict", outcome, got)
		}
	}
}

func TestAnAuditReadsBack(t *testing.T) {
	word, note, against := ReadVerdict(AuditValue(Fail, ": two\r\nAgainst: lines\n", "the\r\nobjective"))
	if word != Fail || note != ": two\nAgainst: lines" || against != "the objective" {
		t.Errorf("read back %q, %q, %q", word, note, against)
	}
}

func TestReviewKeysAreChecked(t *testing.T) {
	for want, layers := range map[string]Layers{
		`add "session": true`:   {Process: Process{Checkins: []string{"*"}}},
		"is no glob":            {Process: Process{Checkins: []string{"["}, Session: true}},
		"session or restart":    {Process: Process{Verdict: true, Restart: true}},
		"give one with --of":    {Process: Process{Verdict: true}},
		"from the project's":    {Workspace: []Step{{Step: StepFiles, Into: "tree", FromTrunk: []string{"../x"}}}},
		`takes no "from_trunk"`: {Workspace: []Step{{Step: StepClone, Into: "clone", FromTrunk: []string{"x"}}}},
	} {
		layers.Process.Command = []string{"true"}
		if err := (Run{Layers: layers}).Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
