//go:build long

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

func TestALocalSessionCarriesOn(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t)
	model.On("Begin", appendStep("notes", "a note"), modeltest.Step{Say: "Begun."})
	model.On("Again", modeltest.Step{Status: http.StatusNotFound, Say: "model 'tiny' not found"})
	p := withOllama(t, model.URL)
	run := sendLocal(p, "Begin", "tiny", "session=on", "api=openai")
	p.Said(run, "Begun.")

	p.Do("post", run, "Again")
	p.Said(run, "could not answer")
	// The post comes again with the next. Last words that look like a message stay words.
	model.On("Again", modeltest.Step{Say: p.RunText(p.Shell("echo from-the-model"))})
	p.Do("post", run, "Last")
	p.Said(run, "from-the-model")

	requests := model.Requests()
	shown := requests[len(requests)-1]
	if got, want := shown.Said(modeltest.User), "Begin\nadmin writes:\nAgain\n\nadmin writes:\nLast"; got != strings.ReplaceAll(want, "admin", p.Admin) {
		t.Errorf("the model was asked %q", got)
	}
	ocxtest.Contains(t, shown.Said(modeltest.Result), "a note")
	ocxtest.Contains(t, shown.Said(modeltest.Assistant), "Begun.")
}

func TestALocalRunReachesOnlyItsModel(t *testing.T) {
	t.Parallel()
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "a package") }))
	defer host.Close()
	model := modeltest.Start(t)
	script := fmt.Sprintf(`curl -sS --noproxy none --proxy $OCX_SERVER %s; curl -sS -d {} $OCX_SERVER/service/ollama/api/pull`, host.URL)
	model.On("Fetch", appendStep("ocx-tests.json", testsThatRun(script)), modeltest.Step{Tool: "test"})
	p := withOllama(t, model.URL, host.Listener.Addr().String())

	for network, reaches := range map[string]bool{"none": false, "project": true} {
		p.Output(sendLocal(p, "Fetch", "tiny", "network="+network))
		requests := model.Requests()
		tested := requests[len(requests)-1].Results()[1]
		if strings.Contains(tested, "a package") != reaches || !strings.Contains(tested, "may call only /api/chat") {
			t.Errorf("with network=%s, the test said %s", network, tested)
		}
	}

	dana := p.AddUser("dana", "goij4")
	p.Do("sender", "dana")
	send := []string{"create", "Hello", "--pattern", "run/ollama", "--with", "model=tiny", dana}
	p.Output(p.Do(send...))
	refusedWith(t, p, p.Do(append(send, "--set", "process.services.ollama.url="+host.URL)...), "r-senders.json")
}

func TestALocalRunSaysWhyItFailed(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t)
	model.On("Cut", modeltest.Step{Say: "I was", Cut: true})
	down := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer down.Close()
	p := withOllama(t, model.URL)
	send := func(objective, url string, args ...string) string {
		return p.Do(append([]string{"create", objective, "--pattern", "run/ollama", "--with", "model=tiny", "--set", "process.services.ollama.url=" + url}, args...)...)
	}
	patient := send("Go", down.URL)
	ocxtest.Contains(t, p.Said(patient, "It tries again at").Words, "cannot connect")
	p.Do("stop", patient)
	for want, run := range map[string]string{
		"reply broke off":                 send("Cut", model.URL, "--set", "process.retry=false"),
		"cannot reach the model's server": send("Go", down.URL, "--set", "process.retry=false"),
	} {
		if ended, out := p.Ended(run); ended.Succeeded() || !strings.Contains(out.Stderr, want) {
			t.Errorf("want %q, but the run %s: %s", want, ended.Summary(), out.Stderr)
		}
	}
}

func TestHandingASubtaskToALocalModel(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t)
	model.On("Greet", appendStep("greeting", "hello\n"), saveStep("Greet"), modeltest.Step{Say: "It greets now."})
	p := withOllama(t, model.URL)
	const create = "ocx --json create Greet --pattern run/ollama --with model=tiny --to $OCX_RUN"

	parent := p.Send(p.Checkout(`set -e
		child=$(`+create+` | grep -o '"run":"[^"]*' | head -n 1 | cut -d'"' -f4)
		while read -r line; do case $line in *"Run $child ended"*) break ;; esac; done
		fossil pull; fossil merge run-$(printf %.8s $child); cat greeting`, "process.session=true", "process.ends=true"))
	ocxtest.Contains(t, p.Output(parent), "hello")
	p.Said(parent, "It greets now.")

	ocxtest.Contains(t, p.Output(p.Send(p.SignedIn(create+" --with steps=2 --wait || true"))), "all of its 2 steps")

	before := len(model.Requests())
	parent = p.Send(p.SignedIn(create+"; sleep 600", fmt.Sprint("limits.tokens=", modeltest.InputTokens)))
	if ended, _ := p.Ended(parent); ended.Outcome != protocol.AtLimit || len(model.Requests()) != before+1 {
		t.Errorf("after %d calls the parent %s", len(model.Requests())-before, ended.Summary())
	}
}
