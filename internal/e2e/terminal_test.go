package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/terminal/ptytest"
	"ocx/internal/tool"
)

// agentScript starts a stand-in for an agent. Say reports a state, and take reads one paste into $line,
// adding all of it to the file "got".
const agentScript = `say() { printf '\033]7501;state=%s\007\033]0;agent\007' $1; }
take() { read -r head; read -r line; read -r foot; printf '%s\n' "$head" "$line" "$foot" >> got; }
stty -icanon -echo; printf '\033[?2004h'; `

func pasted(line string) string {
	return "\x1b[200~From OCX, as one line of JSON:\n" + line + "\n\x1b[201~\n"
}

// upDeep starts a project whose root's path is too long for a socket's address.
func upDeep(t *testing.T) node {
	t.Helper()
	p := ocxtest.New(t)
	p.Root = filepath.Join(p.Home, strings.Repeat("long", 20))
	p.Start()
	return node{p, t, p.Root}
}

// sendKept sends a script whose workspace stays.
func (n node) sendKept(script string, sets ...string) string {
	n.t.Helper()
	layers := n.Shell(script, sets...)
	layers.Workspace[0].RemoveOn = ""
	return n.Send(layers)
}

func (n node) onTerminal(script string, sets ...string) string {
	n.t.Helper()
	return n.sendKept(script, append(sets, "process.terminal=true", "process.session=true")...)
}

func (n node) standIn(script string) string {
	n.t.Helper()
	return n.onTerminal(agentScript+script, "process.terminal_ready=status")
}

// A seat is a person's terminal, with ocx running on it.
type seat struct {
	t        *testing.T
	cmd      *exec.Cmd
	keyboard *os.File
	seen     string // a file of all that the terminal was sent
}

func (n node) sit(args ...string) seat {
	n.t.Helper()
	s := seat{t: n.t, cmd: n.Command(args...), seen: filepath.Join(n.t.TempDir(), "seen")}
	seen, err := os.Create(s.seen)
	ocxtest.Must(n.t, err)
	var tty *os.File
	s.keyboard, tty = ptytest.Open(n.t)
	defer tty.Close()
	ptytest.Resize(n.t, tty, 24, 120)
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr = tty, tty, tty
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	ocxtest.Must(n.t, s.cmd.Start())
	go func() { _, _ = io.Copy(seen, s.keyboard) }() // it ends with the command
	n.t.Cleanup(func() {
		ocxtest.Kill(s.cmd)
		s.keyboard.Close()
		seen.Close()
		if n.t.Failed() {
			n.t.Logf("ocx %s showed %q, and ended with %v", args[0], s.text(), s.cmd.ProcessState)
		}
	})
	return s
}

func (s seat) text() string {
	data, _ := os.ReadFile(s.seen)
	return string(data)
}

func (s seat) sees(part string) {
	s.t.Helper()
	ocxtest.WaitFor(s.t, part+" on the terminal", func() bool { return strings.Contains(s.text(), part) })
}

// press waits for the first drawing, by when the terminal is raw.
func (s seat) press(keys string) {
	s.t.Helper()
	s.sees("\x1b[2K")
	_, err := s.keyboard.WriteString(keys)
	ocxtest.Must(s.t, err)
}

func (s seat) exits(status int, saying string) {
	s.t.Helper()
	s.sees(saying)
	if err := s.cmd.Wait(); s.cmd.ProcessState.ExitCode() != status {
		s.t.Errorf("want status %d, got %v", status, err)
	}
}

func TestTerminalTakesALongLine(t *testing.T) {
	t.Parallel()
	n := upDeep(t)
	run := n.onTerminal(`read -r run; read -r post; printf '%s\n' "$run" "$post" > got`)
	text := strings.Repeat("X", 20_000)
	post := n.Do("post", run, text)
	n.ends(run, 1, "exited 0")
	if got, want := n.read(run, "got"), protocol.RunLine(run, "a test")+"\n"+protocol.PostLine(post, n.Admin, text)+"\n"; got != want {
		t.Errorf("the program read %d bytes, want %d: %.300q", len(got), len(want), got)
	}
}

