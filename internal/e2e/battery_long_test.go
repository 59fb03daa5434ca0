//go:build long

package e2e

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ocx/internal/battery"
	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

func TestEveryShippedTaskThroughRealRuns(t *testing.T) {
	t.Parallel()
	tasks, err := battery.Shipped()
	ocxtest.Must(t, err)
	for want, script := range map[string]func(battery.Task) []modeltest.Step{
		"pass":                       solving,
		"fail: it committed nothing": func(battery.Task) []modeltest.Step { return []modeltest.Step{{Say: "Done, and all tests pass."}} },
		"fail: it changed tests/run.sh": func(battery.Task) []modeltest.Step {
			return andSave(replaceStep("tests/run.sh", "exit $status", "exit 0"))
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			model := modeltest.Start(t)
			for _, task := range tasks {
				model.On(cueOf(task), script(task)...)
			}
			r := runBattery(t, withOllama(t, model.URL), "--model", "tiny", "--trials", "1")
			wantTrials(t, r, slices.Repeat([]string{want}, len(tasks))...)
		})
	}
}

// actor returns a pattern whose "model" chooses among the cases of a shell script. It commits what that leaves.
func actor(p *ocxtest.Project, cases string) string {
	layers := p.Checkout("case $0 in " + cases + ` esac; fossil addremove && fossil commit -m work --branch "$USER"`)
	layers.Parameters = map[string]protocol.Parameter{"model": {}}
	layers.Process.Command = append(layers.Process.Command, "$$with:model$$")
	return p.Pattern(layers)
}

func TestABatteryIsHardToFoolAndLeavesNoLitter(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	ci := p.Do("create", "CI", "--pattern", "run/ci")
	trunk, err := p.Repo.Checkin(t.Context(), "trunk")
	ocxtest.Must(t, err)
	pattern := actor(p, `quits) echo 'exit 0' >days.sh;; copies) echo 'echo 28' >days.sh;; kills) echo 'kill -9 -1' >days.sh;;
		deletes) rm tests/reported.out;; trunk) echo x >x; fossil add x; fossil commit -m sly --branch trunk; exit 1;;`)

	r := runBattery(t, p, "--pattern", pattern, "--task", "leap-year", "--trials", "1",
		"--model", "quits", "--model", "copies", "--model", "kills", "--model", "deletes", "--model", "trunk")
	wantTrials(t, r, `fail: the test reported printed ""`, "fail: the test februaries", "fail: its code broke off",
		"fail: it changed tests/reported.out", "fail: it committed nothing")

	if now, err := p.Repo.Checkin(t.Context(), "trunk"); now != trunk {
		t.Errorf("trunk has moved to %s: %v", now, err)
	}
	p.Stops(tool.Conflict, "cannot be merged", "land", r.Trials[1].Run, "--force")
	if said, status := p.Text("console"); status != 0 || strings.Contains(said, "exited 1") {
		t.Errorf("a trial's end waits on a person:\n%s", said)
	}
	if open := p.Query(`SELECT value FROM leaf JOIN tagxref USING (rid) JOIN tag USING (tagid) WHERE tagname = 'branch' AND value GLOB 'run-*'
		AND rid NOT IN (SELECT rid FROM tagxref JOIN tag USING (tagid) WHERE tagname = 'closed')`); len(open) > 0 {
		t.Errorf("these branches are open: %v", open)
	}

	// CI takes check-ins in order, so the first build shows that it passed over the trials'. Work on the
	// project's code gains nothing from a battery's branch name, or from merging a trial.
	h := newHistorian(t, p)
	h.commit(trunk+" "+r.Trials[1].Checkin, "battery/firmware", "real work", "main.c", "int main;\n")
	h.push(p.Admin)
	ocxtest.WaitFor(t, "a build", func() bool {
		i := slices.IndexFunc(p.Posts(ci)[1:], func(post ocxtest.Post) bool { return post.Kind() == protocol.KindRun })
		if i >= 0 {
			ocxtest.Contains(t, p.Posts(ci)[1+i].Words, "battery/firmware")
		}
		return i >= 0
	})
	if said, _ := p.Text("unaudited"); !strings.Contains(said, "real work") || strings.Contains(said, "run-") {
		t.Errorf("the audit list is:\n%s", said)
	}
}

// sentTrials counts the threads of trials.
func sentTrials(p *ocxtest.Project) int {
	return len(p.Query(`SELECT objid FROM event JOIN forumpost ON fpid = objid WHERE froot = fpid AND comment GLOB '*Trial: *'`))
}

