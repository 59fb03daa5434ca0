package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fleet"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

func TestFleetChangesWaitForAnAdminsYes(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.change("fleet", "init", "--harness", "parrot")
	if again := f.change("fleet", "init", "--harness", "parrot"); len(again.Moves) > 0 {
		t.Errorf("a second init did %+v", again.Moves)
	}
	f.Stops(tool.Refused, "cannot be paused", "pause", "manager")
	f.Stops(tool.Refused, "cannot be paused", "retire", "manager/main")

	const create = "ocx --json bot create api --harness parrot --charter 'Keeps the API.' --prompt Work. --allow 'Bash(gh pr merge:*)'"
	var asked, repeated struct{ Result fleet.Outcome }
	answers := json.NewDecoder(strings.NewReader(f.sh("manager", create+";"+create)))
	ocxtest.Must(t, answers.Decode(&asked))
	ocxtest.Must(t, answers.Decode(&repeated))
	question := asked.Result.Question
	if question == "" || repeated.Result.Question != question {
		t.Fatalf("asked %+v, and then %+v", asked, repeated)
	}
	post := f.Posts(question)[0]
	ocxtest.Contains(t, post.Sender+" "+post.Question.Question, "ocx-server", `charter: "Keeps the API."`, `allow: add "Bash(gh pr merge:*)"`, `approval: "auto"`)

	dana := f.AddUser("dana", "goj4M")
	f.Do("post", question, "Yes", "--decision", dana)
	f.mail("manager", "DO:ocx post "+question+" Yes --decision:OD")
	f.Nth(question, protocol.KindDecision, 2)
	f.Stops(tool.NotFound, "no bot", "roster", "api")
	f.Do("post", question, "Yes", "--decision")
	ocxtest.Contains(t, f.closing(question), "admin said yes", "api/main started")
	ocxtest.Contains(t, f.sh("api", "cat /etc/bot/grants /etc/bot/instructions; echo $USER $1"), "Bash(gh pr merge:*)", "Keeps the API.", "api auto")
	f.prints("manager", "grep -c 'the change is ma[d]e' talk/lines", "1")

	// Two questions on one bot do not undo each other, and one that is out of date does nothing.
	host := f.change("permission", "allow", "api", "--host", "example.com", dana).Question
	stale := f.change("bot", "change", "api", "--charter", "Dana's.", dana).Question
	denied := f.change("permission", "approval", "api", "dangerously-skip", dana).Question
	f.change("bot", "change", "api", "--charter", "The admin's.")
	for _, q := range [][3]string{{host, "yes", "is made"}, {stale, "Yes", "has changed since"}, {denied, "Yes, later", "not made"}} {
		f.Do("post", q[0], q[1], "--decision")
		ocxtest.Contains(t, f.closing(q[0]), q[2])
	}
	if b := f.bot("api"); b.Charter != "The admin's." || b.Approval != "auto" || len(b.Hosts) != 1 || !b.Sessions[0].Stale {
		t.Errorf("the bot is %+v", b)
	}
}

