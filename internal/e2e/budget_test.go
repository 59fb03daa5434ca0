//go:build long

package e2e

import (
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/tools/console"
)

// upPriced is upChat with a price for the model "dear", each call of which costs 20 dollars.
func upPriced(t *testing.T) chat {
	t.Helper()
	ocxtest.AvoidMidnight()
	c := upChat(t, `{"slots":4}`)
	c.give("", "prices", "dear", "--input", fmt.Sprint(20e6/modeltest.InputTokens), "--output", "0")
	return c
}

const callDear = `curl -sf -o /dev/null -d '{"model":"dear","messages":[]}' "$MODEL/v1/messages"`

// running returns layers with another script, in which the chatter's model is "dear".
func running(layers protocol.Layers, script string) protocol.Layers {
	layers.Process.Command = []string{"sh", "-c", strings.Replace(script, `{"tools"`, `{"model":"dear","tools"`, 1)}
	return layers
}

// capQuestion waits for the question about a cap in a run's thread, and returns its hash.
func (c chat) capQuestion(run, part string) string {
	c.t.Helper()
	question := askedAt(c.t, c.Project, run)
	ocxtest.Contains(c.t, question.Words, "Work is held: "+part)
	return question.Hash
}

// notified waits for a notification that holds part, be it the last or not.
func (c chat) notified(part string) {
	c.t.Helper()
	ocxtest.WaitFor(c.t, "a notification with "+part, func() bool {
		return strings.Contains(strings.Join(c.hooks.await(c.t, "/admin", ""), "\n"), part)
	})
}

func (c chat) madeCalls(want int) {
	c.t.Helper()
	if got := len(c.model.Requests()); got != want {
		c.t.Errorf("the model had %d calls, want %d", got, want)
	}
}

func (c chat) awaitNoQuestion() {
	c.t.Helper()
	ocxtest.WaitFor(c.t, "no question to be open", func() bool {
		open := ocxtest.Call[console.Lists](c.Project, "questions")
		return len(open.Waiting)+len(open.ToConfirm)+len(open.Open) == 0
	})
}

func TestAScriptWaitsAtTheDefaultCapUntilItIsRaised(t *testing.T) {
	t.Parallel()
	c := upPriced(t)
	run := c.Send(running(c.once(), "for i in 1 2 3 4; do "+callDear+" || exit; done"))
	short := "run " + protocol.Short(run)
	question := c.capQuestion(run, short+" has spent $60.00 today, and its cap is $50.00")
	c.until(run, "asking")
	c.madeCalls(3)
	c.notified("Raise it to $100.00 for today")
	c.notified("a cap on spending is near")
	says(t, c.Project, "budget", "$60.00", "$50.00, reached", "$200.00")

	stranger := c.AddUser("bob", "o234")
	c.Stops(tool.Refused, "only an admin", "budget", run, "--cap", "900", stranger)
	c.Stops(tool.Refused, "only an admin", "prices", "dear", "--input", "0", stranger)
	c.Do("post", question, "900", "--decision", stranger)
	c.Do("post", question, "Raise it to $100.00 for today", "--decision")
	if ended, _ := c.Ended(run); !ended.Succeeded() || ended.Usage[0].Cost != 80 {
		t.Errorf("it ended as %+v, want a success for 80 dollars", ended)
	}
	c.awaitNoQuestion()
	c.saidTimes(run, "The cap is $100.00 for today.", 1)
	says(t, c.Project, "usage", "$80.00")
	says(t, c.Project, "status "+run, "$80.00")
	browser := newSurfer(t, c.URL)
	browser.do(http.MethodGet, c.SignIn, nil)
	for _, page := range []string{"usage", "budget", "status", "status?run=" + run} {
		browser.open(page, http.StatusOK, "$80.00")
	}
	browser.open("metrics", http.StatusOK, "ocx_today_cost_usd 80\n")
}

func TestATurnIsHeldAtACapAcrossARebootAndThenAnswers(t *testing.T) {
	t.Parallel()
	c := upPriced(t)
	run := c.Send(running(c.session("limits.cost_per_day=24.5"), chatter))
	c.Said(run, modeltest.Fallback)
	c.Said(run, "A cap on spending is near")
	c.ask(run, "first-task")
	c.answered(run, "first-task")
	c.ask(run, "second-task")
	c.Do("post", c.capQuestion(run, ""), "Leave it", "--decision")
	c.awaitNoQuestion()
	c.saidTimes(run, "The cap stays at $24.50", 1)
	ocxtest.Contains(t, c.until(run, "waiting until 00:00").Why, "its cap is $24.50")
	c.awaitStanding(run, "blocked")
	c.ask(run, "third-task")
	c.Crash()
	c.signal(run, syscall.SIGKILL)
	c.Start()
	c.Nth(run, protocol.KindStarted, 2)
	c.madeCalls(2)

	c.give("", "budget", run, "--cap", "1000")
	c.answered(run, "third-task")
	ocxtest.Contains(t, c.lastRequest().Prompt(), "second-task")
	if body := c.lastRequest().Body; strings.Contains(body, "Leave it") || strings.Contains(body, "cap on spending") {
		t.Errorf("the session was given the talk about its cap:\n%s", body)
	}
	c.saidTimes(run, "Work is held", 1)
	c.saidTimes(run, "A cap on spending is near", 1)
}

