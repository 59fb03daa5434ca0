package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"ocx/internal/fleet"
	"ocx/internal/fossil/artifact"
	"ocx/internal/ocxtest"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/tools/bots"
)

// parrot stands for an agent. It adds each line to its conversation, runs what stands between DO: and
// :OD in the last, and answers with the output.
const parrot = `line=$(tee -a ~/talk/lines | tail -1)
script=$(printf '%s\n' "$line" | sed -n 's/.*DO:\(.*\):OD.*/\1/p')
eval "${script:-echo Noted.}" 2>&1; true`

// A flock is a project with a fleet.
type flock struct {
	*ocxtest.Project
	t     *testing.T
	turns int
}

// upFlock returns a project that has the harness parrot, and wild, which has only the widest level.
func upFlock(t *testing.T, sets ...string) *flock {
	t.Helper()
	f := &flock{Project: ocxtest.Up(t), t: t}
	for name, levels := range map[string]string{"parrot": `["ask","auto","dangerously-skip"]`, "wild": `["dangerously-skip"]`} {
		layers := f.SignedIn(parrot, slices.Concat([]string{
			"process.session=true", `process.hears=["*"]`, "process.ends=true", "process.deliveries=start", "process.reply=stdout", "sandbox.workspace_at=/workspace",
			`parameters={"approval":{"ordered":true,"choices":` + levels + `},"model":{"default":""}}`,
		}, sets)...)
		layers.Process.Command = []string{"/bin/sh", "-c", parrot, "parrot", "$$with:approval$$", "$$with:model$$"}
		f.SavePattern("run/"+name, layers)
		f.savePage(f.Admin, "bot/harness/"+name, fleet.Harness{
			Version: 1, Pattern: "run/" + name, Conversation: "$$workspace$$/talk", Instructions: "/etc/bot/instructions", Skills: "/etc/bot/skills",
			ExtraArgs: []string{"--quiet"}, Files: map[string][]string{"/etc/bot/grants": {"{{json .Rules}}"}},
		})
	}
	return f
}

func (f *flock) savePage(login, name string, value any) {
	f.t.Helper()
	text, err := json.Marshal(value)
	ocxtest.Must(f.t, err)
	f.Push(login, &artifact.Artifact{Kind: artifact.Wiki, Date: time.Now(), User: login, Page: name, Text: string(text)})
}

func (f *flock) change(args ...string) fleet.Outcome {
	f.t.Helper()
	return ocxtest.Call[fleet.Outcome](f.Project, args...)
}

// hatch makes a bot with the session main.
func (f *flock) hatch(name string) {
	f.t.Helper()
	if moves := f.change("bot", "create", name, "--harness", "parrot", "--prompt", "Work.").Moves; len(moves) != 1 || moves[0].Did != "started" {
		f.t.Fatalf("making %s: %+v", name, moves)
	}
}

func (f *flock) bot(name string) bots.BotStatus {
	f.t.Helper()
	return ocxtest.Call[struct{ Bots []bots.BotStatus }](f.Project, "roster", name).Bots[0]
}

// seat returns how BOT/SESSION is, or nothing.
func (f *flock) seat(seat string) bots.SessionStatus {
	f.t.Helper()
	bot, name, _ := strings.Cut(seat, "/")
	for _, s := range f.bot(bot).Sessions {
		if s.Name == name {
			return s
		}
	}
	return bots.SessionStatus{}
}

// until waits until a session has that state or activity.
func (f *flock) until(seat, standing string) (s bots.SessionStatus) {
	f.t.Helper()
	ocxtest.WaitFor(f.t, seat+" to be "+standing, func() bool {
		s = f.seat(seat)
		return s.State == standing || string(s.Activity) == standing
	})
	return s
}

// mail sends a session some text, and returns the run that it waits for.
func (f *flock) mail(seat, text string) string {
	f.t.Helper()
	return ocxtest.Call[struct{ Run string }](f.Project, "message", "send", seat, text).Run
}

// order has a parrot run a script, and returns a function that waits for its output.
func (f *flock) order(seat, script string) func() string {
	f.t.Helper()
	f.turns++
	turn := f.turns
	run := f.mail(seat, fmt.Sprintf("DO:%s; echo end of $((%d)).:OD", script, turn))
	return func() string {
		f.t.Helper()
		end := fmt.Sprintf("end of %d.", turn)
		return strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(f.Said(run, end).Text), end))
	}
}

func (f *flock) sh(seat, script string) string {
	f.t.Helper()
	return f.order(seat, script)()
}

func (f *flock) prints(seat, script, want string) {
	f.t.Helper()
	if got := f.sh(seat, script); got != want {
		f.t.Errorf("%s ran %s:\ngot  %q\nwant %q", seat, script, got, want)
	}
}

// nthQuestion waits for the nth question in a run's thread.
func nthQuestion(t *testing.T, p *ocxtest.Project, run string, n int) ocxtest.Post {
	t.Helper()
	var questions []ocxtest.Post
	ocxtest.WaitFor(t, "a question", func() bool {
		questions = slices.DeleteFunc(p.Posts(run), func(p ocxtest.Post) bool { return p.Question == nil })
		return len(questions) >= n
	})
	return questions[n-1]
}

// closing waits for the server or the node to close its question, and returns its note.
func (f *flock) closing(question string) (note string) {
	f.t.Helper()
	ocxtest.WaitFor(f.t, "the question to be closed", func() bool {
		asker := ""
		for _, p := range f.Posts(question) {
			if p.Hash == question {
				asker = p.Sender
			} else if p.Re == question && p.Sender == asker {
				note = p.Decision.Note
			}
		}
		return note != ""
	})
	return note
}

// killEverything does what a power cut does, to the server, the daemon and the watchers of these runs.
func (f *flock) killEverything(runs ...string) {
	f.t.Helper()
	f.Crash()
	for _, run := range runs {
		watcher, err := runstate.For(root.Dir(f.Root), run).Watcher().Load()
		ocxtest.Must(f.t, err)
		ocxtest.Must(f.t, syscall.Kill(watcher.PID, syscall.SIGKILL))
	}
}
