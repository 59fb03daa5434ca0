//go:build vm

// Package vm boots virtual machines, for tests that need a kernel of their own: cgroups, systemd and power cuts.
//
// A guest has no network but its loopback, and cannot write to this machine but for its [Disk]. Its root is in
// memory. Its /usr is this machine's, read-only, with the ocx under test and busybox in /usr/local/bin. It has
// cgroup v2 at /sys/fs/cgroup, and an ordinary user, "user", with the id 1000. The processor is emulated, so
// all takes ten or twenty times as long as here.
//
// scripts/install-vm makes the kernel and the initrd, and prints the folder that OCX_TEST_VM must name.
package vm

import (
	"bufio"
	_ "embed" // For boot.sh.
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"ocx/internal/ocxtest"
)

//go:embed boot.sh
var bootScript string

// exitPrefix begins the last line of a guest's output. boot.sh prints it.
const exitPrefix = "The guest's script exited with "

// patience is far beyond the time between two lines of any script, also on a busy machine.
const patience = 5 * time.Minute

// Config says what a guest is to do.
type Config struct {
	Script    string            // Runs as root, in bash with -eu and pipefail.
	Systemd   bool              // Makes systemd pid 1, and the script one of its services.
	Disk      Disk              // Is mounted at /data, unless it is empty.
	Files     map[string]string // Contents by name. They appear in /share, and anyone may read and run them.
	MemoryMiB int               // 1024, if it is zero.
}

// Disk is the path of an ext4 image. It outlasts a guest, and the next can be given it.
type Disk string

// NewDisk makes an empty disk.
func NewDisk(t testing.TB, sizeMiB int) Disk {
	t.Helper()
	path := filepath.Join(t.TempDir(), "disk")
	run(t, "/usr/sbin/mke2fs", "-q", "-t", "ext4", path, strconv.Itoa(sizeMiB)+"M")
	return Disk(path)
}

// Guest is a running virtual machine.
type Guest struct {
	t       testing.TB
	qemu    *exec.Cmd
	lines   chan string // What the script prints. It is closed when QEMU ends.
	output  strings.Builder
	console string // The file of what the kernel and systemd print.
}

// Run boots a guest, and returns its script's output. The test ends if the script fails.
func Run(t testing.TB, c Config) string {
	t.Helper()
	return Boot(t, c).Wait()
}

// Boot starts a guest, which lasts until the test ends at most.
func Boot(t testing.TB, c Config) *Guest {
	t.Helper()
	images := os.Getenv("OCX_TEST_VM")
	if images == "" {
		t.Fatal("there is no kernel to boot; run: export OCX_TEST_VM=$(scripts/install-vm)")
	}
	if c.MemoryMiB == 0 {
		c.MemoryMiB = 1024
	}
	g := &Guest{t: t, lines: make(chan string, 1024), console: filepath.Join(t.TempDir(), "console")}
	args := []string{
		"-accel", "tcg", "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot", "-m", strconv.Itoa(c.MemoryMiB),
		"-kernel", filepath.Join(images, "kernel"), "-initrd", filepath.Join(images, "initrd"),
		"-append", "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check",
		"-serial", "file:" + g.console, "-serial", "stdio",
		"-virtfs", "local,mount_tag=usr,security_model=none,readonly=on,multidevs=remap,path=/usr",
		"-virtfs", "local,mount_tag=share,security_model=none,readonly=on,path=" + escape(makeShare(t, c)),
	}
	if c.Disk != "" {
		args = append(args, "-drive", "if=virtio,format=raw,file="+escape(string(c.Disk)))
	}
	g.qemu = exec.Command("qemu-system-x86_64", args...)
	g.qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stdout, err := g.qemu.StdoutPipe()
	ocxtest.Must(t, err)
	g.qemu.Stderr = g.qemu.Stdout
	ocxtest.Must(t, g.qemu.Start())
	go func() {
		defer close(g.lines)
		reader := bufio.NewReader(stdout)
		for {
			line, err := reader.ReadString('\n')
			if err != nil {
				return // A line that a power cut broke off is left out.
			}
			g.lines <- line
		}
	}()
	t.Cleanup(func() { g.CutPower() })
	return g
}

// makeShare returns a folder of all that boot.sh takes from the test.
func makeShare(t testing.TB, c Config) string {
	t.Helper()
	share := t.TempDir()
	ocxtest.Must(t, os.Chmod(share, 0o755))
	write := func(name, content string) {
		ocxtest.Must(t, os.WriteFile(filepath.Join(share, name), []byte(content), 0o755))
	}
	for name, content := range c.Files {
		write(name, content)
	}
	write("boot.sh", bootScript)
	write("script.sh", c.Script)
	if c.Systemd {
		write("systemd", "")
	}
	run(t, "install", ocxtest.Binary, filepath.Join(share, "ocx"))
	// Programs such as awk are links through this folder.
	run(t, "cp", "-R", "/etc/alternatives", share)
	return share
}

// Await reads the script's output up to the next line that holds text, and returns that line.
func (g *Guest) Await(text string) string {
	g.t.Helper()
	for {
		select {
		case line, running := <-g.lines:
			if !running {
				g.fail("the guest stopped before it printed " + strconv.Quote(text))
			}
			g.output.WriteString(line)
			if strings.Contains(line, text) {
				return strings.TrimSuffix(line, "\n")
			}
			if strings.Contains(line, exitPrefix) {
				g.fail("the script ended before it printed " + strconv.Quote(text))
			}
		case <-time.After(patience):
			g.fail("the guest fell silent before it printed " + strconv.Quote(text))
		}
	}
}

// Wait waits for the script to end, cuts the power, and returns all that the script printed.
// The test ends if the script fails.
func (g *Guest) Wait() string {
	g.t.Helper()
	if !strings.HasSuffix(g.Await(exitPrefix), exitPrefix+"0") {
		g.fail("the script failed")
	}
	output, _, _ := strings.Cut(g.CutPower(), exitPrefix)
	return output
}

// CutPower stops the guest at once, and returns every whole line that the script printed.
// What the guest's kernel had not yet sent to the disk is lost.
func (g *Guest) CutPower() string {
	_ = g.qemu.Process.Kill() // It may have ended already.
	for line := range g.lines {
		g.output.WriteString(line)
	}
	_ = g.qemu.Wait() // It was killed.
	return g.output.String()
}

func (g *Guest) fail(why string) {
	g.t.Helper()
	output := g.CutPower()
	console, _ := os.ReadFile(g.console) // There is none if QEMU did not start.
	g.t.Fatalf("%s. Its output:\n%s\nIts console:\n%s", why, output, console)
}

// escape makes a path one value of an option of QEMU.
func escape(path string) string { return strings.ReplaceAll(path, ",", ",,") }

func run(t testing.TB, program string, args ...string) {
	t.Helper()
	output, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
}
