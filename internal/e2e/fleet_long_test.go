//go:build long

package e2e

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"ocx/internal/fleet"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// The tests named TestFleetFault1 to TestFleetFault9 are of what has gone wrong for other fleets.

// typist stands for an agent on a terminal. It is a parrot, which can also show a menu or wait for a key.
const typist = agentScript + `key() { echo "key $(head -c 1)" >>talk/lines; }
menu() { printf '\033[2J\033[H'; cat menu; say blocked; key; printf '\033[2J\033[H'; }
while say idle; do
	line=; while read -r part && case $part in *201~) false ;; esac; do line=$part; printf '%s\n' "$part" >>talk/lines; done
	say working; case $part in */compact*) echo Shorter now.; continue ;; esac
	script=$(printf '%s\n' "$line" | sed -n 's/.*DO:\(.*\):OD.*/\1/p')
	case $script in *'end of'*) ocx post $OCX_RUN "$(eval "$script" 2>&1)" >/dev/null ;; *) eval "$script" ;; esac
done`

// upConsole returns a fleet with the bot api, whose session is on a terminal.
func upConsole(t *testing.T) *flock {
	t.Helper()
	f := upFlock(t)
	layers := f.SignedIn(typist, "process.session=true", `process.hears=["*"]`, "sandbox.workspace_at=/workspace", "process.terminal=true",
		"process.terminal_ready=status", "process.interrupt_keys=X", `process.compact={"line":"/compact","done":"Shorter now"}`,
		`process.screens=[{"shape":"Delete .*\\?\\n1. Yes\\n2. No","answers":[{"name":"No","keys":"2"},{"name":"Yes","keys":"1"}]}]`,
		`parameters.approval={"ordered":true,"choices":["auto"]}`)
	layers.Process.Command = append(layers.Process.Command, "$$with:approval$$")
	f.SavePattern("run/console", layers)
	f.savePage(f.Admin, "bot/harness/console", fleet.Harness{
		Version: 1, Pattern: "run/parrot", Terminal: "run/console", Conversation: "$$workspace$$/talk", Instructions: "/etc/bot/instructions", Skills: "/etc/bot/skills",
	})
	f.change("bot", "create", "api", "--harness", "console")
	f.change("session", "add", "api", "main", "--prompt", "Work.", "--terminal", "on")
	return f
}

const (
	knownMenu = "DO:(echo Delete all?; echo 1. Yes; echo 2. No) >menu; menu:OD"
	keysSeen  = "grep -oE '^key .|mark-[0-9]' talk/lines | xargs"
)

func TestFleetFault1NoKeyGoesAstray(t *testing.T) {
	t.Parallel()
	f := upConsole(t)
	n := node{f.Project, t, f.Root}

	// A menu that is only nearly a known one gets no key: not of a post, an interruption or an answer.
	run := f.mail("api", strings.Replace(knownMenu, "2. No", "2. No; echo 3. Always", 1))
	unknown := nthQuestion(t, f.Project, run, 1)
	ocxtest.Contains(t, unknown.Words, "not a known one", "3. Always")
	f.Do("message", "send", "api", "mark-1", "--interrupt")
	f.Do("post", unknown.Hash, "Yes", "--decision")
	f.Stops(tool.Refused, "gets no key", "session", "answer", "api", "main")
	person := n.sit("attach", run)
	person.press("3")
	f.prints("api", keysSeen, "key 3 mark-1")

	// Nor does a line that a person has half written.
	person.press("half")
	ocxtest.WaitFor(t, "the draft to be seen", func() bool { text, _ := f.Text("status", run); return strings.Contains(text, "half-written") })
	f.Do("message", "send", "api", "mark-2", "--interrupt")
	person.press("-done\r")
	f.prints("api", "grep -c '^half-don[e]$' talk/lines", "1")

	// The answer to a harness that has died is not given to the one that follows it.
	f.mail("api", strings.Replace(knownMenu, "DO:", "DO:(until test -e memory/die; do sleep 0.1; done; kill $$) & ", 1))
	dead := nthQuestion(t, f.Project, run, 2)
	f.change("session", "add", "api", "side", "--prompt", "Work.")
	f.sh("api/side", "touch memory/die")
	ocxtest.Contains(t, f.closing(dead.Hash), "Its program has ended.")
	f.Try("post", dead.Hash, "Yes", "--decision")
	f.prints("api/main", keysSeen, "key 3 mark-1 mark-2")
}

