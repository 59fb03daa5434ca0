//go:build agents

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tools/runs"
)

// These tests run real agent programs against a scripted model. The programs are heavy, so the tests take turns.

// providerKey stands for a real key.
const providerKey = "made-up-key-0f3a9c71d2b84e56"

// A harness is a shipped pattern for an agent.
type harness struct{ name, program, service string }

func (h harness) terminal() bool { return strings.HasSuffix(h.name, "-terminal") }

var (
	claudeCode = harness{"claude", "claude", "anthropic"}
	codexTask  = harness{"codex-task", "codex", "openai"}

	turnHarnesses     = []harness{claudeCode, {"codex", "codex", "openai"}, {"pi", "pi", "anthropic"}}
	terminalHarnesses = []harness{{"claude-terminal", "claude", "anthropic"}, {"codex-terminal", "codex", "openai"}, {"pi-terminal", "pi", "anthropic"}}
	sessionHarnesses  = slices.Concat(turnHarnesses, terminalHarnesses)
)

// An agentProject is a project whose node has the installed agents, and whose provider is scripted.
type agentProject struct {
	*ocxtest.Project
	harness
	t         *testing.T
	model     *modeltest.Server
	installed string // the harness's program
	run       string // the last one sent
}

func forHarnesses(t *testing.T, harnesses []harness, test func(*testing.T, *agentProject)) {
	for _, h := range harnesses {
		t.Run(h.name, func(t *testing.T) {
			a := upAgent(t, h)
			defer a.explain()
			test(t, a)
		})
	}
}

func upAgent(t *testing.T, h harness) *agentProject {
	t.Helper()
	installs := filepath.SplitList(os.Getenv("OCX_TEST_AGENTS"))
	path := slices.Clone(installs)
	for _, program := range []string{"fossil", "bwrap"} {
		found, err := exec.LookPath(program)
		ocxtest.Must(t, err)
		path = append(path, filepath.Dir(found))
	}
	t.Setenv("PATH", strings.Join(append(path, "/usr/bin", "/bin"), ":"))
	// An agent that is found anywhere else may be someone's own.
	installed, _ := exec.LookPath(h.program)
	if !slices.Contains(installs, filepath.Dir(installed)) {
		t.Fatalf("%s is not installed for tests: set OCX_TEST_AGENTS to what scripts/install-agents prints", h.program)
	}
	a := &agentProject{harness: h, t: t, model: modeltest.Start(t), installed: installed, Project: ocxtest.New(t)}
	a.Env = []string{"HTTPS_PROXY=" + a.model.URL} // So that no slip in a test can reach a real provider.
	a.Start()
	a.keep(h.service, providerKey)
	return a
}

func (a *agentProject) keep(secret, value string) {
	a.t.Helper()
	if answer := a.TryWith(value+"\n", "secret", secret); !answer.OK {
		a.t.Fatal(answer.Stopped)
	}
}

// explain logs what became of the run, if the test has failed.
func (a *agentProject) explain() {
	if !a.t.Failed() || a.run == "" {
		return
	}
	for _, post := range a.Posts(a.run)[1:] {
		a.t.Logf("%s posted: %.1500s", post.Sender, post.Words)
	}
	for _, r := range a.model.Requests() {
		a.t.Logf("the model answered %d to %q with results %.1000q", r.Status, r.Cue, r.Results())
	}
	logs, _ := a.Text("logs", a.run)
	a.t.Logf("the end of the run's output:\n%s", protocol.Printable(logs[max(len(logs)-3000, 0):]))
}

// send sends the harness's pattern, with the scripted model as its provider.
func (a *agentProject) send(objective string, args ...string) {
	a.t.Helper()
	a.run = a.Do(append([]string{"create", objective, "--pattern", "run/" + a.name,
		"--set", fmt.Sprintf("process.services.%s.url=%s", a.service, a.model.URL)}, args...)...)
}

func (a *agentProject) post(text string) { a.Do("post", "--", a.run, text) }

