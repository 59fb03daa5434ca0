package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"
)

func TestFileSystem(t *testing.T) {
	dir := workspace(t)
	write(dir+"/fixed/file", "fixed", 0o666)
	spec := testSpec(
		Bind{Source: dir, Target: "/w"},
		Bind{Source: dir + "/fixed", Target: "/w/fixed", ReadOnly: true},
		Bind{Source: dir + "/fixed/file", ReadOnly: true},
		Bind{Source: dir + "/absent", Optional: true},
	)
	spec.Files, spec.TmpSize = []File{{At: "/etc/passwd", Text: "me:x:1000:1000::/w:/bin/sh\n"}}, 1<<20
	mounts := must(os.ReadFile("/proc/self/mountinfo"))
	box := open(t, spec)
	wantOutput(t, box, shell("id -un; id -g; grep CapEff /proc/self/status"), "me\n1000\nCapEff:\t0000000000000000")
	wantOutput(t, box, shell("cat "+dir+"/fixed/file"), "fixed")
	wantOutput(t, box, shell(`for f in /x /dev/x /usr/x /etc/passwd /w/fixed/file /w/x /tmp/x /dev/shm/x; do
		touch $f 2>&- && echo $f; done`), "/w/x\n/tmp/x\n/dev/shm/x")
	wantOutput(t, box, shell(`for f in /tmp/x /dev/shm/x; do head -c 2M /dev/zero >$f 2>&-; wc -c <$f; done`), "1048576\n1048576")

	want := os.Geteuid()
	if want == 0 {
		want = hostUID
	}
	if got := owner(dir + "/x"); got != want {
		t.Errorf("the box's file belongs to %d on the host, want %d", got, want)
	}
	if now := must(os.ReadFile("/proc/self/mountinfo")); string(now) != string(mounts) {
		t.Errorf("the caller's mounts changed to:\n%s", now)
	}
}

func TestFilesAreAlikeWithOrWithoutAMount(t *testing.T) {
	dir := workspace(t)
	spec := testSpec(Bind{Source: dir, Target: "/w"}, Bind{Source: write(dir+"/ours", "ours ", 0o644), Target: "/etc/services", ReadOnly: true})
	spec.Files = []File{{"/etc/alone", "alone "}, {"/w/over", "over "}, {"/tmp/over", "tmp "}, {"/etc/nsswitch.conf", "made "}}
	box := open(t, spec)
	const files = "/etc/alone /w/over /tmp/over /etc/services /etc/nsswitch.conf"
	wantOutput(t, box, shell("cat "+files), "alone over tmp ours made")
	wantOutput(t, box, shell("cat /etc/os-release"), strings.TrimSpace(string(must(os.ReadFile("/etc/os-release")))))
	wantOutput(t, box, shell(`exec 2>&-; for f in /etc/os-release `+files+`; do chmod u+w $f || mv $f $f.moved && echo $f; done`), "")
	wantOutput(t, box, shell(`cut -d' ' -f5 /proc/self/mountinfo | grep -xE '/etc/(alone|os-release|hosts)'`), "/etc/hosts")
	if left := must(os.ReadFile(dir + "/over")); len(left) > 0 {
		t.Errorf("%q was written on the host", left)
	}
	if _, copied := readPublic(write(dir+"/private", "secret", 0o640)); copied {
		t.Error("a file that not all may read would be copied")
	}
}

func owner(path string) int { return int(must(os.Stat(path)).Sys().(*syscall.Stat_t).Uid) }

func TestBindOfTheRoot(t *testing.T) {
	spec := testSpec()
	spec.Binds = []Bind{{Source: "/", ReadOnly: true}, {Source: "/bin", ReadOnly: true}}
	wantOutput(t, open(t, spec), shell("ls /tmp; echo $PPID; ls -d /var"), "1\n/var")
}

func TestCallersFilesNeedOwnUnderRoot(t *testing.T) {
	home := workspace(t) + "/home"
	write(home+"/secret", "secret", 0o600)
	box := open(t, testSpec(
		Bind{Source: home, Target: "/plain"},
		Bind{Source: home, Target: "/own", Own: true},
		Bind{Source: home + "/secret", Target: "/file", Own: true},
	))
	want := "secret" // an ordinary user's box is that user
	if os.Geteuid() == 0 {
		want = "denied"
		_, err := Open(t.Context(), Spec{Binds: System()})
		wantError(t, err, "never runs as the host's root")
	}
	wantOutput(t, box, shell("cat /plain/secret 2>&- || echo denied"), want)
	wantOutput(t, box, shell("echo ! >>/file; touch /own/new; cat /own/secret"), "secret!")
	if got := owner(home + "/new"); got != os.Geteuid() {
		t.Errorf("the new file belongs to %d, want the caller", got)
	}
}

func TestBadSpecIsRefusedByName(t *testing.T) {
	dir, outside := workspace(t), workspace(t)
	check(os.Symlink(outside, dir+"/link"))
	writable := Bind{Source: dir, Target: "/w"}
	withCapability := func(name string) Spec {
		spec := testSpec()
		spec.Capabilities = []string{name}
		return spec
	}
	for want, spec := range map[string]Spec{
		dir + "/absent":                  testSpec(Bind{Source: dir + "/absent"}),
		"two files are to be made at /a": {HostUID: hostUID, Files: []File{{"/a", "1"}, {"/a", "2"}}},
		`"relative"`:                     testSpec(Bind{Source: "relative"}),
		"hold no NUL":                    testSpec(Bind{Source: dir, Target: "/w\x00--share-net"}),
		"holds a NUL":                    withCapability("CAP_KILL\x00--share-net"),
		"CAP_NONSENSE":                   withCapability("CAP_NONSENSE"),
		"/usr/absent":                    testSpec(Bind{Source: dir, Target: "/usr/absent"}),
		dir + "/link is a symbolic link": testSpec(writable, Bind{Source: "/usr", Target: "/w/link/usr"}),
	} {
		_, err := Open(t.Context(), spec)
		wantError(t, err, want)
		if errors.Is(err, ErrNoSandbox) {
			t.Errorf("the host is blamed for %v", err)
		}
	}
}

