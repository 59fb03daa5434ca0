package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ocx/internal/client"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/fossil/xfer"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

func block(json string) string { return "Words.\n\n```json\n" + json + "\n```" }

// barrier returns once the server has dealt with all that came before.
func barrier(p *ocxtest.Project) { p.Output(p.Send(p.Shell("true"))) }

func refusedWith(t *testing.T, p *ocxtest.Project, run, why string) {
	t.Helper()
	if e, _ := p.Ended(run); e.Outcome != protocol.Refused || !strings.Contains(e.Why, why) || len(p.Reports(run, protocol.KindStarted)) > 0 {
		t.Errorf("want a refusal with %q and no start, got %s: %s", why, e.Summary(), e.Why)
	}
}

type receipts struct {
	Receipts []struct{ Sender, Note, Party string }
}

func TestRunsFromOtherClients(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	p.AddUser("dana", "goi4")
	send := func(login, text string) string { return p.Push(login, ocxtest.Forum(p.Admin, "", text)) }

	refusedWith(t, p, send("dana", p.RunText(p.Shell("true"))), "dana may not")
	refusedWith(t, p, send(p.Admin, block(`{"ocx":2,"to":"node","run":{"sandbox":{},"limits":{"wal":"1s"},"process":{"command":["true"]}}}`)), `"wal"`)
	refusedWith(t, p, send(p.Admin, block(`{"ocx":2,"to":"node","run":[]}`)), "write an object")
	refusedWith(t, p, send(p.Admin, block(`{"ocx":2,"to":"dana","run":{"sandbox":{},"process":{"command":["true"]}}}`)), "no node")
	refusedWith(t, p, send(p.Admin, p.RunText(p.SignedIn("true", "process.user=dana"))), "dana is taken")

	old := send(p.Admin, block(`{"ocx":1,"kind":"run","node":"node","objective":"old","later":1,"sandbox":{"own_session":true},
		"process":{"command":["/bin/echo","$$objective$$ $$user$$"],"keep":{"stdout_when":"always"}}}`))
	if got := p.Output(old); got != "old run-"+old[:8]+"\n" {
		t.Errorf("the version 1 run printed %q", got)
	}
	elsewhere := protocol.Run{Layers: p.Shell("true")}.Message(p.Node, strings.Repeat("b", 40)).Text("For another machine.")
	run := send(p.Admin, elsewhere)
	barrier(p)
	if len(p.Posts(run)) != 1 {
		t.Error("a run for another clone was taken")
	}
	p.Push(p.Admin, ocxtest.Forum(p.Admin, run, block(`{"ocx":1,"kind":"stop","run":"`+run+`"}`)))
	if e, _ := p.Ended(run); e.Outcome != protocol.Stopped {
		t.Errorf("a waiting run that was stopped ended %s", e.Summary())
	}
}

func TestForgeriesChangeNothing(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	dana := p.AddUser("dana", "goi4j")
	run := p.Send(p.Shell("echo true"), "--manual")
	for _, body := range []string{`"started":{"values":{"process_user":"admin"}}`, `"ended":{"outcome":"exited","exit":0}`, `"stop":{}`} {
		p.Push("dana", ocxtest.Forum(p.Node, run, block(`{"ocx":2,"re":"`+run+`",`+body+`}`)))
	}
	edit := ocxtest.Forum(p.Admin, "", p.RunText(p.Shell("echo edited")))
	edit.Parents = []string{run}
	edited := p.Push("dana", edit)
	p.Push("dana", &artifact.Artifact{
		Kind: artifact.Wiki, Date: time.Now().Add(time.Hour), User: p.Admin, Page: "run/shell",
		Text: `{"sandbox":{},"process":{"command":["/bin/false"]}}`,
	})
	p.Stops(tool.Refused, "", "stop", run, dana)

	// An edit's hash names the first version.
	if s := ocxtest.Call[struct{ Runs []struct{ Run, State string } }](p, "status", edited).Runs[0]; s.Run != run || s.State != "waiting" {
		t.Fatalf("status = %+v", s)
	}
	p.Do("run", run)
	if out := protocol.OutputIn(p.Nth(run, protocol.KindEnded, 2).Words); out.Stdout != "true\n" {
		t.Errorf("the run printed %q", out.Stdout)
	}
	p.Output(p.Do("create", "true", "--pattern", "run/shell"))
	out, _ := p.Text("patterns")
	ocxtest.Contains(t, out, "a newer version from dana does not count")
}