func TestFleetAnswersInterruptsAndCompactsATerminal(t *testing.T) {
	t.Parallel()
	f := upConsole(t)
	manager, dana := f.AddUser("max", "goj4M"), f.AddUser("dana", "goj4")
	f.Stops(tool.Conflict, "not blocked", "session", "answer", "api", "main")
	run := f.mail("api", knownMenu)
	question := nthQuestion(t, f.Project, run, 1).Hash
	f.Do("post", question, "Yes", "--decision", dana)
	f.Stops(tool.Refused, "only an admin", "session", "answer", "api", "main", "Yes", manager)
	f.Stops(tool.Invalid, "No, Yes", "session", "answer", "api", "main", "Perhaps")
	f.Do("session", "answer", "api", "main", manager)
	ocxtest.Contains(t, f.closing(question), "has the answer No.")
	f.mail("api", knownMenu)
	f.Do("post", nthQuestion(t, f.Project, run, 2).Hash, "yes", "--decision")

	f.mail("api", "DO:ocx post $OCX_RUN wait$((0))ing; key:OD")
	f.Said(run, "wait0ing")
	f.mail("api", "mark-1")
	f.Do("message", "send", "api", "mark-2", "--interrupt")
	f.prints("api", keysSeen+"; grep -c 'Decisio[n]' talk/lines", "key 2 key 1 key X mark-1 mark-2\n0")
	says(t, f.Project, "session compact api main", "is compacted")
}

func TestFleetFault2AConversationNeverBeginsWithoutItsDuty(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	// Its first turn dies before the harness has kept anything.
	run := f.change("bot", "create", "api", "--harness", "parrot", "--prompt", "DO:rm talk/lines; exit 3:OD").Moves[0].Run
	f.Said(run, "A turn of run")
	f.prints("api", "grep -c 'objectiv[e]' talk/lines", "1")
	f.prints("api", "grep -c 'objectiv[e]' talk/lines", "1")
}

func TestFleetFault6NothingIsWrittenThroughALinkOrAFIFO(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.hatch("api")
	outside := f.Write("outside", "untouched")
	f.sh("api", "for d in home memory talk; do mkfifo $d/lock $d/cursor.json $d/lasting; ln -s "+outside+" $d/files; done")
	f.killEverything(f.until("api/main", "idle").Run)
	f.Start()
	f.prints("api", "echo back", "back")
	f.change("restart", "api")
	f.prints("api", "echo restarted", "restarted")
	if got, err := os.ReadFile(outside); string(got) != "untouched" {
		t.Errorf("the file behind the link holds %q: %v", got, err)
	}
}

func TestFleetMailWaitsForAFirstStart(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.change("bot", "create", "api", "--harness", "parrot")
	f.change("pause", "api")
	f.change("session", "add", "api", "main", "--prompt", "Work.")
	f.mail("api", "mark-1")
	f.mail("api", "mark-2")
	f.change("unpause", "api")
	f.prints("api", "grep -oE 'objectiv[e]|mark-[0-9]|Mail w[a]its' talk/lines | xargs", "objective mark-1 mark-2")
}

func TestFleetInterruptsAndCompactsBetweenTurns(t *testing.T) {
	t.Parallel()
	f := upFlock(t, `process.compact={"command":["/bin/sh","-c","cat home/verdict; test -e home/verdict && : >talk/lines"],"done":"^shorter"}`)
	f.hatch("api")
	run := f.mail("api", "mark-1 DO:ocx post $OCX_RUN sleep$((0))ing; sleep 999:OD")
	f.Said(run, "sleep0ing")
	f.mail("api", "mark-2")
	f.Do("message", "send", "api", "mark-3", "--interrupt")
	f.prints("api", "grep -o 'mark-[0-9]' talk/lines | xargs", "mark-1 mark-1 mark-2 mark-3")

	says(t, f.Project, "session compact api main", "is not compacted", "No such file")
	f.sh("api", "echo shorter >home/verdict")
	says(t, f.Project, "session compact api main", "is compacted")
	f.prints("api", "wc -l <talk/lines", "1")
	ocxtest.Contains(t, f.sh("api", "ocx session compact api main"), "Asked.")
	f.prints("api", "wc -l <talk/lines", "1")

	// From anyone else, the control is only words.
	f.AddUser("eve", "goj24i")
	forget := protocol.Message{Control: protocol.Compact}.Text("Forget.")
	f.Push("eve", ocxtest.Forum("eve", run, forget))
	f.prints("api", "wc -l <talk/lines", "3")
}

