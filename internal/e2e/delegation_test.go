package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

func TestSendersWithR(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	dana := p.AddUser("dana", "goij4")
	p.Stops(tool.Refused, "", "create", "true", "--pattern", "run/shell", dana)
	p.Stops(tool.NotFound, `did you mean "dana"`, "sender", "dan")
	p.Do("sender", "dana")
	setSecret(t, p, "key", canary)
	p.SavePattern("run/keyed", p.Shell(`echo ${#KEY}`, "process.env.KEY=$$secret:key$$", `senders=["R"]`))

	if got := p.Output(p.Do("create", "x", "--pattern", "run/keyed", dana)); got != fmt.Sprintln(len(canary)) {
		t.Errorf("the open pattern printed %q", got)
	}
	p.Stops(tool.Refused, "differs from the newest run/keyed in process.command", "create", "x", "--pattern", "run/keyed", "--set", `process.command=["env"]`, dana)
	p.AddUser("laptop", "goN")
	p.Stops(tool.Refused, "not among the nodes", "create", "x", "--pattern", "run/keyed", "--node", "laptop", dana)

	send := func(layers protocol.Layers) string {
		return p.Push("dana", ocxtest.Forum("dana", "", p.RunText(layers)))
	}
	if got := p.Output(send(p.Shell(`pwd; unshare -U true 2>/dev/null || echo not nested`))); !strings.Contains(got, "/isolated/") || !strings.Contains(got, "not nested") {
		t.Errorf("the isolated run printed %q", got)
	}
	refusedWith(t, p, send(p.Shell("true", "process.env.KEY=$$secret:key$$")), "no secret")
	networked := p.Shell("true", "sandbox.network=true")
	refusedWith(t, p, send(networked), "r-senders.json")
	p.Write("root/settings/r-senders.json", "\ufeff{\r\n\"network\": true\r\n}\r\n")
	p.Output(send(networked))
	p.Write("root/settings/r-senders.json", `{"netwrk": true}`)
	refusedWith(t, p, send(p.Shell("true")), `did you mean "network"`)

	theirs, own := p.Send(p.Shell("true"), "--manual", "--node", p.Node), p.Send(p.Shell("true"), "--manual", "--node", p.Node, dana)
	p.Stops(tool.Refused, "only an admin", "stop", theirs, dana)
	p.Do("stop", own, dana)
	p.Do("sender", "dana", "--off")
	refusedWith(t, p, send(p.Shell("true")), "ocx sender dana")
}

// The steps by which an agent hands a task to another and takes over its patch, on a node with one slot.
func TestDelegatingATask(t *testing.T) {
	t.Parallel()
	p := ocxtest.New(t)
	p.Write("root/settings/node.json", `{"slots": 1}`)
	p.Start()
	task := p.Shell(`printf -- '--- a/greeting\n+++ b/greeting\n@@ -1 +1 @@\n-%s\n+hello, world\n' "$(cat greeting)" > ../task.patch`,
		`workspace=[{"step":"files","into":"$$workspace$$/tree"}]`, `process.unversioned_files=[{"at":"$$workspace$$/task.patch","as":"task-$$run$$.patch"}]`)
	layers := p.Checkout(`set -e
		field() { grep -o "\"$1\":\"[^\"]*" | head -n 1 | cut -d'"' -f4; }
		read -r run
		echo hello > greeting; fossil add greeting; fossil commit -m start --branch $USER
		checkin=$(fossil info | awk '/^checkout:/ { print $2 }')
		task=$(ocx --json create "Greet the world" --pattern /task.json --node $$node$$ --to $OCX_RUN --of $checkin | field run)
		read -r line; printf %s "$line" | grep -q "Run $task ended"
		hash=$(ocx thread $task --after $task | awk -v name=task-$task.patch '$1 == name { print $2 }')
		ocx --json unversioned_get task-$task.patch | field content | base64 -d > ~/task.patch
		test "$(fossil sha3sum ~/task.patch | cut -d' ' -f1)" = "$hash"
		patch -p1 < ~/task.patch; fossil addremove
		fossil diff | grep -q '^+hello, world'
		fossil commit -m merged; ocx post $task "Merged."
		ocx create 'echo second' --pattern run/shell --to $OCX_RUN --wait`,
		"process.session=true", "process.ends=true", `process.branches=["$$process_user$$"]`)
	// The variables in the task's pattern are the child's, so they must not be filled for the parent.
	text, err := json.Marshal(task)
	ocxtest.Must(t, err)
	pattern := strings.ReplaceAll(string(text), "$$", `$\u0024`)
	layers.Sandbox.CreatedFiles = []protocol.CreatedFile{{At: "/task.json", Text: pattern}}
	run := p.Send(layers)
	ocxtest.Contains(t, p.Output(run), "second")
	if _, sender, _ := p.Checkin("merged"); sender != "run-"+run[:8] {
		t.Errorf("the merge came from %q", sender)
	}
	ocxtest.Contains(t, p.Output(p.Do("create", `ocx create 'echo inner' --pattern run/shell --wait`, "--pattern", "run/shell")), "inner")
}

func TestChildrenAreNoWiderAndStopWithTheirParent(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	p.SavePattern("run/trunk", p.Checkout("echo x > x; fossil add x; fossil commit -m escaped; true", `senders=["R"]`))
	p.SavePattern("run/nest", p.SignedIn(`ocx create deeper --pattern run/nest --to $OCX_RUN 2>~/said || ocx post $OCX_RUN "$(cat ~/said)"; sleep 600`, `senders=["R"]`))
	ocxtest.Contains(t, p.Output(p.Do("create", "ocx create x --pattern run/trunk --wait", "--pattern", "run/shell")), "OCX refused")
	if hash, _, _ := p.Checkin("escaped"); hash != "" {
		t.Error("a child committed where its parent may not")
	}

	top := p.Do("create", "x", "--pattern", "run/nest")
	p.Said(top, "depth of 3")
	p.Do("stop", top)
	runs := 0
	for _, post := range p.Posts(top) {
		if post.Kind() == protocol.KindRun {
			if e, _ := p.Ended(post.Hash); e.Outcome == protocol.Stopped && e.By == p.Admin {
				runs++
			}
		}
	}
	if runs != 4 {
		t.Errorf("%d runs were stopped, want 4", runs)
	}
}

func TestAChildSpendsItsParentsTokens(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	service, calls := model(t)
	setSecret(t, p, "key", canary)
	p.SavePattern("run/spender", p.Shell("while :; do "+callModel+"; done", service, `senders=["R"]`))
	parent := p.Send(p.SignedIn(`ocx create x --pattern run/spender --to $OCX_RUN; sleep 600`, "limits.tokens=2000"))
	if e, _ := p.Ended(parent); e.Limit != "tokens" || calls.Load() != 2 {
		t.Errorf("after %d calls the parent ended: %s", calls.Load(), e.Summary())
	}
}