func TestAuthorityIsJudgedOnce(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	lee := p.AddUser("lee", "a")
	allowed := p.Send(p.Shell("echo ran"), "--manual", lee)
	ocxtest.Must(t, p.Repo.SetLetters(t.Context(), "lee", "goi4"))
	denied := p.Push("lee", ocxtest.Forum("lee", "", p.RunText(p.Shell("true"))))
	p.Ended(denied)
	ocxtest.Must(t, p.Repo.SetLetters(t.Context(), "lee", "a"))
	runs := func() string { return string(ocxtest.Call[struct{ Runs json.RawMessage }](p, "status", "--all").Runs) }
	before := runs()

	// The index is derived: without it, the same judgments give the same answers, and nothing is written again.
	p.Crash()
	removeIndex(t, p)
	p.Start()
	if after := runs(); after != before {
		t.Errorf("before: %s\nafter:  %s", before, after)
	}
	p.Do("run", allowed)
	p.Output(allowed)
	refusedWith(t, p, denied, "lee may not")
	if n := len(p.Posts(denied)); n != 2 {
		t.Errorf("the refused run's thread has %d posts", n)
	}
	p.Stops(tool.Refused, "not allowed to send", "rerun", denied)
}

// adminClone returns a checkout of an ordinary clone, which pushes as a setup user.
func adminClone(t *testing.T, p *ocxtest.Project) *fossiltest.Dir {
	t.Helper()
	p.AddUser("root", "s")
	return fossiltest.Clone(t, p.URL, "root")
}

func TestACommittedFileIsNoPost(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	smuggled := func() []byte { return ocxtest.Forum(p.Admin, "", p.RunText(p.Shell("true"))).Encode() }
	together := smuggled()
	parent := adminClone(t, p).Commit(map[string]string{"notes.txt": string(together)})

	// The file can come a round before the check-in that lists it, and a true run in the same round.
	early, genuine := smuggled(), smuggled()
	checkin := (&artifact.Artifact{
		Kind: artifact.Checkin, Date: time.Now(), User: p.Admin, Comment: "a patch", Parents: []string{parent},
		Files: []artifact.File{{Name: "more.txt", Hash: artifact.Hash(early)}},
	}).Encode()
	p.Sync(p.Admin, xfer.File(artifact.Hash(early), early), xfer.File(artifact.Hash(genuine), genuine),
		xfer.Card{Name: "igot", Args: []string{artifact.Hash(checkin)}})
	barrier(p)
	ocxtest.Contains(t, ocxtest.Call[receipts](p, "receipt", artifact.Hash(genuine)).Receipts[0].Note, "announced with it")
	p.Sync(p.Admin, xfer.File(artifact.Hash(checkin), checkin))
	p.Output(artifact.Hash(genuine))

	for _, content := range [][]byte{together, early} {
		hash := artifact.Hash(content)
		if r := ocxtest.Call[receipts](p, "receipt", hash).Receipts[0]; r.Sender != "" || len(p.Posts(hash)) != 1 {
			t.Errorf("a committed file has the sender %q and %d posts in its thread", r.Sender, len(p.Posts(hash)))
		}
		p.Stops(tool.NotFound, "no run", "status", hash)
	}
}

func TestATagDoesNotMoveABranch(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	clone := adminClone(t, p)
	clone.Commit(map[string]string{"which": "trunk\n"})
	clone.Commit(map[string]string{"which": "side\n"}, "--branch", "side", "--tag", "trunk")
	if got := p.Output(p.Do("create", "cat which", "--pattern", "run/shell")); got != "trunk\n" {
		t.Errorf("a checkout of trunk holds %q", got)
	}
	if got := p.Output(p.Do("create", "cat which", "--pattern", "run/shell", "--of", "side")); got != "side\n" {
		t.Errorf("a checkout of side holds %q", got)
	}
}

