//go:build long

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ocx/internal/ocxtest"
	"ocx/internal/tool"
)

func TestReviewQueue(t *testing.T) {
	t.Parallel()
	h := newHistorian(t, ocxtest.Up(t))
	dana, erin := h.AddUser("dana", "oi"), h.AddUser("erin", "oi")
	base := h.commit(h.root, "", "base", "a", "1", "b", "1")
	work := h.commit(base, "work", "work", "a", "2")
	trunk := h.commit(h.commit(base, "", "no change"), "", "other", "b", "2")
	h.tag(work, "+audited", "pass: my own")
	h.tag(work, "+ci", "pass")
	h.push("dana")
	h.wantQueue("with forged verdicts", "base, work, other")
	h.wantQueue("on one branch", "work", "--branch", "work")
	h.Stops(tool.NotFound, "nowhere", "unaudited", "--branch", "nowhere")

	h.Stops(tool.Refused, "their own", "audit", work, "pass", "fine", "the ticket", dana)
	h.Stops(tool.Invalid, "pass or fail", "audit", work, "good", "fine", "the ticket")
	ocxtest.Call[any](h.Project, "audit", work, "pass", "fine", "the ticket", "--dry-run")
	h.wantQueue("after a dry run", "work", "--checkin", work[:8])
	ocxtest.Call[any](h.Project, "audit", work[:8], "fail", "it <leaks>", "the ticket", erin)
	text, _ := h.Text("audit", "work", "pass", "fine", "the ticket")
	ocxtest.Contains(t, text, "still counts as failed", "erin", "it <leaks>")
	h.commit(trunk+" "+work, "early", "Landed: failed", "a", "2")
	h.tag(work, "-audited", "")
	h.tag(base, "+sym-audited", "pass: from a phone")
	h.push("erin")
	h.wantQueue("after audits", "other, Landed: failed")

	h.commit(trunk+" "+work, "", "Landed: plainly", "a", "2")
	h.commit(trunk+" "+work, "", "Landed: with more", "a", "2", "c", "1")
	h.commit(trunk+" "+work, "", "Landed: undoing trunk", "a", "2", "b", "1")
	h.push("dana")
	h.wantQueue("after landings", "other, Landed: with more, Landed: undoing trunk", "--branch", "trunk")

	for i := range 50 {
		trunk = h.commit(trunk, "", "more", "b", fmt.Sprint("version ", i))
	}
	h.push("dana")
	text, _ = h.Text("unaudited")
	ocxtest.Contains(t, text, "oldest 50 of 54")
}

func TestReviewFailuresReachTheSession(t *testing.T) {
	t.Parallel()
	h := newHistorian(t, ocxtest.Up(t))
	trunk := h.commit(h.root, "", "tests", "ocx-tests.json", testsThatRun("cat state; grep -q good state"))
	h.push(h.Admin)
	run := h.Send(h.Checkout(`read -r line; case $line in '{"run"'*)
		echo broken >state; fossil add state; fossil commit -m work --branch work
		ocx audit work pass mine task; ocx audit trunk pass theirs task; echo committed;; *) printf '%s\n' "$line";; esac 2>&1`,
		"process.session=true", "process.deliveries=start", "process.reply=stdout", `process.checkins=["w*"]`, "limits.turns_without_person=2"))
	ocxtest.Contains(t, h.Said(run, "committed").Text, "no one may audit their own", "Audited "+trunk[:10])
	work, _, _ := h.Checkin("work")

	h.Do("create", "build", "--pattern", "run/build", "--of", work)
	ocxtest.Contains(t, h.Said(run, `{"verdict":"ci"`).Text, work, h.Node, "broken")
	h.wantQueue("after the build", "work=fail")
	h.commit(trunk, "elsewhere", "not for it", "f", "1")
	wanted := h.commit(trunk, "wanted", "ask @bob", "f", "2")
	h.push(h.Admin)
	ocxtest.Contains(t, h.Said(run, `{"checkin"`).Text, fmt.Sprintf(`{"checkin":%q,"branch":"wanted","from":%q,"comment":"ask \u0040bob"}`, wanted, h.Admin))
	ocxtest.Call[any](h.Project, "audit", work, "pass", "kept quiet", "task")
	ocxtest.Call[any](h.Project, "audit", work, "fail", "mend it", "task")
	ocxtest.Contains(t, h.Said(run, `{"verdict":"audited"`).Text, `"text":"mend it"`)
	ocxtest.Call[any](h.Project, "audit", work, "fail", "once too often", "task")
	h.Said(run, "turns_without_person")
	for _, post := range h.Posts(run) {
		if strings.Contains(post.Text, "not for it") || strings.Contains(post.Text, "kept quiet") || strings.Contains(post.Text, "too often") {
			t.Errorf("the session was given %s", post.Text)
		}
	}
}

