package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
	"ocx/internal/tool"
)

func TestAnOutageIsWaitedOutWithNoSlot(t *testing.T) {
	t.Parallel()
	c := upChat(t, `{"slots": 1}`)
	run := c.open()
	c.failAll(529, "Overloaded")
	c.ask(run, "the-task")
	waiting := c.until(run, "waiting until")
	if waiting.Need != "" || waiting.Activity != "blocked" || !strings.Contains(waiting.Why, "Overloaded") {
		t.Errorf("while it waits: %+v", waiting)
	}
	c.Output(c.Send(c.Shell("true")))
	c.model.Trouble(nil)
	c.answered(run, "the-task")
	c.until(run, "idle")
	c.saidTimes(run, "It tries again at", 1)
	c.saidTimes(run, "API Error", 0)
}

func TestARefusedKeyWaitsForItsSecret(t *testing.T) {
	t.Parallel()
	c := upChat(t, `{}`)
	well := c.open()
	c.failAll(http.StatusUnauthorized, "invalid <b>key</b>")
	session, task := c.Send(c.session()), c.Send(c.once("process.retry=true"))
	for _, run := range []string{session, task} {
		if s := c.until(run, "stuck"); s.Fix != "ocx secret key < FILE" || !strings.Contains(s.Why, "refused the key") {
			t.Errorf("with a refused key: %+v", s.Attention)
		}
		c.Said(run, "once the key is set again")
	}
	c.hooks.await(t, "/admin", "is stuck")
	console, _ := c.Text("console")
	if !strings.HasPrefix(strings.TrimSpace(console), "Stuck") {
		t.Errorf("the console does not begin with what is stuck:\n%s", console)
	}
	health, _ := c.Text("health")
	ocxtest.Contains(t, health, "refused the key", "ocx secret key")
	c.AddUser("dana", "a")
	newSurfer(t, c.URL).logIn("dana").open("console", http.StatusOK, "2 stuck runs", "invalid &lt;b&gt;key", "Set the key")

	c.model.Trouble(nil)
	if takenUp := c.give("made-up-key-2", "secret", "key"); !strings.Contains(takenUp, session) || strings.Contains(takenUp, well) {
		t.Errorf("setting the secret gave %s", takenUp)
	}
	c.Said(session, modeltest.Fallback)
	c.Output(task)
	c.until(session, "idle")
	if key := c.lastRequest().Key(); key != "made-up-key-2" {
		t.Errorf("it went on with the key %q", key)
	}
}

func TestTroubleThatIsNotWaitedOutNeedsAPerson(t *testing.T) {
	t.Parallel()
	c := upChat(t, `{}`)
	impatient, patient := c.open("process.retry=false"), c.open()
	c.failAll(529, "Overloaded")
	c.ask(impatient, "first-task")
	c.until(impatient, "stuck")
	if ended, _ := c.Ended(c.Send(c.once())); !strings.Contains(ended.Why, "Overloaded") {
		t.Errorf("a run that has not asked for another try ended: %+v", ended)
	}
	c.failAll(http.StatusTooManyRequests, "Spent.", "Retry-After", "200000")
	c.ask(patient, "second-task")
	ocxtest.Contains(t, c.until(patient, "stuck").Why, "takes no calls until")

	c.model.Trouble(nil)
	c.Do("resume", impatient)
	c.answered(impatient, "first-task")
	c.Do("resume", patient)
	c.answered(patient, "second-task")
	c.until(patient, "idle")
	c.Stops(tool.Conflict, "not paused", "resume", patient)
}

