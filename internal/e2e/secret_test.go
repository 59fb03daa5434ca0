package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

const canary = "canary-5f1e9a77c3d2"

func setSecret(t *testing.T, p *ocxtest.Project, name, value string) {
	t.Helper()
	if a := p.TryWith(value, "secret", name); !a.OK {
		t.Fatal(a.Stopped)
	}
}

func TestSecretsStayOffTheRecord(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	layers := p.Checkout(`echo "length=${#KEY} $KEY"; printf %s "$KEY" | base64 >&2
		ocx post $OCX_RUN "It is $KEY."
		echo "$KEY" > leak; fossil add leak; fossil commit -m leak; true`,
		"process.env.KEY=$$secret:key$$", `process.unversioned_files=[{"at":"leak","as":"leak"}]`)
	p.Stops(tool.NotFound, "ocx secret key < FILE", "create", "x", "--pattern", p.Pattern(layers))
	p.Stops(tool.Refused, "", "secret", "key", "--remove", p.AddUser("dana", "goi4R"))
	if a := p.TryWith("abc\n", "secret", "key"); a.Kind != tool.Invalid {
		t.Errorf("a tiny secret: %+v", a)
	}
	setSecret(t, p, "key", "\ufeff"+canary+"\r\n")

	run := p.Send(layers)
	e, out := p.Ended(run)
	ocxtest.Contains(t, out.Stdout, fmt.Sprint("length=", len(canary)), "holds one of the run's secrets")
	ocxtest.Contains(t, e.Why, "cannot be shared", "secrets")
	p.Said(run, "It is ")
	for _, hash := range p.Query(`SELECT uuid FROM blob WHERE size > 0`) {
		content, err := p.Repo.Content(t.Context(), hash)
		if ocxtest.Must(t, err); strings.Contains(string(content), canary) || strings.Contains(string(content), "Y2FuYXJ5LTVm") {
			t.Errorf("the secret is in:\n%s", content)
		}
	}
	p.Do("secret", "key", "--remove")
	// A planted copy shows that the search works. The status of grep cannot, since files come and go.
	planted := filepath.Join(p.Root, "planted")
	ocxtest.Must(t, os.WriteFile(planted, []byte(canary), 0o600))
	if found, err := exec.Command("grep", "-rla", "--exclude-dir=workspaces", canary, p.Root).Output(); string(found) != planted+"\n" {
		t.Errorf("the secret is in %q, want only the planted copy: %v", found, err)
	}
}

// model takes one key, and charges 1,000 tokens for a call.
func model(t *testing.T) (service string, calls *atomic.Int64) {
	t.Helper()
	calls = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if key := r.Header.Get("X-Api-Key"); key != canary {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":{"message":"bad key %s"}}`, key)
			return
		}
		calls.Add(1)
		fmt.Fprint(w, `{"type":"message","model":"m","usage":{"input_tokens":900,"output_tokens":100,"cache_read_input_tokens":7}}`)
	}))
	t.Cleanup(server.Close)
	return `process.services.model={"url":"` + server.URL + `","headers":{"x-api-key":"$$secret:key$$"},"meter":"anthropic","check":"/v1/models"}`, calls
}

const callModel = `curl -fsS -o /dev/null -d '{}' $$service:model$$/v1/messages`

func TestTokensAreCountedAndLimited(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	service, calls := model(t)
	setSecret(t, p, "key", canary)
	ocxtest.AvoidMidnight()
	run := p.Send(p.Shell(`env | grep canary && exit 9; while :; do `+callModel+`; done`, service, "limits.tokens=2500"))
	e, _ := p.Ended(run)
	if e.Limit != "tokens" || calls.Load() != 3 || len(e.Usage) != 1 || e.Usage[0].Tokens() != 3000 {
		t.Errorf("after %d calls it ended %+v", calls.Load(), e)
	}
	open := p.Send(p.Shell("true", "sandbox.network=true"))
	p.Output(open)
	for by, want := range map[string][]string{
		"run":   {run[:10], "2700 in, 300 out, 21 read from cache", open[:10] + "  0      not metered"},
		"user":  {"admin", "2700 in"},
		"model": {"m ", "2700 in"},
		"day":   {e.Time[:8], "2700 in"},
	} {
		out, _ := p.Text("usage", "--by", by)
		ocxtest.Contains(t, out, want...)
	}

	daily := p.Send(p.SignedIn(callModel, service, "limits.tokens_per_day=1000", "process.session=true", "process.deliveries=start"))
	p.Do("post", daily, "More")
	p.Said(daily, "tokens_per_day")
	if calls.Load() != 4 {
		t.Errorf("a session went past its day's tokens: %d calls in all", calls.Load())
	}
}

