//go:build long

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"ocx/internal/fleet"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/root"
	"ocx/internal/tool"
)

// These tests are of commands that come at once, in quick succession, or to a bot that is broken.

func TestFleetRefusesATargetThatIsNoBot(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.change("bot", "create", "api", "--harness", "parrot")
	f.Do("rules", "build", "--pages")
	for _, verb := range []string{"pause", "unpause", "restart", "retire"} {
		f.Stops(tool.Invalid, "names no session", verb, "api/")
		f.Stops(tool.NotFound, "no bot", verb, fleet.Defaults)
	}
	f.Stops(tool.Invalid, "names no session", "permission", "approval", "api/", "dangerously-skip")
	f.Stops(tool.Conflict, "is taken", "bot", "create", fleet.Defaults, "--harness", "parrot")
	f.Do("rules", "build")
}

func TestFleetSaysWhatWouldWork(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.Stops(tool.NotFound, `did you mean "parrot"`, "fleet", "init", "--harness", "parot")
	f.change("fleet", "init", "--harness", "parrot")
	ocxtest.Contains(t, f.Try("fleet", "init", "--harness", "wild").Fix, "bot change manager --harness wild")
	f.Stops(tool.Refused, "for its job", "skills", "remove", "manager", "grooming")
	f.Stops(tool.Invalid, "manager/main", "permission", "allow", "manager", "--service", `no name={"url":"x"}`)
	says(t, f.Project, "permission disallow manager --host example.com", `has no "example.com"`)
}

func TestFleetRestsAndMendsABrokenBot(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.change("bot", "create", "api", "--harness", "parrot")
	unsafe := fleet.Session{Prompt: "Work.", ExtraArgs: []string{"--loud"}}
	f.savePage(f.Admin, "bot/api", fleet.Bot{
		Version: 1, Sponsor: f.Admin, Harness: "parrot", Approval: "auto", Rules: []string{"gone"}, Hosts: []string{"no host"},
		Sessions: map[string]fleet.Session{"one": unsafe, "two": unsafe},
	})
	for _, target := range []string{"api/one", "api", "api"} {
		f.change("pause", target)
	}
	f.Stops(tool.Refused, "--louder", "session", "change", "api", "one", "--extra-arg=--louder")
	f.change("permission", "disallow", "api", "--host", "no host")
	f.change("bot", "change", "api", "--drop-rule", "gone")
	f.change("session", "change", "api", "one", "--extra-arg=default")
	f.change("session", "change", "api", "two", "--extra-arg=default")
	f.change("unpause", "api")
	f.prints("api/two", "echo mended", "mended")
}

func TestFleetStopsNothingForAProgramThatIsMissing(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.hatch("api")
	f.change("permission", "allow", "api", "--program", "no-such-program")
	ocxtest.WaitFor(t, "health to name the program", func() bool {
		text, _ := f.Text("fleet", "health")
		return strings.Contains(text, `lacks the program "no-such-program"`)
	})
	f.Stops(tool.Setup, "no-such-program", "restart", "api")
	f.prints("api", "echo awake", "awake")
}

func TestFleetKeepsTheRunThroughAQuickPause(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.hatch("api")
	run := f.mail("api", "DO:test -e unsaved || { touch unsaved; trap '' TERM; ocx post $OCX_RUN slow$((0))ly; sleep 999; }:OD")
	f.Said(run, "slow0ly")
	f.change("pause", "api")
	if moves := f.change("unpause", "api").Moves; len(moves) != 1 || moves[0].Did != "resumed" {
		t.Fatalf("the unpause did %+v", moves)
	}
	f.prints("api", "ls unsaved", "unsaved")
}

func TestFleetLeavesNoRunOfABotRetiredDuringARestart(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.hatch("api")
	var calls sync.WaitGroup
	for _, verb := range []string{"restart", "restart", "restart", "retire"} {
		calls.Go(func() { _ = f.Command(verb, "api").Run() }) // A restart that comes last is refused.
	}
	calls.Wait()
	if moves := f.change("fleet", "up").Moves; len(moves) > 0 || !f.bot("api").Retired {
		t.Errorf("it was left to fleet up to do %+v", moves)
	}
}

func TestFleetHoldsTheCapAgainstCallsAtOnce(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.hatch("api")
	f.change("permission", "role", "api", "helper", "--cap", "2", "--model", "small")
	out := f.sh("api", "for n in a b c d e f; do ocx temp make $n --harness parrot --prompt Work. & done; wait")
	sessions := f.bot("api").Sessions
	if len(sessions) != 3 || strings.Count(out, "which is its cap") != 4 {
		t.Fatalf("it has %d sessions, after:\n%s", len(sessions), out)
	}
	f.prints("api/"+sessions[1].Name, "echo $2", "small")
}