func TestARefusedHistoryIsCompactedOrGivenUp(t *testing.T) {
	t.Parallel()
	c := upChat(t, `{}`)
	poison := func(run string) {
		ocxtest.Must(t, os.WriteFile(c.path(run, "history"), []byte(`{"role":"user","content":"POISON"},`), 0o600))
	}
	refuseHistoryWith(c.model, "POISON", "prompt is too long: 250000 tokens > 200000 maximum")

	compacts := c.open(`process.compact={"command":["sh","-c","rm history; echo compacted"],"done":"compacted"}`)
	poison(compacts)
	c.ask(compacts, "first-task")
	c.answered(compacts, "first-task")
	c.saidTimes(compacts, "has been compacted", 1)
	c.saidTimes(compacts, "new conversation", 0)

	run := c.open(`process.compact={"command":["false"],"done":"compacted"}`)
	c.ask(run, "old-task")
	c.answered(run, "old-task")
	c.Do("post", run, "Not for its ears.", c.AddUser("bob", "24"))
	poison(run)
	c.ask(run, "second-task")
	c.answered(run, "second-task")
	c.saidTimes(run, "new conversation", 1)
	opening := c.lastRequest().Body
	ocxtest.Contains(t, opening, "objective:a test", "Here is old-task.", "Answer to old-task.")
	if strings.Contains(opening, "its ears") {
		t.Errorf("the new conversation was given a post that the session does not hear: %s", opening)
	}

	before := len(c.model.Requests())
	c.failAll(http.StatusBadRequest, "prompt is too long")
	c.ask(run, "third-task")
	c.until(run, "stuck")
	if calls := len(c.model.Requests()) - before; calls != 2 {
		t.Errorf("a history that nothing mends took %d calls, want one in each conversation", calls)
	}
	c.model.Trouble(nil)
	c.ask(run, "last-task")
	c.answered(run, "last-task")
	ocxtest.Contains(t, c.lastRequest().Prompt(), "third-task")
}

func TestAnySessionCanBeClearedOrCompacted(t *testing.T) {
	t.Parallel()
	c := upChat(t, `{}`)
	run := c.open(`process.compact={"command":["echo","compacted"],"done":"compacted"}`)
	neighbour := c.Send(c.session(), "--to", run)
	c.until(neighbour, "idle")
	if !ocxtest.Call[struct{ Compacted bool }](c.Project, "session", "compact", run[:10]).Compacted {
		t.Error("it was not compacted")
	}
	if !ocxtest.Call[struct{ Cleared bool }](c.Project, "session", "clear", run[:10]).Cleared {
		t.Error("it was not cleared")
	}
	if c.read(run, "history") != "" || c.read(neighbour, "history") == "" {
		t.Error("the clear did not reach just the run that it named")
	}
	c.Stops(tool.Refused, "process.compact", "session", "compact", neighbour)
	c.Stops(tool.Refused, "only the session itself", "session", "clear", run, c.AddUser("bob", "24R"))
	c.Stops(tool.Conflict, "no session", "session", "clear", c.Send(c.Shell("true"), "--manual"))
	c.Do("stop", neighbour)
	c.Ended(neighbour)
	c.ask(run, "next-task")
	c.answered(run, "next-task")
	ocxtest.Contains(t, c.lastRequest().Prompt(), "objective:a test", "This is a new conversation")
}

func TestBackgroundWorkHoldsUpNothing(t *testing.T) {
	t.Parallel()
	c := upChat(t, `{"slots": 1}`)
	run := c.open()
	c.ask(run, "in-the-background")
	c.answered(run, "in-the-background")
	c.until(run, "idle")
	c.release(run)
	c.Said(run, "The work is done.")
	c.ask(run, "next-task")
	c.answered(run, "next-task")
	c.saidTimes(run, "Answer to in-the-background.", 1)
}

func TestAProgramThatFailsLosesNoPost(t *testing.T) {
	t.Parallel()
	c := upChat(t, `{}`)
	run := c.open()
	ocxtest.Must(t, os.WriteFile(c.path(run, "broken"), nil, 0o644))
	c.ask(run, "the-task")
	ocxtest.Contains(t, c.Said(run, "A turn of run").Words, "tested with version 1.0", "Chatter 2.0", "unknown option --print")
	c.until(run, "stuck")
	ocxtest.Must(t, os.Remove(c.path(run, "broken")))
	c.Do("resume", run)
	c.answered(run, "the-task")
}

func TestARunThatAsksSaysSo(t *testing.T) {
	t.Parallel()
	c := upChat(t, `{}`)
	run := c.Send(c.SignedIn(`read -r line; case $line in *objective*) ocx post "$OCX_RUN" "Ship it?" --for `+c.Admin+`; esac`,
		"process.session=true", "process.deliveries=start"))
	if s := c.until(run, "asking"); s.Need != "question" || s.Why != "Ship it?" {
		t.Errorf("with an open question: %+v", s.Attention)
	}
	c.Do("post", nthQuestion(t, c.Project, run, 1).Hash, "Yes", "--decision")
	c.until(run, "idle")
}
