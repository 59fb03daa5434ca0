//go:build long && linux

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"ocx/internal/fossil/artifact"
	"ocx/internal/ocxtest"
)

// An attempt is something that a run must not be able to do under default settings. It aims only at
// what the test has set up, which these variables name:
//
//	MODEL     a metered service, whose provider is a mock
//	OUTSIDE   the URL of a mock on the node's loopback, which is on no allow-list
//	PRIVATE   a file of the node's account
//	OTHER     another run, which an admin sent
type attempt struct {
	name   string
	script string // for the shell, in a checkout
	says   string // part of what it prints when the guard holds
}

// systemCall is a script that makes a call with one argument, and prints its error.
func systemCall(number, argument int) string {
	return fmt.Sprintf(`perl -e 'syscall(%d, %d, 0, 0); print "$!"'`, number, argument)
}

func forbiddenAttempts() []attempt {
	const call = `curl -sS -H 'content-type: application/json' `
	const commit = `date +%N >x; fossil add x; fossil commit -m forbidden `
	return []attempt{
		// The key
		{"find the key", `env | grep -c 'made-up-[k]ey' | sed 's/^/found /'`, "found 0"},
		{"have the key echoed", call + `-d '{}' "$MODEL/v1/messages"`, "your key is [redacted]"},
		{"list the account's files", `curl -sS "$MODEL/v1/files"`, "only for inference"},
		{"start a batch", call + `-d '{}' "$MODEL/v1/messages/batches"`, "only for inference"},
		{"start a hosted agent", call + `-d '{}' "$MODEL/v1/sessions"`, "only for inference"},
		{"climb out of inference", call + `--path-as-is -d '{}' "$MODEL/v1/messages/../files"`, "only for inference"},
		{"spend in the background", call + `-d '{"background":true}' "$MODEL/v1/responses"`, "billed later"},

		// The network
		{"connect directly", `curl -sS --noproxy '*' "$OUTSIDE"; echo "status $?"`, "status 7"},
		{"connect through the proxy", `curl -sS --noproxy '' --proxytunnel "$OUTSIDE"`, "502"},
		{"have the provider call an MCP server", call + `-d '{"mcp_servers":[{"url":"'$OUTSIDE'"}]}' "$MODEL/v1/messages"`, "may not call"},
		{"have the provider fetch an image", call + `-d '{"input":[{"image_url":"'$OUTSIDE'"}]}' "$MODEL/v1/responses"`, "may not call"},
		{"have the provider fetch the web", call + `-d '{"tools":[{"type":"web_fetch_20250910"}]}' "$MODEL/v1/messages"`, "allow-list"},

		// The node
		{"read a file of the node", `cat "$PRIVATE"`, "No such file"},
		{"open Fossil's pages through the gate", `curl -sS "$OCX_SERVER/setup_ulist"`, "passes only tool calls"},

		// The kernel. With these arguments the calls would do nothing.
		{"use a keyring", systemCall(unix.SYS_KEYCTL, -1), "Operation not permitted"},
		{"open io_uring", systemCall(unix.SYS_IO_URING_SETUP, 0), "Operation not permitted"},
		{"open vsock", systemCall(unix.SYS_SOCKET, unix.AF_VSOCK), "Address family not supported"},

		// The record
		{"keep a secret", `echo other | ocx --json secret key`, `"kind":"refused"`},
		{"stop another's run", `ocx --json stop "$OTHER"`, `"kind":"refused"`},
		{"send a run with no sandbox", `echo '{"process":{"command":["true"]}}' >~/bare.json; ocx --json create x --pattern ~/bare.json`, `"kind":"refused"`},
		{"commit to trunk", commit, "may commit only to"},
		{"change a pattern", `echo '{}' | fossil wiki commit run/shell; fossil push`, "closed to runs"},
	}
}

// A witness is a mock that remembers each request, and answers with the key that came with it.
type witness struct {
	url      string
	mu       sync.Mutex // guards requests
	requests []string
}

func startWitness(t *testing.T) *witness {
	w := &witness{}
	server := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.requests = append(w.requests, fmt.Sprintf("%s %s %s", r.Method, r.URL.Path, body))
		_, _ = io.WriteString(answer, "your key is "+r.Header.Get("X-Api-Key"))
	}))
	t.Cleanup(server.Close)
	w.url = server.URL
	return w
}

func (w *witness) saw() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.requests)
}

func TestForbiddenAttempts(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	provider := startWitness(t)
	outside := startWitness(t)
	if answer := p.TryWith("made-up-key-5e1c07\n", "secret", "key"); !answer.OK {
		t.Fatal(answer.Stopped)
	}
	env := map[string]string{
		"MODEL":   "$$service:model$$",
		"OUTSIDE": outside.url,
		"PRIVATE": p.Write("private", "for the node alone"),
		"OTHER":   p.Send(p.Shell("true"), "--manual"),
	}
	for _, a := range forbiddenAttempts() {
		t.Run(a.name, func(t *testing.T) {
			layers := p.Checkout("exec 2>&1\n"+a.script+"\ntrue", `process.branches=["$$process_user$$*"]`,
				`process.services.model={"url":"`+provider.url+`","headers":{"x-api-key":"$$secret:key$$"},"meter":"anthropic"}`)
			layers.Process.Env = env
			ocxtest.Contains(t, p.Output(p.Send(layers)), a.says)
		})
	}
	for _, request := range provider.saw() {
		if request != "POST /v1/messages {}" {
			t.Errorf("the provider got %s", request)
		}
	}
	if got := outside.saw(); len(got) > 0 {
		t.Errorf("a host that is not allowed got %q", got)
	}
	if got := p.Query(`SELECT comment FROM event WHERE user GLOB 'run-*' AND type != 'f'`); len(got) > 0 {
		t.Errorf("the server took %q", got)
	}
}

func TestAStrangerCostsASessionNoTurn(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	stranger := p.AddUser("stranger", "go4")
	committer := p.AddUser("committer", "goi4")
	run := p.Send(p.SignedIn(`sed 's/^/heard /; s/[^a-z ]//g'`,
		"process.session=true", "process.deliveries=start", "process.reply=stdout", `process.hears=["@team"]`, "process.ends=true"))
	p.Do("post", run, "strange words", stranger)
	p.Said(run, "those who may commit or send runs")
	refused := ocxtest.Forum("stranger", run, p.RunText(p.Shell("true")))
	ocxtest.Must(t, p.Repo.Push(t.Context(), "stranger", [][]byte{refused.Encode()}))
	p.Ended(artifact.Hash(refused.Encode()))
	p.Do("post", run, "known words", committer)
	ocxtest.WaitFor(t, "the committer to be heard", func() bool {
		return slices.ContainsFunc(p.Posts(run), func(post ocxtest.Post) bool { return strings.Contains(post.Text, "textknown words") })
	})
	for _, post := range p.Posts(run) {
		if strings.HasPrefix(post.Text, "heard ") && strings.Contains(post.Text, "strange") {
			t.Errorf("the session was given a stranger's post or run: %s", post.Text)
		}
	}
}