func TestAPostOutlivesARefusedKey(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	service, _ := model(t)
	setSecret(t, p, "key", "a-stale-key")
	layers := p.SignedIn(`asked=$(grep -o 'ask-[0-9]' | xargs); `+callModel+` && echo "answered $asked"`,
		service, "process.session=true", "process.deliveries=start", "process.reply=stdout")
	p.SavePattern("run/model", layers)
	p.Stops(tool.Refused, "refused the key", "secret", "key", "--check")

	out, status := p.Text("create", "ask-1", "--pattern", "run/model", "--wait")
	ocxtest.Contains(t, out, "refused the key", "Nothing is lost")
	if status != 1 || strings.Contains(out, "stale") {
		t.Errorf("exit %d:\n%s", status, out)
	}
	run := ocxtest.Call[struct{ Runs []struct{ Run string } }](p, "status").Runs[0].Run
	out, _ = p.Text("post", run, "ask-2", "--wait")
	ocxtest.Contains(t, out, "refused the key")
	setSecret(t, p, "key", canary)
	p.Do("secret", "key", "--check")
	p.Said(run, "answered ask-1 ask-2")
	p.Do("post", run, "ask-3")
	p.Said(run, "answered ask-3")

	// One long process is not cut short, so its node speaks up by itself.
	setSecret(t, p, "key", "a-stale-key")
	p.Said(p.Send(p.SignedIn(callModel+"; cat", service, "process.session=true")), "cannot go on for now")
}

func TestAPostOutlivesABrokenStream(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	var broke atomic.Bool
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `data: {"type":"message_start","message":{"model":"m","usage":{"input_tokens":9}}}`+"\n\n")
		if w.(http.Flusher).Flush(); !broke.Swap(true) {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, `data: {"type":"message_stop"}`+"\n\n")
	}))
	t.Cleanup(provider.Close)
	// After its own call has failed, this agent asks for something on the side, which succeeds.
	run := p.Send(p.SignedIn(`asked=$(grep -o 'ask-[0-9]' | xargs); [ "$asked" ] || exit 0
		curl -fsS -o /dev/null -d '{"tools":[{}]}' $$service:model$$/v1/messages && echo "answered $asked" || { `+callModel+`; exit 1; }`,
		`process.services.model={"url":"`+provider.URL+`","meter":"anthropic"}`,
		"process.session=true", "process.deliveries=start", "process.reply=stdout"))
	p.Do("post", run, "ask-1")
	p.Said(run, "broke off before its end")
	p.Do("post", run, "ask-2")
	p.Said(run, "answered ask-1 ask-2")
}

func TestUsageOutlivesItsRun(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	r, err := record.Open(t.Context(), p.Repo.Path)
	ocxtest.Must(t, err)
	defer r.Close()
	shunned := protocol.Attempt{Run: strings.Repeat("a", 64)}
	ocxtest.Must(t, r.Vault.Spend(t.Context(), shunned, []protocol.Usage{{Model: "m", Calls: 1, Input: 900}}, time.Now()))
	out, _ := p.Text("usage", "--by", "user")
	ocxtest.Contains(t, out, "unknown", "900 in")
}

func TestTheAllowList(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	serve := func() string {
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "reached") }))
		t.Cleanup(s.Close)
		return s.Listener.Addr().String()
	}
	allowed, denied := serve(), "denied.test:8080"
	run := p.Send(p.Shell(fmt.Sprintf(`curl -s --noproxy "" http://%s; curl -s --noproxy "" http://%s`, allowed, denied),
		`sandbox.network={"allow":["`+allowed+`"]}`))
	if out := p.Output(run); strings.Count(out, "reached") != 1 {
		t.Errorf("the run printed:\n%s", out)
	}
	out, _ := p.Text("status", run)
	ocxtest.Contains(t, out, "it was denied "+denied)
}

func TestSharedFiles(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	share := `process.unversioned_files=[{"at":"$$workspace$$/out","as":"out-$$run$$"}]`
	run := p.Send(p.Shell("echo made > out", share, "sandbox.workspace_at=/workspace"))
	if e, _ := p.Ended(run); len(e.Files) != 1 || p.Query(`SELECT hash FROM unversioned WHERE name = ?`, "out-"+run)[0] != e.Files[0].Hash {
		t.Errorf("ended = %+v", e)
	}
	for _, script := range []string{"true", "mkfifo out", "ln -s " + p.Credentials + " out"} {
		if e, _ := p.Ended(p.Send(p.Shell(script, share))); e.Outcome != protocol.Failed || len(e.Files) > 0 {
			t.Errorf("after %q: %+v", script, e)
		}
	}
}