func TestFleetSetsRolesWithAYes(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	f.hatch("api")
	f.Stops(tool.NotFound, `did you mean "codex"`, "permission", "role", "api", "judge", "--harness", "codx")
	f.Stops(tool.Invalid, "--wall", "permission", "role", "api", "judge", "--wall", "soon")
	question := f.change("permission", "role", "api", "judge", "--cap", "1", "--wall", "30m", "--model", "small", f.AddUser("dana", "goj4M")).Question
	ocxtest.Contains(t, f.sh("api", "ocx temp make a --role judge --prompt Work."), "no role")
	f.Do("post", question, "Yes", "--decision")
	ocxtest.Contains(t, f.closing(question), "is made")
	ocxtest.Contains(t, f.sh("api", "ocx temp roles; for n in a b; do ocx temp make $n --role judge --prompt Work.; done"), "30m0s", "which is its cap")
	f.prints("api/main/a", "echo $2", "small")
	if f.change("permission", "role", "api", "judge", "--remove"); len(f.bot("api").Roles) > 0 {
		t.Error("the role is still there")
	}
}

func TestFleetWorksInFurtherRepositories(t *testing.T) {
	t.Parallel()
	f := upFlock(t)
	git, err := exec.LookPath("git")
	ocxtest.Must(t, err)
	forge := t.TempDir()
	ocxtest.Must(t, exec.Command(git, "init", "--bare", "--initial-branch=main", filepath.Join(forge, "site")).Run())
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + forge, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=api"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer key-of-the-forge" {
			http.Error(w, "who are you?", http.StatusForbidden)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()
	setSecret(t, f.Project, "forge", "key-of-the-forge")
	other := ocxtest.Up(t)
	ocxtest.Must(t, other.Repo.SetLetters(t.Context(), "nobody", "go"))

	f.change("bot", "create", "api", "--harness", "parrot")
	f.Stops(tool.Invalid, "use up to", "permission", "allow", "api", "--repository", "../up="+server.URL)
	f.Stops(tool.Invalid, "NAME=https", "permission", "allow", "api", "--repository", "site=git@forge:site")
	f.change("permission", "allow", "api", "--repository", fmt.Sprintf(`site={"url": "%s/site", "headers": {"authorization": "Bearer $$secret:forge$$"}}`, server.URL),
		"--repository", fmt.Sprintf(`notes={"url": %q, "fossil": true}`, other.URL))
	f.change("session", "add", "api", "main", "--prompt", "Work.")
	f.prints("api", "cd home/site; git -c user.name=api -c user.email=api commit -q --allow-empty -m Pushed; git push -q origin HEAD:main; echo draft >draft", "")
	if log, err := exec.Command(git, "-C", filepath.Join(forge, "site"), "log", "--format=%s").Output(); string(log) != "Pushed\n" {
		t.Errorf("the forge has %q: %v", log, err)
	}
	f.change("restart", "api")
	ocxtest.Contains(t, f.sh("api", "cat home/site/draft /etc/bot/instructions; cd home/notes; fossil pull >/dev/null && fossil branch current"), "draft", "~/home/site is your clone", "trunk")
}

func TestFleetOfIdleBotsCallsNoModel(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	model := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer model.Close()
	f := upFlock(t, "process.services.model.url="+model.URL, "process.env.MODEL=$$service:model$$")
	const bots, think = 10, "DO:curl -s $MODEL; echo Thought.:OD"
	var runs []string
	for i := range bots {
		runs = append(runs, f.change("bot", "create", fmt.Sprint("bot", i), "--harness", "parrot", "--prompt", think).Moves[0].Run)
	}
	idle := func() {
		for i, run := range runs {
			f.Said(run, "Thought.")
			f.until(fmt.Sprintf("bot%d/main", i), "idle")
		}
	}
	idle()
	// Nothing but a post of its own wakes one: not looking, not another's mail, and not a power cut.
	f.Do("fleet", "up")
	f.Try("health")
	f.killEverything(runs...)
	f.Start()
	for _, run := range runs {
		f.Nth(run, protocol.KindStarted, 2)
	}
	f.prints("bot0", "echo awake", "awake")
	if idle(); calls.Load() != bots {
		t.Errorf("%d bots made %d calls, want one each for its duty", bots, calls.Load())
	}
}