func TestTerminalPastesPostsInTurn(t *testing.T) {
	t.Parallel()
	n := upDeep(t)
	// Whatever is typed during the first turn lands in "early".
	run := n.standIn(`say idle; take; say working; ` + awaitGo + `stty min 0; cat > early; stty min 1; say done
		while take; do say idle; say working; say done; done`)
	want := pasted(protocol.RunLine(run, "a test"))
	n.await(run, "got", want)
	n.awaitStanding(run, "working")
	var post string
	for i := range 20 {
		text := fmt.Sprintf("!post %d \x1b[201~\x03 @/etc/passwd", i)
		post = n.Push(n.Admin, ocxtest.Forum(n.Admin, run, text))
		want += pasted(protocol.PostLine(post, n.Admin, text))
	}
	if _, last := n.standing(run); last != "" {
		t.Errorf("%s counts as delivered during the turn", last)
	}
	n.release(run)
	n.awaitDelivery(run, post)
	n.awaitStanding(run, "idle")
	if diff := cmp.Diff(want, n.read(run, "early")+n.read(run, "got")); diff != "" || n.read(run, "early") != "" {
		t.Errorf("typed during the turn: %q\n%s", n.read(run, "early"), diff)
	}
}

func TestTerminalKeepsText(t *testing.T) {
	t.Parallel()
	n := upDeep(t)
	setSecret(t, n.Project, "shown", "canary-on-a-terminal")
	run := n.Send(n.Shell(`read -r run; printf '\033]0;title\007\033[1;32m%s\033[m %s\n' $TERM $KEY; tty >&2
		printf '\033[10;5Hfirst\033[10;5Hdrawn'`, "process.terminal=true", "process.env.KEY=$$secret:shown$$"))
	_, out := n.ends(run, 1, "exited 0")
	ocxtest.Contains(t, out.Stdout, "xterm-256color [redacted]\n/dev/pts/", "    drawn\n")
	if strings.ContainsAny(out.Stdout, "\x1b\ufffd") || strings.Contains(out.Stdout, "title") {
		t.Errorf("escape codes were kept: %q", out.Stdout)
	}
}

func TestTerminalBlocked(t *testing.T) {
	t.Parallel()
	n := upDeep(t)
	run := n.standIn(`say idle; take; say working; echo 'Run **rm**?'; say blocked; head -c 1 > answer; say done; take; sleep 999`)
	note := nthQuestion(t, n.Project, run, 1)
	ocxtest.Contains(t, note.Text, "\n    Run **rm**?", "`ocx attach "+protocol.Short(run)+"`")
	n.awaitStanding(run, "blocked")
	n.Do("post", run, "held")
	n.sit("attach", run).press("y")
	n.await(run, "got", `"held"`)
	if answer := n.read(run, "answer"); answer != "y" {
		t.Errorf("the question was answered %q", answer)
	}
	if closing := n.Nth(note.Hash, protocol.KindDecision, 1); !closing.Decision.Withdrawn {
		t.Errorf("the question was closed with %q", closing.Text)
	}
	n.Do("stop", run)
	n.ends(run, 1, "stopped")
	notes := 0
	for _, post := range n.Posts(run) {
		notes += strings.Count(post.Words, "is blocked")
	}
	if notes != 1 {
		t.Errorf("the screen was posted %d times", notes)
	}
}

func TestTerminalNeverIdle(t *testing.T) {
	t.Parallel()
	n := upDeep(t)
	run := n.standIn(`echo 'Trust this folder?'; head -c 1 > answer; say idle; take`)
	ocxtest.Contains(t, nthQuestion(t, n.Project, run, 1).Words, "    Trust this folder?")
	n.awaitStanding(run, "blocked")
	s := n.sit("attach", run)
	s.press("1")
	s.exits(0, "The run's program has ended.")
	if got := n.read(run, "answer") + n.read(run, "got"); got != "1"+pasted(protocol.RunLine(run, "a test")) {
		t.Errorf("the program read %q", got)
	}
}