func TestReviewBuildsByTrunksTests(t *testing.T) {
	t.Parallel()
	h := newHistorian(t, ocxtest.Up(t))
	want := func(why, checkin, verdict, output string) {
		t.Helper()
		ended, out := h.Ended(h.Do("create", "exit 0", "--pattern", "run/build", "--of", checkin))
		if got := h.ci(checkin); got != verdict || !strings.Contains(out.Stdout, output) {
			t.Errorf("%s: ci is %q, want %q and %q; it %s %s: %+v", why, got, verdict, output, ended.Summary(), ended.Why, out)
		}
	}
	alone := h.commit(h.root, "alone", "its own list", "ocx-tests.json", testsThatRun("true"))
	h.push(h.Admin)
	want("trunk has no tests", alone, "", "no tests")
	pushWikiPage(h.Project, h.Admin, "run/environment", `{"test": "echo from the page; false", "caches": {"c": "/cache"}}`)
	want("the environment has", alone, "fail", "from the page")

	lacking := h.commit(h.root, "", "no toolchain", "ocx-tests.json", testsThatRun("no-such-compiler"))
	trunk := h.commit(lacking, "", "tests", "name", "trunk", "ocx-tests.json", testsThatRun("cat name >>/cache/log; echo [$(cat /cache/log)]; false"))
	edited := h.commit(trunk, "edited", "edit", "name", "edited", "ocx-tests.json", testsThatRun("true"))
	deleted := h.commit(trunk, "deleted", "delete", "name", "deleted", "ocx-tests.json", "")
	h.push(h.Admin)
	want("trunk's list as it then was", lacking, "", "was not found")
	want("trunk", trunk, "fail", "[trunk]")
	want("an edited list", edited, "fail", "[trunkedited]")
	want("a deleted list", deleted, "fail", "[trunkdeleted]")

	// Neither a run without verdict, nor a run's check-in that is moved to trunk, feeds trunk's cache.
	h.Ended(h.Do("create", "b", "--pattern", "run/build", "--of", edited, "--set", "process.verdict=false"))
	h.Output(h.Do("create", `echo moved >name; fossil commit -m moved --branch "$USER"`, "--pattern", "run/shell"))
	moved, _, _ := h.Checkin("moved")
	h.date = h.date.AddDate(0, 0, 1)
	h.tag(moved, "*branch", "trunk")
	h.push(h.Admin)
	want("a moved check-in", moved, "fail", "[trunkmoved]")
	want("trunk again", trunk, "fail", "[trunktrunk]")
}

func TestReviewCIBuildsEveryCheckin(t *testing.T) {
	t.Parallel()
	h := newHistorian(t, ocxtest.Up(t))
	ci := h.Do("create", "CI", "--pattern", "run/ci")
	h.Started(ci)
	page := ocxtest.Call[struct{ Text string }](h.Project, "wiki_read", "run/build").Text
	pushWikiPage(h.Project, h.Admin, "run/build", strings.Replace(page, `"senders": ["R"],`, "", 1))

	h.Crash()
	tip := h.commit(h.root, "", "tests", "state", "good", "ocx-tests.json", testsThatRun("grep -q good state"))
	want := map[string]string{tip: "pass"}
	for i, state := range []string{"bad", "good", "bad", "good"} {
		want[h.commit(tip, fmt.Sprint("side/", i), state, "state", state)] = map[string]string{"good": "pass", "bad": "fail"}[state]
	}
	h.push(h.Admin)
	h.Start()
	ocxtest.Contains(t, h.Said(ci, "Builds are waiting").Text, "not open to R")
	pushWikiPage(h.Project, h.Admin, "run/build", page)
	for checkin, verdict := range want {
		ocxtest.WaitFor(t, "a build of each check-in", func() bool { return h.ci(checkin) != "" })
		if got := h.ci(checkin); got != verdict {
			t.Errorf("%s: ci is %s, want %s", checkin, got, verdict)
		}
	}
	builds := 0
	for _, post := range h.Posts(ci)[1:] {
		if post.Run != nil {
			builds++
		}
	}
	if builds != len(want) {
		t.Errorf("%d check-ins got %d builds", len(want), builds)
	}
}

func TestReviewCIOnANodeWhoseLoginNeedsQuoting(t *testing.T) {
	t.Parallel()
	const login = `lab's$node`
	h := newHistorian(t, ocxtest.Up(t))
	h.Serve(h.Command("--json", "daemon", h.AddUser(login, "goN"), "--root", filepath.Join(h.Home, "lab")), new(any))
	h.Do("environment", "--node", login)
	ci := h.Do("create", "CI", "--pattern", "run/ci", "--login", login)
	h.Started(ci)
	tip := h.commit(h.root, "", "tests", "ocx-tests.json", testsThatRun("true"))
	h.push(h.Admin)
	ocxtest.WaitFor(t, "a build", func() bool { return h.ci(tip) == "pass" })
	var went []string
	for _, post := range h.Posts(ci) {
		if post.Run != nil {
			went = append(went, post.To)
		}
	}
	if len(went) < 2 || !slices.Equal(went, slices.Repeat([]string{login}, len(went))) {
		t.Errorf("the session and its build went to %q", went)
	}
}
