//go:build agents

package e2e

import (
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
)

func TestAgentFetchesAPageOfAnAllowedHost(t *testing.T) {
	site := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "The word is quince.") }))
	defer site.Close()
	certificate, err := json.Marshal(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw})))
	ocxtest.Must(t, err)
	forHarnesses(t, []harness{claudeCode}, func(t *testing.T, a *agentProject) {
		a.script("fetch-it",
			modeltest.Step{Builtin: true, Tool: "WebFetch", Input: map[string]any{"url": site.URL, "prompt": "What is the word?"}},
			modeltest.Step{Builtin: true, Tool: "WebSearch", Input: map[string]any{"query": "quince"}})
		a.send("Now fetch-it.", "--set", `sandbox.network={"allow":["`+site.Listener.Addr().String()+`"]}`,
			"--set", "process.env.CERTIFICATE="+string(certificate), "--set", "process.env.NODE_EXTRA_CA_CERTS=$$workspace$$/site.pem",
			"--set", `workspace.5.command=["/bin/sh","-c","printf %s \"$CERTIFICATE\" >$$workspace$$/site.pem"]`)
		results := a.answered("fetch-it").Results()
		if !slices.ContainsFunc(a.model.Requests(), func(r modeltest.Request) bool { return strings.Contains(r.Body, "The word is quince.") }) {
			t.Errorf("the model was never shown the page; the fetch gave %q", results[0])
		}
		ocxtest.Contains(t, results[1], "ocx environment --allow HOST")
	})
}

func TestAgentIsOfferedNoSearchBeyondTheAllowList(t *testing.T) {
	forHarnesses(t, []harness{{"codex", "codex", "openai"}}, func(t *testing.T, a *agentProject) {
		a.script("search-it")
		a.send("Now search-it.", "--with", "model=gpt-5.5", "--set", `sandbox.network={"allow":["docs.test"]}`)
		ocxtest.Contains(t, a.answered("search-it").Body, `{"external_web_access":false,"filters":{"allowed_domains":["docs.test"]}`)
	})
}
