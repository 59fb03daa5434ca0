package e2e

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

func TestALocalModelDoesATask(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t)
	model.On("Greet", appendStep("greeting", "hello\n"), saveStep("Greet"), modeltest.Step{Say: "It greets now."})
	p := withOllama(t, model.URL+"/elsewhere")
	p.Stops(tool.Invalid, "services.ollama", "environment", "--ollama", "gpu-box")
	p.Do("environment", "--ollama", model.URL)
	run := sendLocal(p, "Greet the world", "tiny", "system=--Be brief.")
	user := "run-" + run[:8]

	ocxtest.Contains(t, p.Output(run), `{"step":1,"reply":{"calls":[{"name":"ocx_edit"`, `{"step":2,"answer":{"ok":true,"tool":"save"`)
	if post := p.Said(run, "It greets now."); post.Sender != user {
		t.Errorf("the last words came from %s", post.Sender)
	}
	if got := p.Query(`SELECT value FROM tagxref JOIN tag USING (tagid) WHERE tagname = 'branch' AND value != 'trunk'`); !cmp.Equal(got, []string{user}) {
		t.Errorf("the work is on %q", got)
	}
	ended, _ := p.Ended(run)
	if diff := cmp.Diff([]protocol.Usage{{Model: "tiny", Calls: 3, Input: 3 * modeltest.InputTokens, Output: 3 * modeltest.OutputTokens, Priced: 3}}, ended.Usage); diff != "" {
		t.Errorf("usage (-want +got):\n%s", diff)
	}
	first := model.Requests()[0]
	if got := first.Said("system"); got != "--Be brief." {
		t.Errorf("the instructions were %q", got)
	}
	// A run may not put unversioned files.
	if got := strings.ReplaceAll(strings.Join(first.Tools(), " "), "ocx_", ""); got != "context find read edit test save wiki_read wiki_edit unversioned_list unversioned_get" {
		t.Errorf("the model was offered %s", got)
	}

	model.On("Fail", modeltest.Step{Status: 404, Say: "model 'absent' not found"})
	if ended, out := p.Ended(sendLocal(p, "Fail", "absent")); ended.Succeeded() || !strings.Contains(out.Stderr, "ollama pull absent") {
		t.Errorf("with no such model, the run %s: %s", ended.Summary(), out.Stderr)
	}
}
