//go:build ollama

package e2e

import (
	"strings"
	"testing"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
)

func TestTheOwnAgentWithRealOllama(t *testing.T) {
	const edit = `{"name": "ocx_edit", "arguments": {"path": "made.txt", "old": "", "new": "by the model"}}`
	tagged := func(call string) string { return "<tool_call>" + call + "</tool_call>" }
	ollama := modeltest.StartOllama(t)
	ollama.AddTalker("tagged", tagged(edit), "I made the file.")
	ollama.AddTalker("fenced", "<think>An edit will do.</think>\n```json\n"+edit+"\n```", "I made the file.")
	ollama.AddTalker("lost", tagged(`{"name": "ocx_shell", "arguments": {}}`), "Never said.")
	ollama.AddTalker("broken", tagged(`{"name": "ocx_edit", "arguments": {"path": }}`), "Never said.")
	ollama.AddTalker("reader", tagged(`{"name": "ocx_read", "arguments": {"path": "long.txt"}}`), "I read it.")
	ollama.AddToolless("toolless")
	p := withOllama(t, ollama.URL)

	for _, c := range []struct{ model, api string }{{"tagged", "ollama"}, {"fenced", "ollama"}, {"tagged", "openai"}} {
		t.Run(c.model+" over "+c.api, func(t *testing.T) {
			run := sendLocal(p, "Make the file", c.model, "api="+c.api)
			ocxtest.Contains(t, p.Output(run), `"answer":{"ok":true,"tool":"edit"`, "by the model")
			p.Said(run, "I made the file.")
			if ended, _ := p.Ended(run); len(ended.Usage) != 1 || ended.Usage[0].Calls != 2 || ended.Usage[0].Unmetered != 0 || ended.Usage[0].Input < 1000 {
				t.Errorf("the gate counted %+v", ended.Usage)
			}
		})
	}

	for name, c := range map[string]struct{ objective, model, context, want string }{
		"a missing model":       {"Go", "absent", "32768", "ollama pull absent"},
		"a model with no tools": {"Go", "toolless", "32768", "toolless cannot call tools"},
		"an unknown tool":       {"Go", "lost", "32768", "the reply was empty"},
		"a broken call":         {"Go", "broken", "32768", "of no use"},
		// By the first estimate it fits, so only Ollama's refusal shows that it does not.
		"a task that is too long": {strings.Repeat("Go on. ", 2000), "tagged", "16384", "do not fit in the model's context"},
	} {
		t.Run(name, func(t *testing.T) {
			ended, out := p.Ended(sendLocal(p, c.objective, c.model, "context="+c.context))
			if ended.Succeeded() || !strings.Contains(out.Stderr, c.want) {
				t.Errorf("the run %s, and said:\n%s%s", ended.Summary(), out.Stdout, out.Stderr)
			}
		})
	}

	t.Run("an address that would let Ollama drop the task", func(t *testing.T) {
		cmd := p.Command("--mcp-ollama", ollama.URL+"/v1", "--model", "tagged")
		cmd.Stdin = strings.NewReader("Go")
		out, _ := cmd.CombinedOutput() // It fails, as intended.
		ocxtest.Contains(t, string(out), "take /v1 off its address")
	})

	t.Run("answers are shortened to fit", func(t *testing.T) {
		layers := p.Checkout(`seq -f '%0100g' 200 > long.txt; ocx --mcp-ollama $$service:m$$ --model reader --context 10000`,
			`process.services={"m":{"url":"`+ollama.URL+`","meter":"ollama"}}`)
		ocxtest.Contains(t, p.Output(p.Send(layers)), `"shortened":{"answers":1`, "I read it.")
	})
}