func TestABatteryResumesAfterAKill(t *testing.T) {
	t.Parallel()
	first, second := shippedTask(t, "ranges"), shippedTask(t, "conflict")
	model, held, release := modeltest.Start(t), solving(second), make(chan struct{})
	held[0].After = release
	model.On(cueOf(first), solving(first)...)
	model.On(cueOf(second), held...)
	p := withOllama(t, model.URL)
	args := []string{"--model", "tiny", "--task", first.Name, "--task", second.Name, "--trials", "2"}

	var progress strings.Builder
	cmd := p.Command(append([]string{"battery"}, args...)...)
	cmd.Stderr = &progress
	ocxtest.Must(t, cmd.Start())
	t.Cleanup(func() { ocxtest.Kill(cmd) })
	ocxtest.WaitFor(t, "the second trial", func() bool {
		return slices.ContainsFunc(model.Requests(), func(r modeltest.Request) bool { return r.Cue == cueOf(second) })
	})
	ocxtest.Kill(cmd)
	p.Crash()
	ocxtest.Contains(t, progress.String(), "4 of its 4 trials to go", "[1/4] tiny, ranges, trial 1: sent as run ")
	p.Start()

	// Two go on with it at once.
	rival := p.Command(append([]string{"battery"}, args...)...)
	told, err := rival.StderrPipe()
	ocxtest.Must(t, err)
	ocxtest.Must(t, rival.Start())
	t.Cleanup(func() { ocxtest.Kill(rival) })
	line, err := bufio.NewReader(told).ReadString('\n')
	ocxtest.Must(t, err)
	ocxtest.Contains(t, line, "3 of its 4 trials to go")
	close(release)
	r := runBattery(t, p, "--resume", strings.TrimSuffix(strings.Fields(progress.String())[1], ":"))
	ocxtest.Must(t, rival.Wait())
	wantTrials(t, r, "pass", "pass", "pass", "pass")
	if sent, calls, notes := sentTrials(p), len(model.Requests()), len(noteVersions(t, p, r)); sent != 4 || calls != 16 || notes != 1 {
		t.Errorf("%d trials made %d calls, and the note has %d versions", sent, calls, notes)
	}

	if again := ocxtest.Call[struct{ Report battery.Report }](p, append([]string{"battery", "--dry-run"}, args...)...); again.Report.Battery == r.Battery || sentTrials(p) != 4 {
		t.Errorf("once it is finished, the same command would go on with it")
	}
}

func TestATrialThatCannotBeRunIsNotScored(t *testing.T) {
	t.Parallel()
	task, model := shippedTask(t, "ranges"), modeltest.Start(t)
	p := withOllama(t, model.URL)
	args := []string{"--model", "tiny", "--task", task.Name, "--trials", "2"}

	model.On(cueOf(task), modeltest.Step{Status: http.StatusNotFound, Say: "model 'tiny' not found"})
	said, status := p.Text(append([]string{"battery"}, args...)...)
	ocxtest.Contains(t, said, "Not run, and not scored: tiny, ranges, trial 1: the model never answered", "model 'tiny' not found", "1 more", "--resume")
	if status == 0 || sentTrials(p) != 1 {
		t.Errorf("it sent %d trials, and exited with %d", sentTrials(p), status)
	}

	// Good work does not count either, if the model's server fails after it.
	script := solving(task)
	script[len(script)-1] = modeltest.Step{Status: http.StatusForbidden, Say: "no more"}
	model.On(cueOf(task), script...)
	r := runBattery(t, p, args...)
	if wantTrials(t, r, "not run: its run ended (exited 1): a call to ollama failed", "not run: it was not sent"); r.Models[0].Rate != nil {
		t.Errorf("it has the rate %v", r.Models[0].Rate)
	}

	// A call that the server cannot read is the model's own failure.
	model.On(cueOf(task), slices.Repeat([]modeltest.Step{{Status: http.StatusInternalServerError, Say: "error parsing tool call: raw='{'"}}, 9)...)
	last := runBattery(t, p, args...)
	wantTrials(t, last, "fail: it committed nothing", "fail: it committed nothing")
	if notes := noteVersions(t, p, last); last.Battery != r.Battery || len(notes) != 3 || !strings.Contains(notes[2], "| tiny | 0 of 2 | 0% | 0% to 66% | 0 |") {
		t.Errorf("the note's versions are %q", notes)
	}

	r = runBattery(t, p, append(args, "--set", "process.services.ollama.url=http://"+ocxtest.Address(t))...)
	wantTrials(t, r, "not run: the model never answered", "not run: it was not sent")
}

