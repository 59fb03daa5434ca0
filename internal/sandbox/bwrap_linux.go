package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// open starts bwrap. Asking its version first would cost every box a process,
// so an old one is known by its refusal.
func (l *layout) open(ctx context.Context) (*Box, error) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, fmt.Errorf("%w: bubblewrap is not installed (no bwrap on the PATH). Install it: sudo apt-get install bubblewrap", ErrNoSandbox)
	}
	box, err := l.try(ctx, bwrap, true)
	if refused(err, "--size") && l.Nested {
		box, err = l.try(ctx, bwrap, false)
	}
	if refused(err, "--") {
		return nil, fmt.Errorf("%w: %s is too old for this one (%w). Install bubblewrap 0.8 or later, as Debian 12 and Ubuntu 24.04 have",
			ErrNoSandbox, bwrap, err)
	}
	return box, diagnose(err, os.DirFS("/"))
}

func refused(err error, option string) bool {
	failure, ok := errors.AsType[*setupError](err)
	return ok && strings.HasPrefix(failure.said, "bwrap: Unknown option "+option)
}

func (l *layout) try(ctx context.Context, bwrap string, sized bool) (*Box, error) {
	initPath := filepath.Join(l.Dev, initName) // a folder that is ours even if the host's / is bound
	binds := slices.Clone(l.Binds)
	if l.scratch != "" { // it comes first, since other binds may lie in it
		binds = slices.Insert(binds, 0, Bind{Source: string(l.scratch), Target: l.Tmp})
	}
	if l.executable != "" {
		binds = append(binds, Bind{Source: l.executable, Target: initPath, ReadOnly: true})
	}
	staged, bwrap := l.planStage(binds, bwrap)

	var o options
	defer func() { closeAll(o.files) }()
	l.isolate(&o)
	l.mount(&o, binds, sized)
	if l.executable == "" {
		o.add("--perms", "0555", "--ro-bind-data", o.pass(os.Open(self)), initPath)
	}
	o.add("--remount-ro", l.Dev, "--remount-ro", "/")
	if i := slices.IndexFunc(o.args, hasNUL); i >= 0 { // it would end the option and begin another
		return nil, fmt.Errorf("%q cannot be a setting of a sandbox: it holds a NUL", o.args[i])
	}
	args := o.pass(memoryFile(strings.Join(o.args, "\x00") + "\x00"))
	if o.err != nil {
		return nil, o.err
	}

	config := initConfig{
		Proc: l.Proc, Dev: l.Dev, Listen: listenAddress(l.Spec), Confined: true,
		InMemory: slices.DeleteFunc(l.inMemory(), l.isBound), Memory: l.Share.Memory, Processes: l.Share.Processes,
	}
	config.Names = l.Listen != 0 && !l.HostNetwork
	cmd := exec.Command(bwrap, "--args", args, "--", initPath, config.String())
	cmd.Env, cmd.ExtraFiles = []string{initProcs}, o.files
	return launch(ctx, cmd, l.user, func() error { return l.start(cmd, staged) })
}

// start starts bwrap. It changes the calling thread for good, since that is how bwrap gets its keyring and its stage.
func (l *layout) start(bwrap *exec.Cmd, staged stage) error {
	if err := leaveKeyring(); err != nil {
		return err
	}
	if staged.needed {
		if err := staged.build(); err != nil {
			return err
		}
	}
	if err := l.Share.start(bwrap, l.group); err != nil {
		return fmt.Errorf("%w: cannot start bubblewrap: %w", ErrNoSandbox, err)
	}
	return nil
}

// options collects bwrap's options, and the files that they refer to.
type options struct {
	args  []string
	files []*os.File
	err   error
}

func (o *options) add(args ...string) { o.args = append(o.args, args...) }

// pass returns the descriptor that file will have in bwrap.
func (o *options) pass(file *os.File, err error) string {
	if err != nil {
		o.err = err
		return ""
	}
	o.files = append(o.files, file)
	return strconv.Itoa(lifelineFD + len(o.files))
}

// isolate leaves out --die-with-parent, which fires when the starting thread
// ends, and --block-fd, which takes a dead holder for a yes.
func (l *layout) isolate(o *options) {
	o.add("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
		"--uid", strconv.Itoa(l.UID), "--gid", strconv.Itoa(l.GID), "--new-session", "--as-pid-1", "--cap-drop", "ALL")
	o.add("--seccomp", o.pass(l.filter()))
	for _, capability := range l.Capabilities {
		o.add("--cap-add", capability)
	}
	if !l.HostNetwork {
		o.add("--unshare-net")
	}
	if !l.Nested {
		o.add("--disable-userns")
	}
}

func (l *layout) mount(o *options, binds []Bind, sized bool) {
	// These come before any mount or link, so none can lead a write to the host.
	for _, file := range l.written {
		o.add("--perms", "0444", "--file", o.pass(memoryFile(file.Text)), file.At)
	}
	// A bind of the root goes under the private folders, and all others on top.
	for _, bind := range binds {
		if bind.Target == "/" {
			o.bind(bind)
		}
	}
	o.add("--proc", l.Proc, "--dev", l.Dev)
	for _, tmpfs := range l.inMemory() {
		if sized {
			o.add("--size", strconv.FormatInt(l.TmpSize, 10))
		}
		o.add("--perms", "1777", "--tmpfs", tmpfs)
	}
	for _, bind := range binds {
		if bind.Target != "/" {
			o.bind(bind)
		}
	}
	for _, device := range l.Devices {
		o.add("--dev-bind", device, device)
	}
	for _, file := range l.Files {
		o.add("--perms", "0444", "--ro-bind-data", o.pass(memoryFile(file.Text)), file.At)
	}
}

// inMemory returns the folders that are each a tmpfs of the box's own.
func (l *layout) inMemory() []string {
	folders := []string{filepath.Join(l.Dev, "shm")}
	if l.scratch == "" {
		folders = append(folders, l.Tmp)
	}
	return folders
}

// isBound reports whether a folder of the host covers target.
func (l *layout) isBound(target string) bool {
	return slices.ContainsFunc(l.Binds, func(b Bind) bool { return b.Target == target })
}

func (o *options) bind(b Bind) {
	switch {
	case b.Link:
		o.add("--symlink", b.Source, b.Target)
	case b.ReadOnly:
		o.add("--ro-bind", b.Source, b.Target)
	default:
		o.add("--bind", b.Source, b.Target)
	}
}
