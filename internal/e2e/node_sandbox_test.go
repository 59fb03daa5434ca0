package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

func TestNodeDefaultSandbox(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	run := n.Send(n.SignedIn(`cat; echo "$(id -u) $(id -un) $(id -gn) $USER $(grep -c : /proc/net/dev)"; pwd; echo $HOME
		ocx2 --json echo hi; echo via-dev >/dev/stdout; env
		ocx=$(command -v ocx) && ! touch /usr/x && ! touch "$ocx" &&
		! ls /etc/resolv.conf && ! ls /etc/shadow && ! ls ` + n.Credentials + `&& ! ls ` + n.Root + `/runs`))
	user, out := "run-"+run[:8], n.Output(run)
	ocxtest.Contains(t, out, protocol.RunLine(run, "a test")+"\n", fmt.Sprintf("1000 %s %[1]s %[1]s 1\n", user),
		n.path(run)+"\n"+n.path(run)+"\n", `"login":"`+user+`"`, "via-dev", "OCX_RUN="+run)
	if strings.Contains(out, "OCX_ROOT") || strings.Contains(out, "OCX_KEEPER") {
		t.Errorf("the node's environment got in:\n%s", out)
	}
	if ended, _ := n.Ended(run); ended.Workspace != protocol.Removed {
		t.Errorf("the workspace is %q", ended.Workspace)
	}
	ocxtest.Contains(t, n.Output(n.Send(n.Shell("ocx --json echo hi"))), `"login":""`)
}

func TestNodeSandboxKeys(t *testing.T) {
	t.Parallel()
	p := ocxtest.New(t)
	program := p.Write("tools/bin/greet", "#!/bin/sh\necho greetings\n")
	home, shown := filepath.Dir(p.Write("dot/.agent/memory", "old\n")), p.Write("shown", "host file\n")
	for _, path := range []string{program, filepath.Dir(program), filepath.Join(p.Home, "tools"), shown} {
		ocxtest.Must(t, os.Chmod(path, 0o755))
	}
	p.Env = []string{"PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH")}
	p.Start()
	n := node{p, t, p.Root}

	layers := n.Checkout(`echo "$(id -u):$(id -g) $PWD $HOME $TREE"; cat /etc/note /etc/passwd `+shown+`; greet
		echo new >> ~/.agent/memory; touch /scratch/x ~/mine; fossil status | head -1; ! unshare -U true && ! touch x`,
		`sandbox={"uid":7,"gid":8,"tmp":"/scratch","workspace_at":"/w","nested":false,"programs":["greet"],"homes":["`+home+`"],
			"read_only":["/usr","/bin","/lib","/lib64","/etc/no-such","`+shown+`","$$tree$$/sub"],
			"created_files":[{"at":"/etc/note","text":"for $$objective$$\n"},{"at":"/etc/passwd","text":"mine:x:7:8::/:/bin/sh\n"}]}`)
	layers.Process.Env, layers.Workspace[0].RemoveOn = map[string]string{"TREE": "$$tree$$"}, ""
	ended, _ := n.ends(n.Send(layers), 1, "failed")
	ocxtest.Contains(t, ended.Why, "tree/sub")

	layers.Sandbox.ReadOnly[len(layers.Sandbox.ReadOnly)-1] = "$$tree$$"
	run := n.Send(layers)
	ocxtest.Contains(t, n.Output(run), "7:8 /w/tree /w /w/tree\nfor a test\nmine:x:7:8::/:/bin/sh\nhost file\ngreetings\nrepository:")
	if memory, _ := os.ReadFile(filepath.Join(home, "memory")); string(memory) != "old\nnew\n" {
		t.Errorf("the bound home holds %q", memory)
	}
	info, err := os.Stat(n.path(run, "mine"))
	ocxtest.Must(t, err)
	if info.Sys().(*syscall.Stat_t).Uid == 0 {
		t.Error("the run's file belongs to the host's root")
	}
	n.Output(n.Send(n.Shell("unshare -U true")))
}

func TestNodeFailuresSayWhy(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	steps := func(steps ...protocol.Step) protocol.Layers {
		layers := n.Shell("echo the-program-ran")
		layers.Workspace = append(layers.Workspace, steps...)
		return layers
	}
	command := func(script string) protocol.Step {
		return protocol.Step{Step: protocol.StepCommand, Command: []string{"sh", "-c", script}}
	}
	outside := t.TempDir()
	linked := steps(command("ln -s "+outside+" out"), protocol.Step{Step: protocol.StepClone, Into: "out/clone"})
	for why, layers := range map[string]protocol.Layers{
		"no-such-program":              n.Shell("", `process.command=["no-such-program"]`),
		"/no/such/path":                n.Shell("true", `sandbox.read_write=["$$workspace$$","/no/such/path"]`),
		"step 2 of the workspace (com": steps(command("echo oops >&2; exit 3")),
		"outside the workspace":        steps(protocol.Step{Step: protocol.StepFiles, Into: "$$workspace$$/../x"}),
		"symbolic link":                linked,
		"not a folder under":           n.Shell("true", `workspace=[{"step":"directory","at":"$$root$$/../runs/x"}]`),
	} {
		ended, out := n.ends(n.Send(layers), 1, "failed")
		if ocxtest.Contains(t, ended.Why, why); strings.Contains(out.Stdout, "the-program-ran") {
			t.Errorf("the program ran after %s", ended.Why)
		}
	}
	if left, _ := os.ReadDir(outside); len(left) > 0 {
		t.Errorf("a step wrote %v through a link", left)
	}
	n.ends(n.Send(n.Shell("exit 143")), 1, "exited 143")
	n.ends(n.Send(n.Shell("kill -TERM $$")), 1, "killed by SIGTERM")
}

