package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/tool"
)

type landAnswer struct {
	Checkin, Tip string
	Already      bool
	Notes        []string
}

// landingAgent commits twice in its first turn, merges trunk in its second, and commits again in its third.
const landingAgent = `exec 3>&1 >&2; set -e; cat >>~/heard; turn=$(wc -l <~/heard)
case $turn in
1) sed -i s/one/ONE/ notes; fossil commit --branch "$USER" -m 'Raise one'
   printf 'a\r\n' >dos; fossil add dos; fossil mv --hard old new; fossil commit -m 'Add dos' ;;
2) fossil pull && fossil merge --binary "" trunk; printf 'UNO\ntwo\nthree\n' >notes; fossil commit -m 'Merge trunk' ;;
3) echo more >more; fossil add more; fossil commit -m 'Add more' ;;
esac
echo "turn $turn done" >&3`

func TestLandARunsWork(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	person := fossiltest.Checkout(t, p.Repo)
	person.Commit(map[string]string{"notes": "one\ntwo\nthree\n", "old": "moves\n", "ocx-tests.json": `{"tests":[{"name":"t","command":["true"]}]}`})
	ticket := p.Do("ticket", "Raise it", "One is too low.")
	run := p.Send(p.Checkout(landingAgent, "process.session=true", "process.deliveries=start", "process.reply=stdout"), "--ticket", ticket)
	p.Said(run, "turn 1 done")
	p.Stops(tool.Refused, "capability i", "land", run, p.AddUser("lee", "go4"))

	person.Commit(map[string]string{"notes": "uno\ntwo\nthree\n", "theirs": "not the run's\n"})
	p.Stops(tool.Conflict, `"notes" (both changed the same lines)`, "land", run, "--force")
	// The fix is run as it is given.
	fix := p.Command()
	fix.Path, fix.Args = "/bin/sh", []string{"sh", "-c", `ocx() { "$0" "$@"; }; ` + p.Try("land", run).Fix, ocxtest.Binary}
	ocxtest.Must(t, fix.Run())
	p.Said(run, "turn 2 done")

	shown, _ := p.Text("diff", run)
	ocxtest.Contains(t, shown, "3 files, +2 -1", "was old", "-uno\n+UNO\n", "Merge trunk", "--output FILE")
	p.Do("diff", run, "--path", "dos", "--output", "dos.patch")
	if patch, _ := os.ReadFile(filepath.Join(p.Home, "dos.patch")); !strings.HasSuffix(string(patch), "+++ b/dos\n@@ -0,0 +1,1 @@\n+a\r\n") {
		t.Errorf("the saved patch is %q", patch)
	}

	first, _, branch := p.Checkin("Raise one")
	second, _, _ := p.Checkin("Add dos")
	tip, _, _ := p.Checkin("Merge trunk")
	p.Stops(tool.Refused, "--pattern run/build --of "+tip[:10], "land", run)
	p.Do("create", "Build it", "--pattern", "run/build", "--of", tip, "--wait")
	p.Do("audit", tip, "pass", "Good.", "the ticket")
	p.Do("audit", second, "pass", "Good.", "the ticket")
	p.Stops(tool.Refused, "ocx audit "+first[:10]+" pass", "land", run)
	p.Do("audit", first, "pass", "Good.", "the ticket")

	// Trunk moves on in the same file, and someone commits on top of the run's branch.
	trunk := person.Commit(map[string]string{"notes": "uno\ntwo\ntres\n", "old": "moves, edited\n"})
	person.Run("update", branch)
	foreign := person.Commit(map[string]string{"foreign": "unseen\n"})
	if a := p.Try("land", run, "--dry-run"); !a.OK || len(a.Changes) != 2 {
		t.Errorf("the dry run gave %+v", a)
	}
	landed := ocxtest.Call[landAnswer](p, "land", run, p.AddUser("dana", "goir"))
	ocxtest.Contains(t, strings.Join(landed.Notes, "\n"), "leaves out "+foreign[:10])
	merge, err := p.Repo.Artifact(t.Context(), landed.Checkin)
	ocxtest.Must(t, err)
	_, sender, on := p.Checkin(merge.Comment)
	person.Run("update", "trunk")
	got := []string{strings.Join(merge.Parents, " "), sender, on, merge.Comment, person.Run("ls"), person.Run("cat", "notes", "new")}
	want := []string{trunk + " " + tip, "dana", "trunk", "a test\n\n- Raise one\n- Add dos\n- Merge trunk\n\nLanded: " + run,
		"dos\nnew\nnotes\nocx-tests.json\ntheirs", "UNO\ntwo\ntres\nmoves, edited"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	ocxtest.Contains(t, person.Run("timeline", "-t", "ci", "-n", "1"), "*MERGE*")
	ocxtest.Contains(t, person.Run("test-integrity", "--parse"), " 0 errors")
	if again := ocxtest.Call[landAnswer](p, "land", run); !again.Already || again.Checkin != landed.Checkin {
		t.Errorf("landing again gave %+v", again)
	}
	shown, _ = p.Text("diff", run, "--stat")
	ocxtest.Contains(t, shown, "3 files, +2 -1", "It is on trunk")

	// The note was no turn, so this post is the third.
	person.Run("amend", foreign, "--branch", "aside")
	more := p.Do("post", run, "More, please.")
	p.Said(run, "turn 3 done")
	p.Do("land", run, "--force", "--close")
	p.Ended(run)
	var after []string
	for _, post := range p.Posts(run) {
		if strings.Contains(post.Text, "Not given") {
			t.Errorf("a note was drawn: %s", post.Text)
		}
		if post.Hash == more || strings.HasPrefix(post.Text, "turn 3") || strings.HasPrefix(post.Text, "Landed run "+run) {
			after = append(after, post.Text[:4])
		}
	}
	if diff := cmp.Diff([]string{"Land", "More", "turn", "Land", "Closed"}, append(after, p.Query(`SELECT status FROM ticket`)...)); diff != "" {
		t.Error(diff)
	}
	ocxtest.Contains(t, person.Run("timeline", "trunk", "-t", "ci", "-n", "1", "-W", "0"), "Add more Forced: ")
}

func TestLandingsDoNotForkTrunk(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	person := fossiltest.Checkout(t, p.Repo)
	base := person.Commit(map[string]string{"base": "base\n"})
	for _, branch := range []string{"a", "b", "c"} {
		person.Run("update", base)
		person.Commit(map[string]string{branch: branch}, "--branch", branch)
	}
	out := p.Output(p.Send(p.SignedIn(`ocx land a --force 2>&1; true`, `process.branches=["$$process_user$$"]`)))
	ocxtest.Contains(t, out, "it is on the branch trunk, and this run may commit only to")

	// Two of them work on the file, in processes of their own.
	var wg sync.WaitGroup
	for _, args := range [][]string{{"a"}, {"a", "-R", p.Repository}, {"b"}, {"c", "-R", p.Repository}} {
		wg.Go(func() {
			if out, err := p.Command(append([]string{"land", "--force"}, args...)...).CombinedOutput(); err != nil {
				t.Errorf("land %s: %v\n%s", args, err, out)
			}
		})
	}
	wg.Wait()
	person.Run("update", "trunk")
	got := append(p.Query(`SELECT count(*) FROM leaf JOIN tagxref USING(rid) WHERE value = 'trunk'`), person.Run("ls"))
	if diff := cmp.Diff([]string{"1", "a\nb\nbase\nc", "3"}, append(got, p.Query(`SELECT count(*) FROM plink WHERE NOT isprim`)...)); diff != "" {
		t.Error(diff)
	}

	// A landing that is moved off trunk does not hold its parent for ever.
	last, err := p.Repo.Artifact(t.Context(), ocxtest.Call[landAnswer](p, "diff", "trunk").Tip)
	ocxtest.Must(t, err)
	person.Run("amend", "trunk", "--branch", "mistake")
	again := ocxtest.Call[landAnswer](p, "land", last.Parents[1], "--force")
	if again.Already {
		t.Errorf("landing again gave %+v", again)
	}

	person.Run("update", "a")
	person.Commit(map[string]string{"a": "again"})
	_, err = p.Repo.LockLeaf(t.Context(), p.Admin, "a checkout", again.Checkin)
	ocxtest.Must(t, err)
	p.Stops(tool.Conflict, "admin is in the middle of a commit", "land", "a", "--force")
}

func TestCompare(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	trunk := fossiltest.Checkout(t, p.Repo).Commit(map[string]string{"ocx-tests.json": `{"tests":[{"name":"t","command":["grep","good","work"]}]}`})
	agent := p.Pattern(p.Checkout(`line=$(cat); echo "$line" >>~/heard
		[ -e work ] || { echo "$WORD" >work; fossil add work; fossil commit --branch "$USER" -m Work; } 2>&1
		echo "$WORD has heard $(wc -l <~/heard) lines, ending ${line##*:}"`,
		"process.session=true", "process.deliveries=start", "process.reply=stdout", `process.hears=["*"]`, "process.ends=true",
		`parameters={"word":{"default":"good"}}`, `process.env={"WORD":"$$with:word$$"}`))
	patcher := p.Pattern(p.Shell(`printf 'diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n' >~/patch`,
		"sandbox.network=true", `process.unversioned_files=[{"at":"$$workspace$$/patch","as":"$$run$$.patch"}]`))

	p.Stops(tool.NotFound, "run/nothing", "compare", "Work", "--pattern", agent, "--pattern", "nothing")
	p.Stops(tool.Invalid, "fits none", "compare", "Work", "--pattern", agent, "--pattern", patcher, "--with", "colour=red")
	p.Stops(tool.NotFound, "is no node", "compare", "Work", "--pattern", agent, "--pattern", patcher, "--node", "other")
	if posts := p.Query(`SELECT count(*) FROM event WHERE type = 'f'`); posts[0] != "0" {
		t.Errorf("refusals left %s posts", posts[0])
	}

	result := ocxtest.Call[struct {
		Thread, Checkin string
		Runs            []struct {
			Run, Outcome, Tests string
			Seconds             *float64
			Diff                json.RawMessage
		}
	}](p, "compare", "Work", "--pattern", agent, "--pattern", agent, "--pattern", patcher, "--with", "2:word=bad", "--wait")
	got := []string{result.Checkin}
	for _, r := range result.Runs {
		got = append(got, fmt.Sprintf("%s, %s, %s, timed: %v", r.Outcome, r.Tests, r.Diff, r.Seconds != nil))
	}
	if diff := cmp.Diff([]string{trunk,
		`replied, pass, {"files":1,"added":1,"removed":0}, timed: true`,
		`replied, fail, {"files":1,"added":1,"removed":0}, timed: true`,
		`exited 0, , {"files":1,"added":1,"removed":1}, timed: true`,
	}, got); diff != "" {
		thread, _ := p.Text("thread", result.Thread)
		t.Fatalf("%s\n%s", diff, thread)
	}
	// Since its objective, it has been given neither the other's reply nor any run's end.
	p.Do("post", result.Thread, "Hello")
	p.Said(result.Thread, `good has heard 2 lines, ending "Hello"`)

	table, _ := p.Text("comparison", result.Runs[0].Run)
	ocxtest.Contains(t, table, "word=bad", "1 file, +1 -1", "not metered")
	shown, _ := p.Text("diff", result.Runs[2].Run)
	ocxtest.Contains(t, shown, "has committed nothing", "ocx unversioned-get "+result.Runs[2].Run+".patch | base64 -d")
	p.Stops(tool.Conflict, "has committed nothing", "land", result.Runs[2].Run)
}
