//go:build agents

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
)

// One conversation goes on from a process for each post to a terminal, and is interrupted and compacted on both.
// Then it is imported, for another bot.
func TestAgentBotIsInterruptedAndCompacted(t *testing.T) {
	for _, h := range turnHarnesses {
		t.Run(h.name, func(t *testing.T) {
			f := upAgentFleet(t)
			defer f.a.explain()
			f.change("bot", "create", "api", "--harness", h.name)
			f.change("permission", "approval", "api", "dangerously-skip")
			f.change("session", "add", "api", "main", "--prompt", "Work.")
			f.interruptAndCompact("turns")

			f.turn("api/main", "cue-before")
			f.change("session", "change", "api", "main", "--terminal", "on")
			f.change("restart", "api")
			f.a.run, f.a.name = f.until("api/main", "idle").Run, h.name+"-terminal"
			ocxtest.Contains(t, f.interruptAndCompact("terminal").Body, "cue-before")

			f.a.name = h.name
			f.exportConversation()
			says(t, f.Project, "fleet import kit", "heir/talk.main.0")
			f.Do("fleet", "up")
			ocxtest.Contains(t, f.turn("heir/main", "cue-heir").Body, "cue-after-terminal")
		})
	}
}

// exportConversation writes a kit whose bot heir is in api's conversation, as if that were held in another folder.
func (f agentFleet) exportConversation() {
	f.t.Helper()
	home := map[string]string{"claude": ".claude/projects/-elsewhere", "codex": ".codex/sessions/2026/01/02", "pi": ".pi/agent/sessions/--elsewhere--"}
	found, err := exec.Command("find", f.Root, "-path", "*/talk.main.0/*", "-name", "*.jsonl").Output()
	ocxtest.Must(f.t, err)
	file := strings.TrimSpace(string(found))
	text, err := os.ReadFile(file)
	ocxtest.Must(f.t, err)
	f.Write(home[f.a.name]+"/"+filepath.Base(file), strings.ReplaceAll(string(text), "/workspace/tree", "/elsewhere"))
	id := strings.TrimSuffix(file, ".jsonl")
	f.Write("kit/bots/heir/sessions.yaml", "sessions: {main: {session: "+id[len(id)-36:]+"}}")
	f.Write("kit/bots/heir/bot.yaml", "harness: "+f.a.name+"\nsessions: [main]")
}

// interruptAndCompact returns the request of the turn that was interrupted.
func (f agentFleet) interruptAndCompact(form string) modeltest.Request {
	f.t.Helper()
	stuck, urgent, after := "cue-stuck-"+form, "cue-urgent-"+form, "cue-after-"+form
	f.a.model.On(stuck, modeltest.Step{Say: "Never.", After: make(chan struct{})})
	f.a.run = f.mail("api", stuck)
	cut := f.a.asked(stuck)
	f.a.script(urgent)
	f.Do("message", "send", "api", urgent, "--interrupt")
	ocxtest.Contains(f.t, f.answered("api/main", urgent).Body, stuck)

	// There must be enough to compact: Pi keeps the last 20,000 tokens as they are.
	f.a.model.On("cue-long", modeltest.Step{Say: strings.Repeat("Many words are said here. ", 3500)})
	f.mail("api", "cue-long")
	text, _ := f.Text("session", "compact", "api", "main")
	ocxtest.Contains(f.t, text, "is compacted")
	lacks(f.t, f.turn("api/main", after).Said(modeltest.Assistant), "Answer to "+urgent)
	return cut
}

func TestAgentBotAsksAtItsTerminal(t *testing.T) {
	for _, h := range turnHarnesses[:2] {
		t.Run(h.name, func(t *testing.T) {
			f := upAgentFleet(t)
			defer f.a.explain()
			f.change("bot", "create", "api", "--harness", h.name)
			f.change("permission", "approval", "api", "ask")
			terminal := map[string]string{"claude": "on", "codex": "off"}[h.name] // Codex needs one, and gets it unasked.
			f.a.run, f.a.name = f.change("session", "add", "api", "main", "--prompt", "Work.", "--terminal", terminal).Moves[0].Run, h.name+"-terminal"
			for i, answer := range []string{"Yes", "No"} {
				f.a.model.On("cue-"+answer, modeltest.Step{Shell: "mkdir made-" + answer + " && rm -rf nothing"})
				f.mail("api", "cue-"+answer)
				question := nthQuestion(t, f.Project, f.a.run, i+1)
				ocxtest.Contains(t, question.Words, "mkdir made-"+answer)
				f.Do("session", "answer", "api", "main", answer)
				ocxtest.Contains(t, f.closing(question.Hash), "has the answer "+answer)
			}
			f.until("api/main", "idle")
			made, err := exec.Command("find", f.Root, "-name", "made-*", "-printf", "%f").Output()
			if string(made) != "made-Yes" {
				t.Errorf("it made %q: %v", made, err)
			}
		})
	}
}
