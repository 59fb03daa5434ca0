//go:build long

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/record"
)

func TestAStatedResetOutlastsPostsAndAReboot(t *testing.T) {
	t.Parallel()
	c := upChat(t, `{}`)
	run := c.open()
	c.failAll(http.StatusTooManyRequests, "Slow down.", "Retry-After", "20")
	c.ask(run, "first-task")
	c.until(run, "waiting until")
	refused, calls := c.lastRequest().Time, len(c.model.Requests())
	c.model.Trouble(nil)
	c.ask(run, "second-task")
	c.Said(run, "It tries again at")
	c.Crash()
	c.signal(run, syscall.SIGKILL)
	c.Start()
	c.answered(run, "second-task")
	if next := c.model.Requests()[calls]; next.Time.Before(refused.Add(20 * time.Second)) {
		t.Errorf("it called again after %v, though it was told to wait for 20 s", next.Time.Sub(refused))
	}
	ocxtest.Contains(t, c.lastRequest().Prompt(), "first-task")
	c.Nth(run, protocol.KindStarted, 2)
	c.saidTimes(run, "It tries again at", 1)
}

func TestALongOutageIsToldOnceAndFillsNoConversation(t *testing.T) {
	t.Parallel()
	c := upChat(t, `{}`)
	run, failed := c.open(), 0
	c.model.Trouble(func(modeltest.Request) modeltest.Step {
		if failed == 3 {
			return modeltest.Step{}
		}
		failed++
		return modeltest.Step{Status: http.StatusServiceUnavailable}
	})
	c.model.On("the-task", modeltest.Step{Say: "At last."})
	text, status := c.Text("post", run, "Do the-task. "+strings.Repeat("Mind the details. ", 100)+"That-is-all.", "--wait")
	if status != 0 || !strings.Contains(text, "At last.") {
		t.Errorf("post --wait exited with %d:\n%s", status, text)
	}
	c.saidTimes(run, "cannot go on for now", 1)
	if copies := strings.Count(c.lastRequest().Body, "That-is-all."); copies != 2 {
		t.Errorf("after four tries the conversation holds the whole post %d times, want twice", copies)
	}
}

func TestAStalledTurnIsTriedOnceMore(t *testing.T) {
	t.Parallel()
	c := upChat(t, `{}`)
	run := c.open("limits.stall=3s")
	hang := func(thenRemove string) {
		ocxtest.Must(t, os.WriteFile(c.path(run, "hangs"), []byte(thenRemove), 0o644))
	}
	hang("hangs")
	c.ask(run, "first-task")
	c.answered(run, "first-task")
	c.saidTimes(run, "stalled", 1)
	ocxtest.Contains(t, c.lastRequest().Prompt(), "nothing had happened")

	slow := make(chan struct{})
	c.model.On("slow-model", modeltest.Step{After: slow, Say: "Worth the wait."})
	c.Do("post", run, "Ask the slow-model.")
	for _, script := range []string{"for i in 1 2 3 4 5 6 7 8; do echo $i; sleep 1; done", "timeout 8 sh -c 'while :; do :; done'; true"} {
		busy := c.Send(c.Shell(script, "limits.stall=3s"))
		c.Output(busy)
		c.saidTimes(busy, "stalled", 0)
	}
	close(slow)
	c.Said(run, "Worth the wait.")
	c.saidTimes(run, "stalled", 1)

	hang("nothing")
	c.ask(run, "second-task")
	ocxtest.Contains(t, c.until(run, "stuck").Why, "stalled", "twice")
}

func TestAStuckBotShowsEverywhere(t *testing.T) {
	t.Parallel()
	f := upFlock(t, `process.agent={"version":["echo","2.0"],"tested":"1.0"}`, "limits.stall=2s")
	f.hatch("api")
	f.order("api/main", "sleep 9999")
	ocxtest.WaitFor(t, "the bot to be stuck", func() bool { return f.seat("api/main").Need == "stuck" })
	for _, command := range []string{"roster", "health", "console"} {
		text, _ := f.Text(command)
		if strings.Count(text, "its turn stalled") != 1 {
			t.Errorf("%s does not say once why the bot is stuck:\n%s", command, text)
		}
	}
}

