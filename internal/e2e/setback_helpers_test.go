package e2e

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tools/runs"
)

// chatter is the least that is an agent: it keeps a conversation, sends it to its model, and prints the answer.
// Files in its workspace make it misbehave.
const chatter = `
lines=$(tr -d '"\\' | tr '\n' ' ')
test -e broken && { echo "unknown option --print" >&2; exit 2; }
test -e hangs && { rm -f "$(cat hangs)"; sleep 9999; }
printf '{"role":"user","content":"%s"},' "$lines" >>history
printf '{"tools":[{"name":"Bash"}],"messages":[%s]}' "$(sed 's/,$//' history)" |
	curl -sf --data-binary @- "$MODEL/v1/messages" >answer || { echo "API Error"; exit 1; }
text=$(sed -n 's/.*"text":"\([^"]\+\)".*/\1/p' answer)
printf '{"role":"assistant","content":"%s"},' "$text" >>history
echo "$text"
case $lines in *in-the-background*) until test -e go; do sleep 0.05; done; echo "The work is done."; sleep 9999; esac
`

const firstKey = "made-up-key-1"

// A chat is a project with a scripted model, a key for it, and a webhook for its admin.
type chat struct {
	node
	model *modeltest.Server
	hooks *hookServer
}

func upChat(t *testing.T, settings string) chat {
	t.Helper()
	c := chat{node: upNode(t, settings), model: modeltest.Start(t), hooks: &hookServer{taken: map[string][]string{}}}
	hooks := httptest.NewServer(c.hooks)
	t.Cleanup(hooks.Close)
	c.give(hooks.URL+"/admin", "webhook", c.Admin)
	c.give(firstKey, "secret", "key")
	return c
}

func (c chat) give(stdin string, args ...string) string {
	c.t.Helper()
	answer := c.TryWith(stdin, args...)
	if !answer.OK {
		c.t.Fatal(answer.Stopped)
	}
	return string(answer.Result)
}

// once returns the layers of a chatter that is no session.
func (c chat) once(sets ...string) protocol.Layers {
	return c.SignedIn(chatter, slices.Concat([]string{
		"process.reply=stdout", `process.env={"MODEL":"$$service:model$$"}`,
		`process.services={"model":{"url":"` + c.model.URL + `","meter":"anthropic","headers":{"x-api-key":"$$secret:key$$"}}}`,
		`process.agent={"version":["echo","Chatter 2.0"],"tested":"1.0"}`,
	}, sets)...)
}

func (c chat) session(sets ...string) protocol.Layers {
	return c.once(slices.Concat([]string{
		"process.session=true", "process.deliveries=start", "process.background=true", `process.clear={"command":["rm","history"]}`,
	}, sets)...)
}

// open sends a session, and waits until it has answered its objective.
func (c chat) open(sets ...string) string {
	c.t.Helper()
	run := c.Send(c.session(sets...))
	c.Said(run, modeltest.Fallback)
	c.awaitStanding(run, "idle")
	return run
}

// ask posts a cue, to which the model's answer is "Answer to CUE."
func (c chat) ask(run, cue string) {
	c.t.Helper()
	c.model.On(cue, modeltest.Step{Say: "Answer to " + cue + "."})
	c.Do("post", run, "Here is "+cue+".")
}

func (c chat) answered(run, cue string) { c.t.Helper(); c.Said(run, "Answer to "+cue+".") }

// failAll has every model call fail so, until the next call of Trouble.
func (c chat) failAll(status int, words string, header ...string) {
	step := modeltest.Step{Status: status, Say: words, Header: http.Header{}}
	for pair := range slices.Chunk(header, 2) {
		step.Header.Set(pair[0], pair[1])
	}
	c.model.Trouble(func(modeltest.Request) modeltest.Step { return step })
}

// refuseHistoryWith has the model refuse each conversation that holds poison.
func refuseHistoryWith(model *modeltest.Server, poison, words string) {
	model.Trouble(func(r modeltest.Request) modeltest.Step {
		if strings.Contains(r.Body, poison) {
			return modeltest.Step{Status: http.StatusBadRequest, Say: words}
		}
		return modeltest.Step{}
	})
}

func (c chat) status(run string) runs.RunStatus {
	c.t.Helper()
	return ocxtest.Call[struct{ Runs []runs.RunStatus }](c.Project, "status", run).Runs[0]
}

// until waits until a list would show the run with a word that begins so.
func (c chat) until(run, word string) (s runs.RunStatus) {
	c.t.Helper()
	ocxtest.WaitFor(c.t, "the run to be "+word, func() bool {
		s = c.status(run)
		return strings.HasPrefix(s.Word(), word)
	})
	return s
}

// saidTimes fails the test unless that many posts of a thread hold part.
func (c chat) saidTimes(run, part string, want int) {
	c.t.Helper()
	posts := slices.DeleteFunc(c.Posts(run)[1:], func(p ocxtest.Post) bool { return !strings.Contains(p.Words, part) })
	if len(posts) != want {
		c.t.Errorf("%d posts say %q, want %d", len(posts), part, want)
	}
}

func (c chat) lastRequest() modeltest.Request {
	requests := c.model.Requests()
	return requests[len(requests)-1]
}
