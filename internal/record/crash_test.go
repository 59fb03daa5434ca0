package record

import (
	"log/slog"
	"os"
	"sync"
	"testing"
	"time"

	"ocx/internal/authority"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/protocol"
	"ocx/internal/tool"
	"ocx/internal/vault"
)

var asAdmin = authority.Sender{Login: fossiltest.Admin, Letters: "as4", Party: authority.Person}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// reopen opens a repository as another process would.
func reopen(t *testing.T, path string) *Record {
	t.Helper()
	r, err := Open(t.Context(), path)
	must(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

func withRun(t *testing.T) (*Record, Run) {
	t.Helper()
	repo := fossiltest.New(t)
	fossiltest.AddUser(t, repo, "node", "goN")
	r := reopen(t, repo.Path)
	spec := protocol.Run{Layers: protocol.Layers{Sandbox: &protocol.Sandbox{}, Process: protocol.Process{Command: []string{"true"}}}}
	post := r.NewThread(asAdmin, "A run", spec.Message("node", "").Text("A run."))
	must(t, r.Write(t.Context(), asAdmin, post))
	run, err := r.Run(t.Context(), artifact.Hash(post.Encode()))
	must(t, err)
	return r, run
}

func kinds(t *testing.T, r *Record, run Run) (kinds string) {
	t.Helper()
	must(t, r.CatchUp(t.Context()))
	posts, err := r.Thread(t.Context(), run.Place, 0, 100, 0)
	must(t, err)
	for _, p := range posts {
		kinds += string(p.Kind) + " "
	}
	return kinds
}

func TestProcessesRaceForOneRun(t *testing.T) {
	first, run := withRun(t)
	var racers sync.WaitGroup
	for i, r := range []*Record{first, reopen(t, first.Repo.Path), reopen(t, first.Repo.Path), reopen(t, first.Repo.Path)} {
		racers.Go(func() {
			var err error
			if i%2 == 0 {
				_, err = r.End(t.Context(), run, protocol.Ended{Outcome: protocol.Stopped}, protocol.Output{})
			} else {
				_, err = r.Claim(t.Context(), "node", protocol.Claim{Attempt: protocol.Attempt{Run: run.Hash, Clone: "c"}, ID: string(rune('a' + i))})
			}
			if err != nil && tool.KindOf(err) != tool.Conflict {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	if got := kinds(t, first, run); got != "run started " && got != "run ended " {
		t.Errorf("the thread is %q", got)
	}
}

func TestWhatACrashLeftUnsentIsSent(t *testing.T) {
	r, run := withRun(t)
	node, err := r.reporter(t.Context(), run)
	must(t, err)
	started := r.NewReply(node, run.Place, run.Hash, protocol.Message{Re: run.Hash, Started: &protocol.Started{}}.Text("Started.")).Encode()
	_, err = r.Vault.Log(t.Context(), vault.Once{Key: openKey(run), Owner: "first", Sender: node, Hash: artifact.Hash(started), Unsent: started})
	must(t, err)

	next := reopen(t, r.Repo.Path)
	following := make(chan struct{})
	t.Cleanup(func() { <-following })
	go func() {
		defer close(following)
		next.Follow(t.Context(), slog.Default())
	}()
	_, err = next.Thread(t.Context(), run.Place, run.Seq, 1, time.Minute)
	must(t, err)
	for id, want := range map[string]tool.Kind{"first": "", "second": tool.Conflict} {
		_, err := next.Claim(t.Context(), "node", protocol.Claim{Attempt: protocol.Attempt{Run: run.Hash, Clone: "c"}, ID: id})
		if tool.KindOf(err) != want {
			t.Errorf("the %s claim: %v", id, err)
		}
	}
	if got := kinds(t, next, run); got != "run started " {
		t.Errorf("the thread is %q", got)
	}
}

func TestARepeatedClaimKeepsItsCheckin(t *testing.T) {
	ctx, repo := t.Context(), fossiltest.New(t)
	fossiltest.AddUser(t, repo, "node", "goN")
	r, dir := reopen(t, repo.Path), fossiltest.Checkout(t, repo)
	spec := protocol.Run{Layers: protocol.Layers{
		Workspace: []protocol.Step{{Step: protocol.StepDirectory, At: "$$root$$/$$run$$"}, {Step: protocol.StepFiles, Into: "$$workspace$$/tree"}},
		Sandbox:   &protocol.Sandbox{}, Process: protocol.Process{Command: []string{"true"}},
	}}
	post := r.NewThread(asAdmin, "A run", spec.Message("node", "").Text("A run."))
	must(t, r.Write(ctx, asAdmin, post))
	claim := protocol.Claim{Attempt: protocol.Attempt{Run: artifact.Hash(post.Encode()), Clone: "c"}, ID: "a"}
	first, err := r.Claim(ctx, "node", claim)
	must(t, err)

	dir.Commit(map[string]string{"newer": "than the start"})
	must(t, r.CatchUp(ctx))
	again, err := r.Claim(ctx, "node", claim)
	must(t, err)
	if again.Checkin != first.Checkin || again.Checkins["trunk"] != first.Checkin {
		t.Errorf("it started on %s, and is now granted %s with %v", first.Checkin, again.Checkin, again.Checkins)
	}
}

func TestWithoutItsVaultAllIsHistory(t *testing.T) {
	r, run := withRun(t)
	must(t, r.Close())
	must(t, os.Remove(Folder(r.Repo.Path)+"/vault.db"))
	after, err := reopen(t, r.Repo.Path).Run(t.Context(), run.Hash)
	if err != nil || after.State.Phase != protocol.Over || after.Sender.Party != authority.History {
		t.Errorf("%+v, %v", after, err)
	}
}

func TestAnEarlyClaimIsWonAtOnceAndBegunLater(t *testing.T) {
	r, run := withRun(t)
	ctx, attempt := t.Context(), protocol.Attempt{Run: run.Hash, Clone: "c"}
	first, second := protocol.Claim{Attempt: attempt, ID: "first", Early: true}, protocol.Claim{Attempt: attempt, ID: "second", Early: true}
	_, err := r.Claim(ctx, "node", first)
	must(t, err)
	_, claimErr := r.Claim(ctx, "node", second)
	_, beginErr := r.Begin(ctx, "node", second)
	if got := kinds(t, r, run); got != "run " || tool.KindOf(claimErr) != tool.Conflict || tool.KindOf(beginErr) != tool.Conflict {
		t.Fatalf("the thread is %q, and the loser got %v and %v", got, claimErr, beginErr)
	}
	must(t, r.Write(ctx, asAdmin, r.NewReply(asAdmin, run.Place, run.Hash, protocol.Message{Re: run.Hash, Stop: &protocol.Stop{}}.Text("Stop."))))
	for range 2 {
		if orders, err := r.Begin(ctx, "node", first); err != nil || orders.Asked == nil {
			t.Errorf("orders = %+v, %v", orders, err)
		}
	}
	if got := kinds(t, r, run); got != "run stop started " {
		t.Errorf("the thread is %q", got)
	}
}

func TestWordsThatOvertakeBeginAreKept(t *testing.T) {
	r, run := withRun(t)
	ctx, attempt := t.Context(), protocol.Attempt{Run: run.Hash, Clone: "c"}
	_, err := r.Claim(ctx, "node", protocol.Claim{Attempt: attempt, ID: "first", Early: true})
	must(t, err)
	for _, activity := range []protocol.Activity{protocol.Idle, protocol.Queued} {
		must(t, r.Progress(ctx, "node", protocol.Progress{Attempt: attempt, Activity: activity}))
	}
	if p, err := r.Vault.Progress(ctx, run.Hash); err != nil || p.Activity != protocol.Idle {
		t.Errorf("the run is %q, %v; want idle", p.Activity, err)
	}

	refused := &protocol.Ended{Outcome: protocol.Refused}
	_, err = r.Report(ctx, "node", protocol.Report{Attempt: protocol.Attempt{Run: run.Hash, Clone: "other"}, Ended: refused})
	if tool.KindOf(err) != tool.Conflict {
		t.Errorf("another machine's refusal got %v", err)
	}
	if got := kinds(t, r, run); got != "run started " {
		t.Errorf("the thread is %q", got)
	}

	r, run = withRun(t)
	attempt.Run = run.Hash
	_, err = r.Claim(ctx, "node", protocol.Claim{Attempt: attempt, ID: "first", Early: true})
	must(t, err)
	_, err = r.Report(ctx, "node", protocol.Report{Attempt: attempt, Ended: &protocol.Ended{Outcome: protocol.Lost}})
	must(t, err)
	if got := kinds(t, r, run); got != "run started ended " {
		t.Errorf("the thread is %q", got)
	}
}

// Fossil 2.21's forum page writes a post's bytes and its event in two transactions.
func TestAPostSeenHalfWrittenIsNotMissed(t *testing.T) {
	r, run := withRun(t)
	content := r.NewReply(asAdmin, run.Place, run.Hash, protocol.Message{Re: run.Hash, Stop: &protocol.Stop{}}.Text("Stop.")).Encode()
	must(t, r.Repo.Push(t.Context(), asAdmin.Login, [][]byte{content}))
	fossil := fossiltest.NewDir(t)
	fossil.Run("sql", "-R", r.Repo.Path, "UPDATE event SET objid = -objid WHERE objid = (SELECT max(rid) FROM blob)")
	before := kinds(t, r, run)
	fossil.Run("sql", "-R", r.Repo.Path, "UPDATE event SET objid = -objid WHERE objid < 0")
	if after := kinds(t, r, run); before != "run " || after != "run stop " {
		t.Errorf("the thread was %q, and then %q", before, after)
	}
}
