package protocol

import (
	"strings"
	"testing"

	"ocx/patterns"
)

func TestTheShippedPatternUsesTheProjectsOllama(t *testing.T) {
	pages, err := patterns.Shipped()
	if err != nil {
		t.Fatal(err)
	}
	pattern, err := ParsePattern(pages["run/ollama"])
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range []Environment{{}, {Services: map[string]string{OllamaService: "http://gpu-box:1"}}} {
		if got := pattern.Merge(e).Process.Services[OllamaService].URL; got != e.Ollama() {
			t.Errorf("runs reach %s, but the project's Ollama is at %s", got, e.Ollama())
		}
	}
}

func TestAServicesPathsAreWrittenInFull(t *testing.T) {
	for _, path := range []string{"api/chat", "/api/*/chat", "/api/chat?a"} {
		err := Service{URL: "http://box", Paths: []string{path}}.check("model", Run{}.Values())
		if err == nil || !strings.Contains(err.Error(), "in full") {
			t.Errorf("with %q: %v", path, err)
		}
	}
}