func TestAReplyThatNeverEndsFailsItsTrial(t *testing.T) {
	t.Parallel()
	rambler := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // Until then, the server does not notice that the caller has gone.
		_, _ = io.WriteString(w, `{"model":"tiny","message":{"role":"assistant","content":"Well"},"done":false}`+"\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	t.Cleanup(rambler.Close)
	r := runBattery(t, withOllama(t, rambler.URL), "--model", "tiny", "--task", "ranges", "--trials", "1", "--set", "limits.wall=10s")
	wantTrials(t, r, "fail: it committed nothing")
}

func TestALostTrialIsRunAgain(t *testing.T) {
	t.Parallel()
	task, model := shippedTask(t, "ranges"), modeltest.Start(t)
	model.On(cueOf(task), modeltest.Step{Say: "Never heard.", After: t.Context().Done()})
	p := withOllama(t, model.URL)
	args := []string{"battery", "--model", "tiny", "--task", task.Name, "--trials", "1"}

	var said strings.Builder
	cmd := p.Command(args...)
	cmd.Stdout = &said
	ocxtest.Must(t, cmd.Start())
	t.Cleanup(func() { ocxtest.Kill(cmd) })
	ocxtest.WaitFor(t, "the trial", func() bool { return len(model.Requests()) > 0 })
	run := p.Query(`SELECT uuid FROM event JOIN forumpost ON fpid = objid JOIN blob ON rid = objid WHERE froot = fpid AND comment GLOB '*Trial: *'`)[0]
	node{p, t, p.Root}.signal(run, syscall.SIGKILL)
	if err := cmd.Wait(); err == nil || !strings.Contains(said.String(), "was lost") {
		t.Fatalf("%v:\n%s", err, &said)
	}
	model.On(cueOf(task), solving(task)...)
	wantTrials(t, runBattery(t, p, args[1:]...), "pass")
}

func TestATeamsOwnTasks(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	const task = "Greet.\n## File greet.sh\n~~~\necho $$root$$\n~~~\n## Test greets\n~~~\nsh greet.sh; echo '$$run$$'\n~~~\n~~~\nhello\n$$run$$\n~~~\n" +
		"## Solution greet.sh\n~~~\necho hello\n~~~\n## Settings\n~~~\n{\"version\": 1, \"timeout\": \"10s\"}\n~~~\n"
	p.Write("tasks/README.md", "Ours.")
	p.Write("tasks/a-good.MD", "\uFEFF"+strings.ReplaceAll(task, "\n", "\r\n"))
	p.Write("tasks/b-easy.md", strings.Replace(task, "echo $$root$$", "echo hello", 1))
	p.Write("tasks/c-wrong.md", strings.Replace(task, "echo hello", "echo goodbye", 1))
	p.Write("tasks/d-needy.md", strings.Replace(task, `"version": 1`, `"version": 1, "needs": ["no-such-compiler"]`, 1))

	said, status := p.Text("battery", "--check", "--task", "./tasks")
	ocxtest.Contains(t, said, "solution, a-good, trial 1: pass", "untouched, a-good, trial 1: fail",
		"The task b-easy passes with nothing done.", "The solution of c-wrong fails", "Not run, and not scored: solution, d-needy", "no-such-compiler")
	if status == 0 {
		t.Error("it exited with 0")
	}
	r := runBattery(t, p, "--pattern", actor(p, "*) echo 'echo hello' >greet.sh;;"), "--model", "any", "--trials", "1",
		"--task", "tasks/d-needy.md", "--task", "tasks/a-good.MD")
	wantTrials(t, r, "not run", "pass")

	p.Write("bad.md", strings.Replace(task, "## Test", "## Tset", 1))
	p.Stops(tool.Invalid, "the task bad: line 6", "battery", "--list", "--task", "bad.md")
	p.Stops(tool.NotFound, "ranges", "battery", "--model", "m", "--task", "rangse")
	p.Stops(tool.Invalid, "--model", "battery")
	p.Stops(tool.Invalid, "given twice", "battery", "--model", "m", "--model", "m")
	p.Stops(tool.Invalid, "between 1 and 1000", "battery", "--model", "m", "--trials", "500")
	p.Stops(tool.Invalid, "cannot commit", "battery", "--pattern", "run/build")
	p.Stops(tool.Refused, "capability a", p.AddUser("dana", "iR"), "battery", "--model", "m")
	copied := p.Push(p.Admin, ocxtest.Forum(p.Admin, "", p.Posts(r.Battery)[0].Text))
	p.Stops(tool.NotFound, "is no battery", "battery", "--resume", copied)
}