// script has the model take these steps at a cue, and then answer in the thread as the pattern tells it to.
func (a *agentProject) script(cue string, steps ...modeltest.Step) {
	answer := "Answer to " + cue + "."
	if a.terminal() {
		steps = append(steps, modeltest.Step{Shell: fmt.Sprintf("ocx post %s '%s'", cmp.Or(a.run, "$OCX_RUN"), answer)})
	}
	a.model.On(cue, append(steps, modeltest.Step{Say: answer})...)
}

// answered waits until the run has answered a cue and is idle, and returns the last request of that turn.
func (a *agentProject) answered(cue string) modeltest.Request {
	a.t.Helper()
	if post, user := a.said("Answer to "+cue+"."), a.user(); post.Sender != user {
		a.t.Errorf("the answer came from %s, want %s", post.Sender, user)
	}
	ocxtest.WaitFor(a.t, "the turn to end", func() bool { return a.status().Activity != protocol.Working })
	return a.asked(cue)
}

// said is Said for a run that must not end first.
func (a *agentProject) said(part string) ocxtest.Post {
	a.t.Helper()
	ocxtest.WaitFor(a.t, "a post with "+part, func() bool {
		posts := a.Posts(a.run)
		if slices.ContainsFunc(posts, func(p ocxtest.Post) bool { return p.Kind() == "" && strings.Contains(p.Text, part) }) {
			return true
		}
		if last := posts[len(posts)-1]; last.Ended != nil || strings.HasPrefix(last.Text, "A turn of run") {
			a.t.Fatalf("the run failed before it said %q", part)
		}
		return false
	})
	return a.Said(a.run, part)
}

// asked waits for a request at a cue, and returns the latest.
func (a *agentProject) asked(cue string) (request modeltest.Request) {
	a.t.Helper()
	ocxtest.WaitFor(a.t, "the model to be asked "+cue, func() bool {
		for _, request = range slices.Backward(a.model.Requests()) {
			if request.Cue == cue {
				return true
			}
		}
		return false
	})
	return request
}

func (a *agentProject) status() runs.RunStatus {
	return ocxtest.Call[struct{ Runs []runs.RunStatus }](a.Project, "status", a.run).Runs[0]
}

func (a *agentProject) user() string { return a.status().ProcessUser }

// stop stops the run, and returns how it ended.
func (a *agentProject) stop() protocol.Ended {
	a.Do("stop", a.run)
	ended, _ := a.Ended(a.run)
	return ended
}

// checkAccount checks that every call bore the key, that none held it, and that each was counted.
func (a *agentProject) checkAccount(ended protocol.Ended) {
	a.t.Helper()
	requests := a.model.Requests()
	for _, r := range requests {
		if r.Key() != providerKey || strings.Contains(r.Body, providerKey) {
			a.t.Errorf("a call came with the key %q, or had the key in its body", r.Key())
		}
	}
	calls := int64(len(requests))
	want := protocol.Usage{Calls: calls, Input: calls * modeltest.InputTokens, Output: calls * modeltest.OutputTokens}
	var got protocol.Usage
	for _, u := range ended.Usage {
		got = got.Add(u)
	}
	want.Priced = calls
	want.Cost = got.Cost // It depends on the model that the agent chooses.
	want.Estimated = got.Estimated
	if got != want || got.Cost == 0 {
		a.t.Errorf("usage: got %+v, want %+v in all", ended.Usage, want)
	}
}

// lookAround prints which agent the sandbox has, and how many of its processes and files hold the key.
// It spells the key so that the command itself does not.
func (a *agentProject) lookAround() modeltest.Step {
	return modeltest.Step{Shell: fmt.Sprintf(`command -v %s; echo "keys: $(grep -rlsa '[%c]%s' /proc/[0-9]*/environ /proc/[0-9]*/cmdline ~ /etc /tmp | wc -l)"`,
		a.program, providerKey[0], providerKey[1:])}
}

var echoOverMCP = modeltest.Step{Tool: "ocx_echo", Input: map[string]any{"word": "marmalade"}}
