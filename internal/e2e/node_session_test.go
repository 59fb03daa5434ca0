package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

const (
	asSession = `process.session=true`
	byTurns   = `process.deliveries="start"`
)

// heard checks the lines that a session wrote to a file: "run" for the first line, else the post's text.
func (n node) heard(run string, want ...string) {
	n.t.Helper()
	var got []string
	ocxtest.WaitFor(n.t, fmt.Sprint("the lines ", want), func() bool {
		got = nil
		for _, m := range regexp.MustCompile(`(?m)^\{"(run)".*\}$|"text":"(.*)"\}$`).FindAllStringSubmatch(n.read(run, "lines"), -1) {
			got = append(got, m[1]+m[2])
		}
		return len(got) >= len(want)
	})
	if diff := cmp.Diff(want, got); diff != "" {
		n.t.Fatalf("the session's lines:\n%.2000s", diff)
	}
}

func (n node) awaitDelivery(run, post string) {
	n.t.Helper()
	ocxtest.WaitFor(n.t, "the delivery in status", func() bool {
		_, last := n.standing(run)
		return last == post
	})
}

func TestNodeFeedGivesUnreadLinesAgain(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	// In its first life it takes two lines, and then reads no more.
	run := n.Send(n.Shell(`[ -e lines ] && exec cat >> lines; for i in 1 2; do read -r l; echo "$l" >> lines; done; `+uniqueSleep(), asSession))
	one := n.Do("post", run, "one")
	long := strings.Repeat("x", 100_000)
	n.Do("post", run, "two")
	n.Do("post", run, long)
	n.heard(run, "run", "one")
	ocxtest.WaitFor(t, "the cursor", func() bool {
		cursor, _ := n.folder(run).Cursor().Load()
		return cursor.After == one
	})
	n.Do("stop", run, "--pause")
	n.ends(run, 1, "paused")
	three := n.Do("post", run, "three")
	n.Do("resume", run)
	n.heard(run, "run", "one", "run", "two", long, "three")
	n.awaitDelivery(run, three)

	// A person's post brings a lost session back.
	n.signal(run, syscall.SIGKILL)
	n.ends(run, 2, "lost")
	n.Do("post", run, "four")
	n.heard(run, "run", "one", "run", "two", long, "three", "run", "four")
}

func TestNodeFeedEndsWithItsProcess(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	run := n.Send(n.Shell("read -r run; read -r post; echo $post; exit 4", asSession))
	n.Do("post", run, "see @/etc/passwd")
	_, out := n.ends(run, 1, "exited 4")
	ocxtest.Contains(t, out.Stdout, `u0040/etc/passwd`)
}

func TestNodeStopsAProgramThatNeverReads(t *testing.T) {
	t.Parallel()
	n, sleep := upNode(t, ""), uniqueSleep()
	for _, sets := range [][]string{nil, {asSession}, {asSession, byTurns}} {
		run := n.Do("create", strings.Repeat("long ", 20_000), "--pattern", n.Pattern(n.Shell("echo up > up; "+sleep, sets...)))
		n.await(run, "up", "up")
		n.Do("stop", run)
		n.ends(run, 1, "stopped")
	}
	noSurvivor(t, sleep)
}

func TestNodeTurns(t *testing.T) {
	t.Parallel()
	n, sleep := upNode(t, ""), uniqueSleep()
	run := n.Send(n.SignedIn(`read -r l; echo "$l" >> lines; (`+sleep+` &); case $l in
		*'"run"'*) echo hello;;
		*itself*) ocx post $OCX_RUN by-itself;;
		*fail*) echo 'bad *news*' >&2; exit 2;;
		*huge*) yes | head -c 5000000;;
		*slow*) `+awaitGo+`echo at-last;;
		esac`, asSession, byTurns, `process.reply="stdout"`))
	for _, text := range []string{"itself", "quiet", "fail", "huge", "slow"} {
		n.Do("post", run, text)
	}
	n.heard(run, "run", "itself", "quiet", "fail", "huge", "slow")
	n.Do("stop", run, "--pause")
	n.ends(run, 1, "paused")
	n.release(run)
	n.Do("resume", run)
	n.Said(run, "at-last")
	n.heard(run, "run", "itself", "quiet", "fail", "huge", "slow", "slow")
	n.awaitStanding(run, "idle")
	noSurvivor(t, sleep)

	var replies []string
	for _, post := range n.Posts(run) {
		if post.Sender == "run-"+run[:8] {
			replies = append(replies, post.Text[max(len(post.Text)-70, 0):])
		}
	}
	slices.Sort(replies)
	if len(replies) != 4 || !slices.Equal(replies[1:], []string{"at-last", "by-itself", "hello"}) || !strings.Contains(replies[0], "Cut here") {
		t.Errorf("the replies end %q", replies)
	}
	note := n.Said(run, "A turn of run")
	if ocxtest.Contains(t, note.Text, "exited 2", "\n    bad *news*"); note.Sender != n.Node {
		t.Errorf("the note is from %s", note.Sender)
	}
}

func TestNodeLoopGuards(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	notes := func(run string) (count int) {
		for _, post := range n.Posts(run) {
			if post.Sender == n.Node && strings.HasPrefix(post.Text, "Holding posts") {
				count++
			}
		}
		return count
	}
	run := n.Send(n.Shell("cat >> lines", asSession, byTurns, `process.hears=["*"]`, `limits.turns_without_person=2`))
	n.Output(n.Send(n.SignedIn("for i in 1 2 3 4; do ocx post " + run + " r$i; done")))
	n.Said(run, "turns_without_person")
	n.Do("stop", run, "--pause")
	n.ends(run, 1, "paused")
	n.Do("resume", run)
	n.awaitStanding(run, "blocked")
	n.heard(run, "run", "r1", "r2")
	n.Do("post", run, "person")
	n.heard(run, "run", "r1", "r2", "r3", "r4", "person")

	hourly := n.Send(n.Shell("cat >> lines", asSession, `limits.deliveries_per_hour=2`))
	for i := range 4 {
		n.Do("post", hourly, fmt.Sprint("p", i))
	}
	n.Said(hourly, "deliveries_per_hour")
	n.heard(hourly, "run", "p0", "p1")
	n.Do("stop", hourly)
	if ended, _ := n.ends(hourly, 1, "stopped"); notes(run) != 1 || notes(hourly) != 1 || ended.Workspace != protocol.Removed {
		t.Errorf("the sessions have %d and %d notes, and the workspace is %q", notes(run), notes(hourly), ended.Workspace)
	}
}
