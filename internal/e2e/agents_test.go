//go:build agents

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

func TestAgentWorksRemembersAndCommits(t *testing.T) {
	forHarnesses(t, sessionHarnesses, func(t *testing.T, a *agentProject) {
		a.script("first-task", a.lookAround(), echoOverMCP,
			modeltest.Step{Shell: "echo one >notes.txt && fossil addremove && fossil commit -m 'Add notes'"})
		a.send("Do the first-task.")
		first := a.answered("first-task")
		ocxtest.Contains(t, first.Body, "Demonstrates:", a.URL+"/info/HASH", "mcp__ocx")
		ocxtest.Contains(t, first.Results()[0], a.installed, "keys: 0")
		ocxtest.Contains(t, first.Results()[1], "marmalade", a.user())

		a.script("second-task", modeltest.Step{Shell: "echo two >>notes.txt && fossil commit -m 'Add more notes'"})
		a.Do("post", a.run, "Now the second-task.", a.AddUser("bob", "oi24"))
		second := a.answered("second-task")
		ocxtest.Contains(t, second.Prompt(), "bob")
		ocxtest.Contains(t, second.Said(modeltest.Assistant), "Answer to first-task.")

		for _, comment := range []string{"Add notes", "Add more notes"} {
			if _, sender, branch := a.Checkin(comment); sender != a.user() || branch != a.user() {
				t.Errorf("%q came from %q on the branch %q, want %s for both", comment, sender, branch, a.user())
			}
		}
		ended := a.stop()
		a.checkAccount(ended)
		if ended.Workspace != "removed" {
			t.Errorf("its work is saved, yet its workspace is %s", ended.Workspace)
		}
	})
}

func TestAgentRemembersAfterAPause(t *testing.T) {
	forHarnesses(t, sessionHarnesses, func(t *testing.T, a *agentProject) {
		a.script("before-pause")
		a.script("after-pause")
		a.send("This is before-pause.")
		a.answered("before-pause")
		a.Do("stop", a.run, "--pause")
		a.Ended(a.run)
		a.model.On("before-pause") // A terminal is given its objective again.
		a.Do("resume", a.run)
		a.Nth(a.run, protocol.KindStarted, 2)
		a.post("This is after-pause.")
		ocxtest.Contains(t, a.answered("after-pause").Said(modeltest.Assistant), "Answer to before-pause.")
	})
}

func TestAgentAsksAsItsInstructionsSay(t *testing.T) {
	a := upAgent(t, claudeCode)
	defer a.explain()
	a.script("the-task")
	a.send("Do the-task.")
	a.answered("the-task")
	a.model.On("be-unsure", modeltest.Step{Shell: `eval "$(grep -e --stakes ~/instructions.md | sed 's/USER/` + a.Admin + `/')"`})
	a.post("Now be-unsure.")
	var question string
	ocxtest.WaitFor(t, "its question", func() bool {
		posts := a.Posts(a.run)
		question = posts[len(posts)-1].Hash
		return posts[len(posts)-1].Kind() == protocol.KindQuestion
	})
	a.script("the-second")
	a.Do("post", question, "B, the-second.", "--decision")
	a.answered("the-second")
}

func TestAgentLosesNoPostToItsProvider(t *testing.T) {
	forHarnesses(t, sessionHarnesses, func(t *testing.T, a *agentProject) {
		a.model.On("the-objective", modeltest.Step{Status: http.StatusUnauthorized})
		a.send("Here is the-objective.")
		a.said("refused the key")
		a.script("new-key")
		a.keep(a.service, "another-made-up-key")
		a.post("There is a new-key.")
		mended := a.answered("new-key")
		ocxtest.Contains(t, mended.Said(modeltest.User), "the-objective")
		ocxtest.Contains(t, mended.Key(), "another-made-up-key")

		a.model.On("busy-hour", modeltest.Step{Status: http.StatusTooManyRequests})
		a.post("This comes in the busy-hour.")
		a.said("rate limit")
		a.script("quiet-hour")
		a.post("This comes in the quiet-hour.")
		ocxtest.Contains(t, a.answered("quiet-hour").Said(modeltest.User), "busy-hour")

		failed := 0
		for _, r := range a.model.Requests() {
			if r.Status != http.StatusOK && !r.Aside {
				failed++
			}
		}
		if failed > 12 {
			t.Errorf("two failed turns took %d calls, want a few", failed)
		}
	})
}