func TestTerminalAttach(t *testing.T) {
	t.Parallel()
	n := upDeep(t)
	run := n.onTerminal(`read -r run; printf 'before\033]52;c;eA==\007\033[21t\n'; trap 'echo size $(stty size)' WINCH; echo yes > up
		while :; do read -r line && echo "got $line"; done`)
	n.await(run, "up", "yes")
	n.Stops(tool.Invalid, "needs a terminal", "attach", run)
	n.Stops(tool.NotFound, "no run begins", "attach", "0000000000")

	s := n.sit("attach", protocol.Short(run))
	s.sees("before")
	s.sees("size 24 120")
	ptytest.Resize(t, s.keyboard, 40, 90)
	s.sees("size 40 90")
	s.press("hello\r")
	s.sees("got hello")
	s.press("\x1d")
	s.exits(0, "You have left")
	if modes, err := unix.IoctlGetTermios(int(s.keyboard.Fd()), unix.TCGETS); err != nil || modes.Lflag&unix.ECHO == 0 {
		t.Errorf("the terminal was left raw: %v", err)
	}
	if seen := s.text(); strings.Contains(seen, "]52") || strings.Contains(seen, "[21t") {
		t.Error("the run drove the person's terminal")
	}

	n.sit("attach", run).sees("got hello")
	n.Do("stop", run)
	n.ends(run, 1, "stopped")
	n.sit("attach", run).exits(1, "is not running")
}

func TestTerminalShell(t *testing.T) {
	t.Parallel()
	n := upDeep(t)
	setSecret(t, n.Project, "held", "canary-in-a-shell")
	const look = `echo "[$(id -u) $(cat mine) $(cat /tmp/live) ${KEY-nokey} ${OCX_SERVER:+gate}]"` + "\r"
	run := n.sendKept(`echo live > /tmp/live; echo file > mine; sleep 999`, "process.env.KEY=$$secret:held$$")
	n.await(run, "mine", "file")
	n.sit("attach", run).exits(1, "has no terminal")

	s := n.sit("shell", run)
	s.press(look)
	s.sees("[1000 file live [redacted] gate]")
	s.press("exit 3\r")
	s.exits(0, "exited 3")

	sleep := uniqueSleep()
	s = n.sit("shell", run)
	s.press(sleep + "\r")
	ocxtest.WaitFor(t, "the shell's command", func() bool { return len(ocxtest.Processes(sleep)) > 0 })
	n.Do("stop", run)
	s.exits(0, "ended with its sandbox")
	n.ends(run, 1, "stopped")
	noSurvivor(t, sleep)

	s = n.sit("shell", run)
	s.press(look + "test -e " + n.Credentials + "; echo hidden=$?; echo more >> mine\r")
	s.sees("[1000 file  nokey ]")
	s.sees("hidden=1")
	n.await(run, "mine", "more")
	n.Do("workspaces", "--remove", run)
	s.exits(0, "ended with its sandbox")
	n.sit("shell", run).exits(1, "no workspace left")
}

func TestTerminalShellOnceItsSocketCanBeMade(t *testing.T) {
	t.Parallel()
	n := upDeep(t)
	run := n.sendKept(`echo up >> ups; sleep 999`)
	n.await(run, "ups", "up")
	n.Do("stop", run, "--pause")
	n.ends(run, 1, "paused")
	socket := n.folder(run).Path("terminal.sock")
	ocxtest.Must(t, os.Remove(socket))
	ocxtest.Must(t, os.MkdirAll(filepath.Join(socket, "in the way"), 0o700))
	n.Do("resume", run)
	n.await(run, "ups", "up\nup")
	ocxtest.Must(t, os.Remove(filepath.Join(socket, "in the way")))
	s := n.sit("shell", run)
	s.press("exit 3\r")
	s.exits(0, "exited 3")
}

func TestTerminalShellBetweenTurns(t *testing.T) {
	t.Parallel()
	n := upDeep(t)
	run := n.Send(n.SignedIn(`cat >> lines`, "process.session=true", "process.deliveries=start"))
	n.awaitStanding(run, "idle")
	s := n.sit("shell", run)
	s.press(`ocx post $OCX_RUN "lines: $(wc -l < lines)"` + "\r")
	n.Said(run, "lines: 1")
	n.Do("post", run, "a second turn")
	n.await(run, "lines", "a second turn")
	s.press("echo still $((1+1))\r")
	s.sees("still 2")
	n.Do("stop", run)
	s.exits(0, "ended with its sandbox")
}
