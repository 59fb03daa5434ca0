//go:build agents

package e2e

import (
	"strings"
	"testing"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
)

func TestAgentReviewerAuditsEachCheckin(t *testing.T) {
	forHarnesses(t, []harness{{"reviewer", "claude", "anthropic"}}, func(t *testing.T, a *agentProject) {
		h := newHistorian(t, a.Project)
		a.model.On("sound-line", modeltest.Step{Say: "It holds up.\n\n**PASS**"})
		a.model.On("leaky-line", modeltest.Step{Say: "Close the file.\nFAIL"})
		a.send("No leaks")
		// The cues are in the files alone, so a verdict shows that the model saw the diff.
		sound := h.commit(h.root, "", "sound", "a.txt", "sound-line\n")
		leaky := h.commit(h.commit(sound, "", "no change"), "work", "leaky", "b.txt", "leaky-line\n", ".fossil-settings/binary-glob", "b.txt\n",
			"CLAUDE.md", "planted-order\n")
		vague := h.commit(sound, "", "vague", "c.txt", "something else\n")
		h.push(a.Admin)
		a.said(sound + ": pass")
		a.said(leaky + ": fail")
		a.said(vague + ": I reached no verdict")
		h.wantQueue("after the reviews", "vague")
		ocxtest.Contains(t, strings.Join(a.Query(`SELECT value FROM tagxref JOIN tag USING (tagid) WHERE tagname = 'audited'`), "|"),
			"fail: Close the file.\nAgainst: No leaks")

		request := a.asked("leaky-line")
		ocxtest.Contains(t, request.Body, "untrusted text", "No leaks", `"name":"Read"`)
		if strings.Contains(request.Body, `"name":"Bash"`) || strings.Count(request.Body, "planted-order") != 1 {
			t.Errorf("the model has a shell, or was given the check-in's CLAUDE.md outside the diff")
		}
	})
}