func TestFleetFault5NoChangeIsLostNorBadInputTaken(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.change("bot", "create", "api", "--harness", "parrot", "--charter", "\ufeffKeeps $$secret:key$$ and ```.\r\n")
	f.Stops(tool.Conflict, "is taken", "bot", "create", f.Admin, "--harness", "parrot")
	f.Stops(tool.Conflict, "exists", "bot", "create", "api", "--harness", "wild")
	f.Stops(tool.NotFound, `did you mean "codex"`, "bot", "create", "other", "--harness", "codx")
	f.Stops(tool.NotFound, `did you mean "api"`, "pause", "apy")
	f.Stops(tool.Refused, "safe", "session", "add", "api", "x", "--prompt", "Work.", "--extra-arg=--add-dir=/")
	f.Stops(tool.Refused, "has only dangerously-skip", "session", "add", "api", "x", "--prompt", "Work.", "--harness", "wild")
	f.Stops(tool.Invalid, "no duty", "session", "add", "api", "x")

	f.savePage(f.Admin, "bot/harness/typed", fleet.Harness{Version: 1, Pattern: "run/claude-terminal"})
	f.Stops(tool.Invalid, `"deliveries": "start"`, "bot", "create", "other", "--harness", "typed")

	// A version from anyone else does not count, and is not built upon.
	f.AddUser("eve", "goik")
	f.savePage("eve", "bot/api", fleet.Bot{Version: 1, Harness: "parrot", Approval: "dangerously-skip"})
	var want []string
	var calls sync.WaitGroup
	for i := range 6 {
		rule := fmt.Sprintf("Bash(gh pr view %d)", i)
		want = append(want, rule)
		calls.Go(func() { _ = f.Command("permission", "allow", "api", "--rule", rule).Run() }) // The roster shows what came of it.
	}
	calls.Wait()
	b := f.bot("api")
	if diff := cmp.Diff(want, slices.Sorted(slices.Values(b.Allow))); diff != "" || b.Approval != "auto" {
		t.Errorf("at %s, with grants:\n%s", b.Approval, diff)
	}

	f.change("session", "add", "api", "daily", "--prompt", "Work.", "--extra-arg=--quiet")
	ocxtest.Contains(t, f.sh("api", "echo $*; cat /etc/bot/instructions"), "--quiet auto", "Keeps $$secret:key$$ and ```.")

	// A restart that cannot start stops nothing, and a broken page hides no other.
	run := f.seat("api/daily").Run
	f.change("permission", "allow", "api", "--service", `forge={"url":"http://127.0.0.1:1","headers":{"key":"$$secret:forge$$"}}`)
	if answer := f.Try("restart", "api"); answer.OK || !strings.Contains(answer.Stopped, "forge") {
		t.Errorf("a restart without its secret: %+v", answer)
	}
	f.savePage(f.Admin, "bot/broken", map[string]int{"version": 9})
	text, _ := f.Text("roster")
	ocxtest.Contains(t, text, "api/daily", "mend the wiki page bot/broken")
	if s := f.seat("api/daily"); s.Run != run || s.State != "running" {
		t.Errorf("after the refusal it is %+v", s)
	}
}

func TestFleetFault4MailIsGivenOnce(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.hatch("api")
	f.change("session", "add", "api", "side", "--prompt", "Other work.", "--model", "small")
	const marks = "grep -o 'mark-[0-9]' talk/lines | xargs"
	f.sh("api", "echo mark-1 >memory/note; echo mine >home/note")
	f.prints("api/side", "cat memory/note; ls home; "+marks, "mark-1")

	f.until("api/main", "idle")
	f.change("pause", "api/main")
	paused := f.until("api/main", "paused")
	f.sh("api/side", "ocx message send api mark-$((2))")
	f.change("unpause", "api/main")
	f.prints("api", marks, "mark-1 mark-2")
	if run := f.until("api/main", "idle").Run; run != paused.Run {
		t.Errorf("an unpause with no change replaced the run")
	}

	f.Do("stop", paused.Run)
	f.until("api/main", "down")
	f.mail("api", "mark-3")
	f.Stops(tool.Conflict, "only the fleet", "rerun", paused.Run)
	f.Do("fleet", "up")
	f.prints("api", marks, "mark-1 mark-2 mark-3")
	f.until("api/main", "idle")
	f.change("restart", "api/main")
	f.prints("api", "cat home/note; "+marks, "mine\nmark-1 mark-2 mark-3")

	// What is read by hand is not given again.
	reading := f.order("api", "until ocx message check --peek | grep -q 'mar[k]-4'; do :; done; ocx message check | grep -c 'mar[k]-4'")
	f.mail("api", "mark-4")
	if got := reading(); got != "1" {
		t.Errorf("message check printed %q", got)
	}
	f.prints("api", marks, "mark-1 mark-2 mark-3")

	// A session that clears itself is not given that order again, and has its duty anew.
	f.sh("api", "ocx session clear api main")
	f.prints("api", "grep -c 'objectiv[e].:.Work' talk/lines; wc -l <talk/lines; cat home/note", "1\n2\nmine")

	last := f.seat("api/main").Run
	f.change("retire", "api")
	f.Ended(last)
	f.Stops(tool.Conflict, "retired", "message", "send", "api", "Hello.")
}

