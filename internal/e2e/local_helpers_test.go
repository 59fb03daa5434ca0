package e2e

import (
	"encoding/json"
	"testing"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

// withOllama returns a project whose Ollama is at url, and whose runs may reach those hosts.
func withOllama(t *testing.T, url string, allow ...string) *ocxtest.Project {
	p := ocxtest.Up(t)
	setOllama(t, p, url, allow...)
	return p
}

func setOllama(t *testing.T, p *ocxtest.Project, url string, allow ...string) {
	page, err := json.Marshal(protocol.Environment{
		Services: map[string]string{protocol.OllamaService: url}, Nodes: []string{p.Node}, Allow: allow,
	})
	ocxtest.Must(t, err)
	pushWikiPage(p, p.Admin, protocol.EnvironmentPage, string(page))
	if got := environmentOf(p).Services[protocol.OllamaService]; got != url {
		t.Fatalf("the project's Ollama is at %q", got)
	}
}

// sendLocal sends a run of run/ollama with these further parameters.
func sendLocal(p *ocxtest.Project, objective, model string, with ...string) string {
	args := []string{"create", objective, "--pattern", "run/ollama", "--with", "model=" + model}
	for _, parameter := range with {
		args = append(args, "--with", parameter)
	}
	return p.Do(args...)
}

func appendStep(path, text string) modeltest.Step {
	return modeltest.Step{Tool: "edit", Input: map[string]any{"path": path, "old": "", "new": text}}
}

func saveStep(title string) modeltest.Step {
	return modeltest.Step{Tool: "save", Input: map[string]any{"title": title, "intent": "asked", "expression": "a file", "demonstrates": "nothing"}}
}