func get(t *testing.T, browser *http.Client, method, url string, header ...string) (http.Response, string) {
	t.Helper()
	request, err := http.NewRequest(method, url, nil)
	ocxtest.Must(t, err)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := browser.Do(request)
	ocxtest.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	ocxtest.Must(t, err)
	return *response, string(body)
}

func TestNodesAnswerOnlyForTheirOwnRuns(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	p.AddUser("pool", "goN")
	p.AddUser("dana", "goi4")
	as := func(login string) *client.Client {
		c, err := client.New(client.Credentials{Server: p.URL, Login: login, Password: fossiltest.Password(login)})
		ocxtest.Must(t, err)
		return c
	}
	ctx, pool := t.Context(), as("pool")
	p.Do("environment", "--node", "pool")
	p.Stops(tool.Invalid, "several nodes", "create", "x", "--pattern", "run/shell")
	other := p.Send(p.Shell("true"), "--manual", "--node", p.Node)
	run := p.Send(p.SignedIn("true"), "--node", "pool")
	claim := func(id string) protocol.Claim {
		return protocol.Claim{Attempt: protocol.Attempt{Run: run, Clone: "machine"}, ID: id}
	}
	if _, err := as("dana").Claim(ctx, claim("x")); tool.KindOf(err) != tool.Refused {
		t.Errorf("a claim without N: %v", err)
	}
	if _, err := pool.Claim(ctx, protocol.Claim{Attempt: protocol.Attempt{Run: other, Clone: "machine"}, ID: "x"}); tool.KindOf(err) != tool.NotFound {
		t.Errorf("a claim of another node's run: %v", err)
	}

	winners := make(chan string, 8)
	for _, id := range strings.Split("abcdefgh", "") {
		go func() {
			if _, err := pool.Claim(ctx, claim(id)); err != nil {
				id = ""
			}
			winners <- id
		}()
	}
	winner := ""
	for range 8 {
		winner += <-winners
	}
	grant, err := pool.Claim(ctx, claim(winner))
	if len(winner) != 1 || err != nil || len(p.Reports(run, protocol.KindStarted)) != 1 {
		t.Fatalf("the winners are %q; claiming again: %v", winner, err)
	}

	var who struct{ Login string }
	process := pool.WithToken(grant.Token)
	if err := process.Call(ctx, "echo", map[string]string{"word": "x"}, &who); err != nil || who.Login != grant.ProcessUser {
		t.Errorf("the token is %q: %v", who.Login, err)
	}
	if _, err := process.Claim(ctx, claim("x")); tool.KindOf(err) != tool.Refused {
		t.Errorf("a claim by a token: %v", err)
	}

	// Once it is abandoned, the token is dead, and the node's own late report adds nothing.
	p.Do("stop", run, "--abandon")
	if err := process.Call(ctx, "echo", map[string]string{"word": "x"}, nil); tool.KindOf(err) != tool.Unauthenticated {
		t.Errorf("the token of a run that is over: %v", err)
	}
	if orders, err := pool.Orders(ctx, claim("").Attempt); err != nil || !orders.Gone {
		t.Errorf("orders = %+v, %v", orders, err)
	}
	_, err = pool.Report(ctx, protocol.Report{Attempt: claim("").Attempt, Ended: &protocol.Ended{Outcome: protocol.Stopped}})
	if ends := p.Reports(run, protocol.KindEnded); err != nil || len(ends) != 1 || ends[0].Ended.Outcome != protocol.Lost || !ends[0].Ended.IsFinal() {
		t.Errorf("ends = %+v, %v", ends, err)
	}
	if err := pool.Call(ctx, "node/99/work", struct{}{}, nil); err == nil || !strings.Contains(err.Error(), "version 1") {
		t.Errorf("a node of another version is told: %v", err)
	}
}

// removeIndex removes the index of a project whose server is down.
func removeIndex(t *testing.T, p *ocxtest.Project) {
	t.Helper()
	index, err := filepath.Glob(filepath.Join(record.Folder(p.Repository), "index-*"))
	if err != nil || len(index) == 0 {
		t.Fatalf("found no index: %v", err)
	}
	for _, file := range index {
		ocxtest.Must(t, os.Remove(file))
	}
}