func TestNestingAndCapabilities(t *testing.T) {
	nest := shell("unshare --user true 2>&- && echo nested || echo refused")
	wantOutput(t, open(t, testSpec()), nest, "refused")
	spec := testSpec()
	spec.Nested, spec.Capabilities = true, []string{"CAP_KILL"}
	box := open(t, spec)
	wantOutput(t, box, nest, "nested")
	wantOutput(t, box, shell("grep CapEff /proc/self/status"), "CapEff:\t0000000000000020")
}

func TestNetwork(t *testing.T) {
	host := must(net.Listen("tcp", "127.0.0.1:0"))
	defer host.Close()
	dial := func(l net.Listener) Command {
		port := l.Addr().(*net.TCPAddr).Port
		return Command{Args: []string{"bash", "-c", fmt.Sprintf("exec 2>&-; echo hello >/dev/tcp/127.0.0.1/%d && echo sent", port)}}
	}
	for hostNetwork, want := range map[bool]string{false: "", true: "sent"} {
		spec := testSpec()
		spec.HostNetwork, spec.Listen = hostNetwork, 8000
		box := open(t, spec)
		wantOutput(t, box, dial(host), want)
		listener := box.Listener()
		if got := listener.Addr().String(); (got == "127.0.0.1:8000") == hostNetwork {
			t.Errorf("with HostNetwork %v, the listener is at %s", hostNetwork, got)
		}
		wantOutput(t, box, dial(listener), "sent")
		check(listener.SetDeadline(time.Now().Add(patience)))
		conn := must(listener.Accept())
		awaitLine(t, conn, "hello")
		conn.Close()
	}
}

func TestProbe(t *testing.T) {
	if err := Probe(t.Context(), hostUID); err != nil {
		t.Fatal(err)
	}
	// A box that may not nest is a real host without user namespaces.
	box := open(t, testSpec(Bind{Source: self, Target: "/test", ReadOnly: true}))
	out, _ := run(t, box, Command{Args: []string{"/test"}, Env: []string{roleVariable + "=probe", "PATH=/usr/bin"}})
	if !strings.HasPrefix(out, ErrNoSandbox.Error()) || !strings.Contains(out, countRemedy) {
		t.Errorf("without user namespaces, Probe says: %s", out)
	}

	t.Setenv("PATH", t.TempDir())
	err := Probe(t.Context(), hostUID)
	wantError(t, err, "install bubblewrap")
	if !errors.Is(err, ErrNoSandbox) {
		t.Errorf("%v is not ErrNoSandbox", err)
	}
}

func TestDiagnose(t *testing.T) {
	for _, c := range []struct{ said, setting, value, want string }{
		{"setting up uid map: Permission denied", "kernel/apparmor_restrict_unprivileged_userns", "1", appArmorRemedy},
		{"loopback: Failed RTM_NEWADDR: Operation not permitted", "kernel/apparmor_restrict_unprivileged_userns", "1", appArmorRemedy},
		{"No permissions to create a new namespace", "kernel/unprivileged_userns_clone", "0", cloneRemedy},
		{"Creating new namespace failed", "user/max_user_namespaces", "0", countRemedy},
		{"Can't mount proc on /newroot/proc: Operation not permitted", "kernel/unprivileged_userns_clone", "1", containerRemedy},
	} {
		err := diagnose(&setupError{"bwrap: " + c.said}, fstest.MapFS{"proc/sys/" + c.setting: {Data: []byte(c.value + "\n")}})
		wantError(t, err, c.said+"): "+c.want)
	}
}

func TestOldBubblewrap(t *testing.T) {
	// This is the real one, but for refusing the options that 0.6 lacks.
	dir := must(os.MkdirTemp("/tmp", "bwrap"))
	defer os.RemoveAll(dir)
	check(os.Chmod(dir, 0o755))
	write(dir+"/bwrap", `#!/bin/sh
option=$(tr '\0' '\n' </proc/self/fd/$2 | grep -m1 -x -e --size -e --disable-userns) || exec `+must(exec.LookPath("bwrap"))+` "$@"
echo "bwrap: Unknown option $option" >&2; exit 1`, 0o755)
	t.Setenv("PATH", dir)
	spec := testSpec()
	_, err := Open(t.Context(), spec)
	wantError(t, err, "bubblewrap 0.8 or later")
	spec.Nested = true
	spec.Binds = append(spec.Binds, Bind{Source: workspace(t)}) // as root, the stage then covers this bwrap
	wantOutput(t, open(t, spec), shell("echo open"), "open")
}

func BenchmarkOpenAndStart(b *testing.B) {
	spec := testSpec()
	spec.Listen = 8000
	for b.Loop() {
		box := must(Open(b.Context(), spec))
		must(must(box.Start(Command{Args: []string{"true"}})).Wait())
		b.StopTimer()
		check(box.Close(0))
		b.StartTimer()
	}
}
