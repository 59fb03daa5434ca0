package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// Probe opens and closes a box, to learn whether this host can sandbox at all.
// If not, the error is [ErrNoSandbox] with the cause and the remedy. HostUID is
// as in [Spec].
func Probe(ctx context.Context, hostUID int) error {
	l, err := newLayout(Spec{UID: 1000, GID: 1000, HostUID: hostUID, Binds: System(), Nested: true})
	if err != nil {
		return err
	}
	l.mustStage = true
	box, err := l.open(ctx)
	switch {
	case err == nil:
		return box.Close(0)
	case errors.Is(err, ErrNoSandbox) || ctx.Err() != nil:
		return err
	}
	return fmt.Errorf("%w: %w", ErrNoSandbox, err)
}

const (
	appArmorRemedy = `AppArmor denies user namespaces to programs without a profile, as on Ubuntu 24.04 and later. Give bubblewrap one:
  echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap
  sudo apparmor_parser -r /etc/apparmor.d/bwrap
or lift the rule for all programs until the next boot:
  sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`
	cloneRemedy = `user namespaces are switched off for ordinary users. Switch them on, and put the same setting in /etc/sysctl.d to keep it:
  sudo sysctl kernel.unprivileged_userns_clone=1`
	countRemedy = `no more namespaces may be made. Inside another sandbox, let that one nest. On a host, raise the limit, and put the same setting in /etc/sysctl.d to keep it:
  sudo sysctl user.max_user_namespaces=15000`
	containerRemedy = `the kernel or a container around this process forbids namespaces or mounts in them. Run on the host or in a virtual machine, or start the container with:
  --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`
)

// diagnose turns a failure that is the host's into an [ErrNoSandbox] with its
// remedy, judging by what bwrap said and by the files of root. It returns any
// other error as it is.
func diagnose(err error, root fs.FS) error {
	failure, ok := errors.AsType[*setupError](err)
	if !ok {
		return err
	}
	// The steps of bwrap that come before any that a Spec can spoil.
	said := func(words string) bool { return strings.Contains(strings.ToLower(failure.said), words) }
	if !slices.ContainsFunc([]string{
		"new namespace", "uid map", "gid map", "setgroups", "loopback:", "make / slave",
		"failed to mount tmpfs", "pivot_root", "mount proc", "unshare user ns", "max_user_namespaces",
	}, said) {
		return err
	}
	is := func(setting, value string) bool {
		text, err := fs.ReadFile(root, "proc/sys/"+setting)
		return err == nil && strings.TrimSpace(string(text)) == value
	}
	exists := func(name string) bool {
		_, err := fs.Stat(root, name)
		return err == nil
	}
	remedy := containerRemedy
	switch {
	case is("user/max_user_namespaces", "0") || said("enospc"):
		remedy = countRemedy
	case is("kernel/unprivileged_userns_clone", "0"):
		remedy = cloneRemedy
	case is("kernel/apparmor_restrict_unprivileged_userns", "1"):
		remedy = appArmorRemedy
		if exists(".dockerenv") || exists("run/.containerenv") {
			remedy = containerRemedy + "\nOn its host, too, " + appArmorRemedy
		}
	}
	return fmt.Errorf("%w (%s): %s", ErrNoSandbox, failure.said, remedy)
}