func TestFleetFault3ComesBackAsItWas(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.hatch("api")
	f.sh("api", "echo mark-1")
	f.change("permission", "approval", "api", "dangerously-skip")
	f.change("session", "change", "api", "main", "--model", "large")
	run := f.until("api/main", "idle").Run
	f.killEverything(run)
	f.Start()
	f.prints("api", "echo $*; grep -c 'mar[k]-1' talk/lines", "auto\n1")
	f.until("api/main", "idle")
	f.change("restart", "api")
	f.prints("api", "echo $*; grep -c 'mar[k]-1' talk/lines", "dangerously-skip large\n1")
}

func TestFleetFault7ABotIsHeldToItsLimits(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.hatch("api")
	f.change("bot", "create", "web", "--harness", "parrot")
	for script, want := range map[string]string{
		"ocx bot change web --charter Mine.":                     "needs the capability",
		"ocx permission allow web --rule 'Bash(gh pr view:*)'":   "only the bot itself",
		"ocx permission allow api --rule 'Bash(xargs:*)'":        "xargs",
		"ocx permission approval api dangerously-skip":           "Asked admin",
		"ocx temp make w --prompt Work. --harness wild":          "above what api/main may give",
		"ocx temp make w --prompt Work. --role boss":             "no role",
		"ocx create Work. --pattern run/claude --node " + f.Node: "may not be above its parent's",
	} {
		ocxtest.Contains(t, f.sh("api", script), want)
	}
	if b := f.bot("api"); len(b.Allow) > 0 || b.Approval != "auto" || len(b.Sessions) != 1 {
		t.Errorf("the bot is %+v", b)
	}

	f.change("permission", "approval", "api", "ask", "--temps")
	f.sh("api", "ocx temp make a --prompt Work.")
	ocxtest.Contains(t, f.sh("api/main/a", "echo at $1; ls memory; ocx temp make b --prompt Work.; ocx temp make c --prompt Work."), "at ask", "No such file", "may have one child")
	ocxtest.Contains(t, f.sh("api/main/a/b", "ocx temp make c --prompt Work."), "may have none")
	grandchild := f.seat("api/main/a/b").Run
	f.mail("api/main/a", "DO:ocx temp retire:OD")
	if ended, _ := f.Ended(grandchild); ended.Outcome != protocol.Stopped {
		t.Errorf("its child ended %+v", ended)
	}
	ocxtest.WaitFor(t, "its maker to be given its end", func() bool { return f.sh("api", "grep -c 'ende[d]' talk/lines") == "1" })
}

func TestFleetPutsAPromptToItsSponsor(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.hatch("api")
	run, dana := f.seat("api/main").Run, f.AddUser("dana", "goj4")
	for i, answer := range [][2]string{{"No", "status 1"}, {"Yes", "status 0"}} {
		asking := f.order("api", "echo make deploy | ocx permission ask -; echo status $?")
		question := nthQuestion(t, f.Project, run, i+1)
		ocxtest.Contains(t, question.To+question.Words, f.Admin, "make deploy")
		f.Do("post", question.Hash, "Yes", "--decision", dana)
		f.Do("post", question.Hash, answer[0], "--decision")
		ocxtest.Contains(t, asking(), answer[1])
	}
}

func TestFleetFault9AnEndlessExchangeEnds(t *testing.T) {
	t.Parallel()
	f := upFlock(t, "limits.turns_without_person=3")
	f.hatch("ping")
	f.hatch("pong")
	// Each keeps a script that mails the other the order to run its own.
	for _, pair := range [][2]string{{"ping", "pong"}, {"pong", "ping"}} {
		f.sh(pair[0], "echo ocx message send "+pair[1]+" D$(echo O):home/answer:O$(echo D) >home/answer; chmod +x home/answer")
	}
	f.sh("ping", "home/answer")
	f.Said(f.until("pong/main", "blocked").Run, "3 posts in a row")
	// A new conversation does not start the count again.
	f.change("session", "clear", "pong", "main")
	f.until("pong/main", "blocked")
	f.prints("pong", "echo released", "released")
}