func TestNodeBindsNoLinkOfARun(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	layers := n.Shell("cat out/*", `sandbox.read_write=["$$workspace$$","$$workspace$$/out"]`)
	layers.Workspace[0].At = "$$root$$/fixed"
	ocxtest.Must(t, os.MkdirAll(filepath.Join(n.Root, "workspaces/fixed"), 0o755))
	ocxtest.Must(t, os.Symlink(filepath.Dir(n.Write("private/file", "x")), filepath.Join(n.Root, "workspaces/fixed/out")))
	ended, _ := n.ends(n.Send(layers), 1, "failed")
	ocxtest.Contains(t, ended.Why, "a link that a run could have made")
}

func TestNodeLimits(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	sleep := uniqueSleep()
	runs := map[string]string{
		"wall":      n.Send(n.Shell("(setsid "+sleep+" &); "+sleep, `limits.wall="1s"`)),
		"cpu":       n.Send(n.Shell("while :; do :; done", `limits.cpu=1`)),
		"file_size": n.Send(n.Shell("head -c 2000000 /dev/zero > big", `limits.file_size="1M"`)),
		"memory":    n.Send(n.Shell("(head -c 80000000 /dev/zero; "+sleep+") | tail -c 80000000", `limits.memory="20M"`)),
	}
	forks := n.Send(n.Shell("for i in $(seq 40); do "+sleep+" & done", `limits.processes=8`))
	for limit, run := range runs {
		n.ends(run, 1, "reached its "+limit+" limit")
	}
	_, out := n.ends(forks, 1, "exited")
	ocxtest.Contains(t, out.Stderr, "fork")
	noSurvivor(t, sleep)
}

func TestNodeOutputIsBounded(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	run := n.Send(n.Shell(`yes €€€ | head -c 50000000; echo last; head -c 3000000 /dev/urandom >&2`, `process.keep.stdout="1K"`))
	_, out := n.ends(run, 1, "exited 0")
	if !strings.HasPrefix(out.Stdout, "[4999") || !strings.HasSuffix(out.Stdout, "€\nlast\n") || len(out.Stdout) > 1100 || strings.ContainsRune(out.Stdout, utf8.RuneError) {
		t.Errorf("the kept output is %q", out.Stdout)
	}
	if !utf8.ValidString(out.Stderr) || !strings.Contains(out.Stderr, "left out") {
		t.Errorf("the kept binary output starts %.100q", out.Stderr)
	}
	size := int64(0)
	files, err := os.ReadDir(string(n.folder(run)))
	ocxtest.Must(t, err)
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			size += info.Size()
		}
	}
	if size == 0 || size > protocol.MaxLog+3<<20 {
		t.Errorf("the run's files take %d bytes", size)
	}
	if _, out := n.ends(n.Send(n.Shell("echo quiet; echo loud >&2", `process.keep={}`)), 1, "exited 0"); out != (protocol.Output{Stderr: "loud\n"}) {
		t.Errorf("by default a success posts %+v", out)
	}
}

func TestNodeRunsNothingUnconfinedUnasked(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	sleep := uniqueSleep()
	layers := n.Checkout("(setsid " + sleep + " &); ls " + n.Credentials + "; echo > f; fossil add f; fossil commit -m unconfined; echo $OCX_SERVER")
	layers.Sandbox = nil
	run := n.Send(layers)
	ended, _ := n.ends(run, 1, "refused")
	ocxtest.Contains(t, ended.Why, "touch "+n.Root+"/settings/unconfined")
	n.counts(run, 0, 1)

	n.Write("root/settings/unconfined", "")
	ended, out := n.ends(n.Send(layers), 1, "exited 0")
	if hash, _, _ := n.Checkin("unconfined"); hash == "" || ended.Workspace != protocol.Removed {
		t.Errorf("the check-in is %q and the workspace %q after:\n%s%s", hash, ended.Workspace, out.Stdout, out.Stderr)
	}
	noSurvivor(t, sleep)
}

func TestNodeWithNoSandboxRefuses(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	path, mend := n.brokenBwrap()
	_, start := n.another("PATH=" + path)
	start()
	run := n.Send(n.Shell("true"), "--login", "other")
	ended, _ := n.ends(run, 1, "refused")
	ocxtest.Contains(t, ended.Why, "cannot make a sandbox", "To mend it")
	n.counts(run, 0, 1)

	// Once the host is mended, the daemon needs no restart.
	mend()
	n.Output(n.Send(n.Shell("true"), "--login", "other"))
}

func TestPoolTakesBackAMendedMachine(t *testing.T) {
	t.Parallel()
	n := upPool(t)
	path, mend := n.brokenBwrap()
	broken := n.member("broken", "", "PATH="+path)
	broken.is("without a sandbox")
	sound := n.member("sound", `{"slots": 1}`)
	sound.is("ready")
	sound.took(n.Send(n.Shell(awaitGo), toPool))
	run := n.Send(n.Shell("true"), toPool)
	n.waits(run, "all are busy")

	mend()
	broken.took(run)
	n.Output(run)
}

// brokenBwrap returns a folder for the PATH, whose bwrap fails until it is mended.
func (n node) brokenBwrap() (path string, mend func()) {
	n.t.Helper()
	broken := n.Write("path/bwrap", "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n")
	ocxtest.Must(n.t, os.Chmod(broken, 0o755))
	return filepath.Dir(broken), func() {
		bwrap, err := exec.LookPath("bwrap")
		ocxtest.Must(n.t, err)
		ocxtest.Must(n.t, os.Remove(broken))
		ocxtest.Must(n.t, os.Symlink(bwrap, broken))
	}
}