func TestFleetGivesATemporarySessionNoneOfItsNamesakesMail(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.hatch("api")
	f.sh("api", "ocx temp make a --prompt First.")
	f.Said(f.mail("api/main/a", "DO:trap '' TERM; ocx post $OCX_RUN slow$((0))ly; sleep 999:OD"), "slow0ly")
	ocxtest.Contains(t, f.sh("api", "ocx temp retire a; ocx message send api/main/a Late.; ocx temp make a --prompt Second."), "no temporary session")
	f.prints("api/main/a", "echo awake", "awake") // Given that mail again, it would sleep.
}

func TestFleetGivesNoMailAgainOnANodeThatItComesBackTo(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.hatch("api")
	f.sh("api", "echo mark-1")
	run := f.until("api/main", "idle").Run
	cursors, err := filepath.Glob(filepath.Join(root.Dir(f.Root).Runs(), "seats", "*.json"))
	ocxtest.Must(t, err)
	left, err := os.ReadFile(cursors[0])
	ocxtest.Must(t, err)
	f.sh("api", "echo mark-2")
	f.until("api/main", "idle")
	f.Do("stop", run)
	f.Ended(run)

	// Had it read the second on another node, this one would know only of the first.
	ocxtest.Must(t, os.WriteFile(cursors[0], left, 0o600))
	f.Do("fleet", "up")
	f.prints("api", "grep -o 'mark-[0-9]' talk/lines | xargs", "mark-1 mark-2")
}

func TestFleetChecksAllItsMailOnATerminal(t *testing.T) {
	t.Parallel()
	f := upConsole(t)
	reading := f.order("api", "until ocx message check --peek | grep -q 'mar[k]-2'; do :; done; ocx message check | grep -o 'mark-[0-9]' | xargs")
	f.mail("api", "mark-1")
	f.mail("api", "mark-2")
	if got := reading(); got != "mark-1 mark-2" {
		t.Errorf("message check printed %q", got)
	}
}

func TestFleetReplacesARunOnceWhenAskedTwice(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.hatch("api")
	f.hatch("web")
	if out := f.sh("api", "ocx session clear api main; ocx session clear api main"); strings.Count(out, "started run") != 1 {
		t.Errorf("a session that cleared itself twice in a turn was told:\n%s", out)
	}
	for _, command := range [][]string{{"restart", "api"}, {"restart", "api/main"}, {"session", "clear", "api", "main"}} {
		command = append(command, "--run", f.seat("api/main").Run)
		if first, again := f.change(command...), f.change(command...); len(first.Moves) != 1 || len(again.Moves) != 0 {
			t.Errorf("%q did %+v, and then %+v", command, first.Moves, again.Moves)
		}
	}
	f.Stops(tool.Invalid, "is not of api", "restart", "api", "--run", f.seat("web/main").Run)
}

func TestFleetWaitsForNoReplyFromARunThatIsOver(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.hatch("api")
	f.Do("stop", f.seat("api/main").Run)
	f.until("api/main", "down")
	says(t, f.Project, "message send api Hello --wait", "the mail waits")
}

func TestFleetKeepsAPromptOpenWhileTheServerIsAway(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.hatch("api")
	asking := f.order("api", "echo make deploy | ocx permission ask -; echo status $?")
	run := f.seat("api/main").Run
	question := nthQuestion(t, f.Project, run, 1)
	ocxtest.WaitFor(t, "the hook to know its question", func() bool {
		text, _ := f.Text("logs", run)
		return strings.Contains(text, "Waiting for the answer")
	})
	f.Crash()
	f.Start()
	f.Do("post", question.Hash, "Yes", "--decision")
	ocxtest.Contains(t, asking(), "status 0")
}

func TestFleetRefusesAHarnessWhoseLevelsHaveNoOrder(t *testing.T) {
	t.Parallel()
	f := upFlock(t, `parameters={"approval":{"choices":["auto"]},"model":{"default":""}}`)
	f.Stops(tool.Invalid, "ordered", "bot", "create", "api", "--harness", "parrot")
}

func TestFleetClosesAProposalWhoseAskerWasShunned(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.change("fleet", "init", "--harness", "parrot")
	var asked struct{ Result fleet.Outcome }
	ocxtest.Must(t, json.Unmarshal([]byte(f.sh("manager", "ocx --json bot create api --harness parrot")), &asked))
	asker := f.seat("manager/main").Run

	// The index forgets a shunned run only when it is made again.
	f.Crash()
	fossil := fossiltest.NewDir(t)
	fossil.Run("sql", "-R", f.Repository, ".timeout 30000", "INSERT INTO shun(uuid) VALUES ('"+asker+"')")
	fossil.Run("rebuild", f.Repository)
	removeIndex(t, f.Project)
	f.Start()
	f.Stops(tool.NotFound, "no run", "status", asker)

	f.Do("post", asked.Result.Question, "Yes", "--decision")
	ocxtest.Contains(t, f.closing(asked.Result.Question), "the change is made")
}
