//go:build long

package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
)

// caller starts a script in which `call WORDS` makes a model call, and $lines is the input.
const caller = `lines=$(cat)
call() { curl -sf -o /dev/null -d '{"tools":[{"name":"Bash"}],"messages":[{"role":"user","content":"'$1'"}]}' "$MODEL/v1/messages"; }
`

// sendCaller sends a session whose turns are such a script.
func (c chat) sendCaller(script string, sets ...string) string {
	c.t.Helper()
	layers := c.session(sets...)
	layers.Process.Command = []string{"/bin/sh", "-c", caller + script}
	return c.Send(layers)
}

// failCallsWith has each model call that holds cue fail so.
func (c chat) failCallsWith(cue string, failure modeltest.Step) {
	c.model.Trouble(func(r modeltest.Request) modeltest.Step {
		if strings.Contains(r.Body, cue) {
			return failure
		}
		return modeltest.Step{}
	})
}

func resetInAnHour() modeltest.Step {
	return modeltest.Step{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"3600"}}}
}

func TestATerminalThatWaitsForAPersonHasNotStalled(t *testing.T) {
	t.Parallel()
	n := upNode(t, `{}`)
	run := n.onTerminal(agentScript+`say idle; take; say working; say blocked; until test -e go; do sleep 1; done
		while :; do say idle; take; say working; done`,
		"process.terminal_ready=status", "process.interrupt_keys=X", "limits.stall=3s")
	ocxtest.WaitFor(t, "its question", func() bool { return chat{node: n}.status(run).Activity == "blocked" })
	// This one hangs twice, so by its end the first has been quiet for twice the limit.
	n.Ended(n.Send(n.Shell("sleep 9999", "limits.stall=3s")))
	n.release(run)
	n.Do("post", run, "Here is next-task.")
	n.await(run, "got", "next-task")
	if got := n.read(run, "got"); strings.Count(got, "objective") != 1 {
		t.Errorf("its turn was taken again:\n%s", got)
	}
}

func TestALateSuccessLosesNoPost(t *testing.T) {
	t.Parallel()
	c := upChat(t, `{}`)
	late := make(chan struct{})
	c.model.On("slow-call", modeltest.Step{After: late, Say: "Late."})
	c.failCallsWith("limited-call", resetInAnHour())
	run := c.sendCaller(`(trap '' TERM; call slow-call) & slow=$!
		until test -e go; do sleep 0.05; done
		trap 'echo yes >ended; wait $slow; exit 1' TERM
		call limited-call; sleep 9999 & wait`)
	ocxtest.WaitFor(t, "the slow call", func() bool { return len(c.model.Requests()) == 1 })
	c.release(run)
	ocxtest.WaitFor(t, "the turn to be ended", func() bool { return c.read(run, "ended") != "" })
	close(late)
	ocxtest.WaitFor(t, "the turn's end", func() bool { return c.status(run).Word() != "working" })
	if s := c.status(run); time.Until(s.Until) < 50*time.Minute {
		t.Errorf("its turn was ended with no answer, and it is %s", s.Word())
	}
}

func TestPausesGrowThoughEachTryMakesAGoodCall(t *testing.T) {
	t.Parallel()
	c := upChat(t, `{}`)
	c.failCallsWith("bad-call", modeltest.Step{Status: http.StatusInternalServerError})
	run := c.sendCaller(`call good-call; call bad-call`)
	ocxtest.WaitFor(t, "the second pause", func() bool {
		cursor, err := c.folder(run).Cursor().Load()
		ocxtest.Must(t, err)
		if tries := len(c.model.Requests()) / 2; tries > 2 {
			t.Fatalf("after %d tries, it counts %d", tries, cursor.Setback.Tries)
		}
		return cursor.Setback.Tries == 2
	})
}

func TestBackgroundWorkThatFailsHeedsAResetAndDoesNotLoop(t *testing.T) {
	t.Parallel()
	c := upChat(t, `{}`)
	const script = `echo turn >>turns; echo "Answer $(wc -l <turns)."
		until ocx thread $OCX_RUN | grep -q "Answer $(wc -l <turns)"; do sleep 0.2; done; call in-the-background`

	c.failCallsWith("in-the-background", resetInAnHour())
	limited := c.sendCaller(script)
	ocxtest.WaitFor(t, "a wait, or another turn", func() bool {
		return !c.status(limited).Until.IsZero() || strings.Count(c.read(limited, "turns"), "turn") > 1
	})
	if turns := strings.Count(c.read(limited, "turns"), "turn"); turns != 1 {
		t.Errorf("it took %d turns before the reset", turns)
	}
	c.Do("stop", limited)

	c.failCallsWith("in-the-background", modeltest.Step{Status: http.StatusNotFound, Say: "No such model."})
	looping := c.sendCaller(script)
	ocxtest.WaitFor(t, "the run to be stuck", func() bool {
		stuck := c.status(looping).Need == "stuck"
		if turns := strings.Count(c.read(looping, "turns"), "turn"); turns > 3 {
			t.Fatalf("it has taken %d turns for one post", turns)
		}
		return stuck
	})
}

func TestSettingASecretTakesUpARunThatHoldsPosts(t *testing.T) {
	t.Parallel()
	c := upChat(t, `{}`)
	run := c.open("limits.turns_without_person=1", `process.hears=["*"]`)
	c.failAll(http.StatusUnauthorized, "invalid key")
	c.Output(c.Send(c.SignedIn(`ocx post `+run+` 'Here is first-task.' && ocx post `+run+` 'Here is second-task.'`), "--to", run))
	c.Said(run, "Holding posts")
	c.model.Trouble(nil)
	c.model.On("second-task", modeltest.Step{Say: "Answer to second-task."})
	c.give("made-up-key-2", "secret", "key")
	c.answered(run, "second-task")
}