// The clock cannot be set, so the spending is moved to the day before. As at midnight, nothing wakes those who wait.
func TestHeldWorkGoesOnByItselfOnANewDay(t *testing.T) {
	t.Parallel()
	c := upPriced(t)
	session := c.Send(running(c.session("limits.cost_per_day=10"), chatter))
	c.Said(session, modeltest.Fallback)
	c.ask(session, "held-task")
	script := c.Send(running(c.once("limits.cost_per_day=10"), callDear+" && "+callDear))
	c.capQuestion(session, "")
	c.capQuestion(script, "")
	c.awaitStanding(session, "blocked")
	c.madeCalls(2)

	db, err := sql.Open("sqlite3", "file:"+filepath.Join(record.Folder(c.Repository), record.VaultFile)+"?_pragma=busy_timeout(30000)")
	ocxtest.Must(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), `UPDATE usage SET day = date(day, '-1 day')`)
	ocxtest.Must(t, err)

	c.answered(session, "held-task")
	c.Output(script)
	c.madeCalls(4)
	says(t, c.Project, "budget", "$40.00")
	says(t, c.Project, "usage", "$80.00")
}

func TestRunsShareTheProjectsCapAndChildrenTheirParents(t *testing.T) {
	t.Parallel()
	c := upPriced(t)
	c.give("", "budget", "--project", "70", "--each-run", "30")
	c.SavePattern("run/child", running(c.once(`senders=["R"]`), callDear))
	parent := c.Send(c.SignedIn("for i in 1 2 3; do ocx create Think --pattern run/child --wait; done"))
	ocxtest.WaitFor(t, "a question about the parent's cap", func() bool {
		text, _ := c.Text("questions")
		return strings.Contains(text, "run "+protocol.Short(parent)+" has spent $40.00")
	})
	c.madeCalls(2)

	c.Output(c.Send(running(c.once(), callDear)))
	c.Output(c.Send(running(c.once(), callDear)))
	last := c.Send(running(c.once(), callDear))
	c.capQuestion(last, "the project has spent $80.00 today, and its cap is $70.00")
	c.madeCalls(4)

	c.give("", "budget", "--project", "500", "--each-run", "100")
	c.Output(last)
	c.Output(parent)
	c.madeCalls(6)
	c.awaitNoQuestion()
}

func TestABotKeepsItsSpendingAcrossAClear(t *testing.T) {
	t.Parallel()
	ocxtest.AvoidMidnight()
	service, calls := model(t)
	f := upFlock(t, service, "limits.cost_per_day=0.03", "process.env.THINK="+callModel)
	setSecret(t, f.Project, "key", canary)
	f.hatch("api")
	f.sh("api", "eval $THINK")
	f.until("api/main", "idle")
	f.change("session", "clear", "api", "main")
	f.sh("api", "eval $THINK")
	ocxtest.Contains(t, askedAt(t, f.Project, f.mail("api", "DO:eval $THINK:OD")).Words, "Work is held: api/main has spent")
	if calls.Load() != 2 {
		t.Errorf("the model had %d calls, want 2", calls.Load())
	}
	says(t, f.Project, "usage", "(estimate)")
}

func TestBudgetAndPricesRefuseBadInput(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	p.Stops(tool.Invalid, "needs a run", "budget", "--cap", "5")
	for _, amount := range []string{"NaN", "-1", "lots", "1e99"} {
		p.Stops(tool.Invalid, "US dollars", "budget", "--each-run", "7", "--project="+amount)
		p.Stops(tool.Invalid, "US dollars", "create", "true", "--pattern", "run/shell", "--set", "limits.cost_per_day="+amount)
	}
	says(t, p, "budget", "$200.00", "$50.00")
	p.Stops(tool.NotFound, "dearest", "prices", "new")
	p.Stops(tool.Invalid, "both --input and --output", "prices", "new", "--input", "1")
	says(t, p, "prices claude-opus-5 --output 7.125", "7.125", "6.25", "set here")
	says(t, p, "prices claude-opus-5 --reset", " 25 ")
}

func TestACapDuringACompactionKeepsTheConversation(t *testing.T) {
	t.Parallel()
	c := upPriced(t)
	layers := c.session()
	layers.Process.Compact = &protocol.Compaction{Command: []string{"sh", "-c", "while " + callDear + "; do :; done"}, Done: "compacted"}
	run := c.Send(layers)
	c.Said(run, modeltest.Fallback)
	refuseHistoryWith(c.model, "too-much", "prompt is too long")
	c.Do("post", run, "This is too-much.")
	c.capQuestion(run, "")
	ocxtest.WaitFor(t, "the turn to be held", func() bool { return c.status(run).Activity == protocol.Blocked })
	c.saidTimes(run, "new conversation", 0)
	ocxtest.Contains(t, c.read(run, "history"), modeltest.Fallback)
}