func TestOneLongProcessIsStuckOnARefusedKey(t *testing.T) {
	t.Parallel()
	c := upChat(t, `{}`)
	c.failAll(http.StatusUnauthorized, "invalid key")
	layers := c.once("process.session=true", "process.reply=null")
	layers.Process.Command = []string{"sh", "-c", `while read -r line; do curl -s -d '{"messages":[]}' "$MODEL/v1/messages"; done`}
	run := c.Send(layers)
	ocxtest.Contains(t, c.until(run, "stuck").Fix, "ocx secret key")
	c.hooks.await(t, "/admin", "is stuck")
	c.model.Trouble(nil)
	c.give("made-up-key-2", "secret", "key")
	c.until(run, "working")
	c.Do("post", run, "Again.")
	ocxtest.WaitFor(t, "a call with the new key", func() bool { return c.lastRequest().Key() == "made-up-key-2" })
}

func TestARunWithNoMachineNotifiesOnce(t *testing.T) {
	t.Parallel()
	c := upChat(t, `{}`)
	run := c.Send(c.Shell("true"), "--clone", strings.Repeat("a", 40))
	ocxtest.Contains(t, c.until(run, "stuck").Why, "has not been seen")
	// The server does this once a minute.
	r, err := record.Open(t.Context(), c.Repository)
	ocxtest.Must(t, err)
	defer r.Close()
	var suspects map[string]bool
	for _, told := range []int{0, 1, 1} {
		suspects, err = r.TellStranded(t.Context(), suspects)
		ocxtest.Must(t, err)
		c.saidTimes(run, "is stuck", told)
	}
	ocxtest.Contains(t, c.hooks.await(t, "/admin", "is stuck")[0], "ocx forget --machine")
}

func TestAPostWithNoAnswerFollowsItsSessionToAnotherMachine(t *testing.T) {
	t.Parallel()
	c := upChat(t, `{}`)
	run := c.open()
	c.failAll(http.StatusUnauthorized, "invalid key")
	c.ask(run, "the-task")
	c.Said(run, "once the key is set again")
	if waiting := c.until(run, "stuck").Undelivered; waiting != 1 {
		t.Errorf("%d posts wait for it, want the one that it could not answer", waiting)
	}
	c.Do("backup", "b")
	c.Crash()
	c.signal(run, syscall.SIGKILL)
	c.model.Trouble(nil)
	restored := ocxtest.New(t)
	restored.Do("restore", filepath.Join(c.Home, "b"))
	restored.Start()
	restored.Do("forget", "--machine", c.Clone)
	restored.Said(run, "Answer to the-task.")
}

func TestPostsThatWereQueuedDoNotLengthenAnOutage(t *testing.T) {
	t.Parallel()
	c := upChat(t, `{}`)
	run, queued := c.open(), make(chan struct{})
	c.model.On("first-task", modeltest.Step{After: queued, Status: 529})
	c.Do("post", run, "Do the first-task.")
	ocxtest.WaitFor(t, "the first call", func() bool { return c.lastRequest().Cue == "first-task" })
	c.failAll(529, "Overloaded")
	calls := len(c.model.Requests())
	for range 12 {
		c.Do("post", run, "And more.")
	}
	c.ask(run, "last-task")
	close(queued)
	ocxtest.WaitFor(t, "a try with the last post", func() bool { return c.lastRequest().Cue == "last-task" })
	// A busy machine may reach the end of a pause or two meanwhile.
	if tries := len(c.model.Requests()) - calls; tries > 4 {
		t.Errorf("13 posts that waited took %d tries, want them together", tries)
	}
	c.model.Trouble(nil)
	c.answered(run, "last-task")
}