func TestAgentGetsPostsAsText(t *testing.T) {
	forHarnesses(t, sessionHarnesses, func(t *testing.T, a *agentProject) {
		a.script("make-a-file", modeltest.Step{Shell: "echo content-$((6 * 7)) >/workspace/private.txt"})
		a.send("First make-a-file.")
		a.answered("make-a-file")
		for i, post := range []struct{ text, arrives string }{
			{"!touch /workspace/ran", "!touch /workspace/ran"},
			{"/clear", "/clear"},
			{"Look at @/workspace/private.txt", "/workspace/private.txt"},
			{"red \x1b[31m and \x1b[201~\r!touch /workspace/ran \x03", "!touch /workspace/ran"},
		} {
			cue := fmt.Sprintf("odd-post-%d", i)
			a.script(cue, modeltest.Step{Shell: "test -e /workspace/ran || echo nothing ran"})
			a.post(post.text + " " + cue)
			request := a.answered(cue)
			ocxtest.Contains(t, request.Prompt(), post.arrives)
			ocxtest.Contains(t, request.Results()[0], "nothing ran")
			ocxtest.Contains(t, request.Said(modeltest.Assistant), "Answer to make-a-file.")
			if strings.Contains(request.Body, "content-42") || strings.ContainsAny(request.Prompt(), "\x1b\x03") {
				t.Errorf("after %q, the model was sent the file or a control character", post.text)
			}
		}
	})
}

func TestAgentGetsTwentyPostsOnceAndInOrder(t *testing.T) {
	forHarnesses(t, sessionHarnesses, func(t *testing.T, a *agentProject) {
		posted := make(chan struct{})
		a.model.On("long-turn", modeltest.Step{After: posted, Say: "At last."})
		a.send("Take a long-turn.")
		a.asked("long-turn")
		var want []string
		for i := 1; i <= 20; i++ {
			want = append(want, fmt.Sprintf("remark-%02d", i))
			a.model.On(want[i-1])
			a.post(want[i-1])
		}
		a.script("remark-20")
		close(posted)
		for _, remark := range want { // Each has its own patience.
			a.asked(remark)
		}
		got := regexp.MustCompile(`remark-\d+`).FindAllString(a.answered("remark-20").Said(modeltest.User), -1)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("the conversation (-want +got):\n%s", diff)
		}
	})
}

func TestAgentTaskSharesAPatch(t *testing.T) {
	a := upAgent(t, codexTask)
	defer a.explain()
	const files = `printf 'one\r\n' >dos.txt; echo old >gone.txt; echo '*.log' >.gitignore; echo '* text=auto' >.gitattributes; echo old >tracked.log`
	a.Output(a.Send(a.Checkout(files + "; fossil addremove; fossil commit -m 'Add files'")))
	a.script("the-task", a.lookAround(), echoOverMCP, modeltest.Step{
		Shell: `printf 'two\r\n' >>dos.txt; rm gone.txt; mkdir sub; echo new >'sub/a name'; : >empty; echo new >tracked.log; echo stray >build.log`,
	})
	a.send("Do the-task.", "--of", "trunk")
	a.Output(a.run)
	results := a.answered("the-task").Results()
	ocxtest.Contains(t, results[0], a.installed, "keys: 0")
	ocxtest.Contains(t, results[1], "marmalade", a.user())
	ended, _ := a.Ended(a.run)
	a.checkAccount(ended)

	tree := t.TempDir()
	apply := exec.Command("/bin/sh", "-ec", files+`; fossil unversioned cat "$0" -R "$1" | patch -p1 --binary`, "codex-"+a.run+".patch", a.Repository)
	apply.Dir, apply.Env = tree, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + a.Home}
	if out, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("applying the patch: %v\n%s", err, out)
	}
	got := map[string]string{}
	for _, name := range []string{"dos.txt", "gone.txt", "sub/a name", "empty", "tracked.log", "build.log"} {
		if content, err := os.ReadFile(filepath.Join(tree, name)); err == nil {
			got[name] = string(content)
		}
	}
	if diff := cmp.Diff(map[string]string{"dos.txt": "one\r\ntwo\r\n", "sub/a name": "new\n", "empty": "", "tracked.log": "new\n"}, got); diff != "" {
		t.Errorf("the patched files (-want +got):\n%s", diff)
	}
}
