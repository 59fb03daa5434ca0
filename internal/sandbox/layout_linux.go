package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"ocx/internal/sandbox/cgroup"
)

// A layout is a Spec checked against the host, with its defaults filled in.
// Each of its binds has a Target, and a Source that exists and is free of
// links, except that the Source of a Link is what the link says.
type layout struct {
	Spec
	user *syscall.Credential // nil unless the caller is root
	// written are the files that need no mount. They have left Binds and Files.
	written []File
	// executable is a path from which to bind init, or empty if it must be copied.
	executable string
	// mustStage has a root caller stage binds even if none needs it.
	mustStage bool
	scratch   scratch
	group     cgroup.Group
}

func newLayout(spec Spec) (*layout, error) {
	l := &layout{Spec: spec}
	l.Proc, l.Dev, l.Tmp = cmp.Or(l.Proc, "/proc"), cmp.Or(l.Dev, "/dev"), cmp.Or(l.Tmp, "/tmp")
	l.TmpSize = cmp.Or(l.TmpSize, DefaultTmpSize)
	if os.Geteuid() == 0 {
		uid, gid := uint32(l.HostUID), uint32(cmp.Or(l.HostGID, l.HostUID))
		if uid == 0 || gid == 0 || l.HostUID < 0 || l.HostGID < 0 {
			return nil, errors.New("a sandbox never runs as the host's root: give it another host uid")
		}
		l.user = &syscall.Credential{Uid: uid, Gid: gid, Groups: []uint32{}}
	}
	l.executable = bindableExecutable()

	l.Binds = nil
	for _, bind := range spec.Binds {
		bind.Target = cmp.Or(bind.Target, bind.Source)
		if err := checkPaths(bind.Source, bind.Target); err != nil {
			return nil, err
		}
		resolved, err := resolveBind(bind, spec.Binds)
		switch {
		case errors.Is(err, fs.ErrNotExist) && bind.Optional:
		case errors.Is(err, fs.ErrNotExist):
			return nil, fmt.Errorf("cannot put %s in the sandbox: %w on this host", bind.Source, fs.ErrNotExist)
		case err != nil:
			return nil, fmt.Errorf("cannot put %s in the sandbox: %w", bind.Source, err)
		default:
			l.Binds = append(l.Binds, resolved)
		}
	}
	l.dropShownLinks()

	targets := append([]string{l.Proc, l.Dev, l.Tmp}, l.Devices...)
	for i, file := range l.Files {
		if slices.ContainsFunc(l.Files[:i], func(f File) bool { return f.At == file.At }) {
			return nil, fmt.Errorf("two files are to be made at %s in the sandbox; leave one out", file.At)
		}
		targets = append(targets, file.At)
	}
	for _, bind := range l.Binds {
		targets = append(targets, bind.Target)
	}
	if err := checkPaths(targets...); err != nil {
		return nil, err
	}
	l.avoidMounts(targets, spec.Binds)
	l.showEtc(targets)
	l.linkVarTmp(targets)
	return l, l.refuseLinks(targets)
}

// linkVarTmp leads /var/tmp, where some programs put their larger temporary files, to Tmp.
func (l *layout) linkVarTmp(targets []string) {
	const varTmp = "/var/tmp"
	overlaps := func(target string) bool {
		target = filepath.Clean(target)
		return within(target, varTmp) || within(varTmp, target)
	}
	if !slices.ContainsFunc(targets, overlaps) {
		l.Binds = append(l.Binds, Bind{Source: l.Tmp, Target: varTmp, Link: true})
	}
}

func checkPaths(paths ...string) error {
	for _, path := range paths {
		if !filepath.IsAbs(path) || hasNUL(path) {
			return fmt.Errorf("%q cannot be a path of a sandbox: it must start with / and hold no NUL", path)
		}
	}
	return nil
}

func resolveBind(bind Bind, all []Bind) (Bind, error) {
	source := filepath.Clean(bind.Source)
	bind.Target = filepath.Clean(bind.Target)
	var err error
	if !bind.Link {
		if bind.Source, err = filepath.EvalSymlinks(source); err != nil {
			return bind, err
		}
		// Where /bin is a link into /usr it stays one, so that the relative
		// links in it lead where they do on the host.
		bind.Link = bind.Source != source && bind.Target == source && filepath.Dir(source) == "/" &&
			slices.ContainsFunc(all, func(b Bind) bool {
				return b.ReadOnly == bind.ReadOnly && cmp.Or(b.Target, b.Source) == b.Source && within(b.Source, bind.Source)
			})
	}
	if bind.Link {
		bind.Source, err = os.Readlink(source)
	}
	return bind, err
}

// dropShownLinks drops each link whose place another bind fills, since bwrap
// will not make a link where something is.
func (l *layout) dropShownLinks() {
	all, made := slices.Clone(l.Binds), map[string]bool{}
	l.Binds = slices.DeleteFunc(l.Binds, func(link Bind) bool {
		if !link.Link {
			return false
		}
		again := made[link.Target]
		made[link.Target] = true
		return again || slices.ContainsFunc(all, func(b Bind) bool {
			return !b.Link && (b.Target == link.Target || b.Source == b.Target && within(b.Target, link.Target))
		})
	})
}

// refuseLinks fails if the way to a target leads through a link in a writable
// bind. Bwrap makes its mount points while the host's files are still in reach,
// and would follow a link that an earlier program left there.
func (l *layout) refuseLinks(targets []string) error {
	for _, bind := range l.Binds {
		if bind.ReadOnly || bind.Link {
			continue
		}
		for _, target := range targets {
			for path := filepath.Clean(target); path != bind.Target && within(bind.Target, path); path = filepath.Dir(path) {
				onHost := filepath.Join(bind.Source, path[len(bind.Target):])
				if info, err := os.Lstat(onHost); err == nil && info.Mode()&fs.ModeSymlink != 0 {
					return fmt.Errorf("cannot mount at %s in the sandbox: %s is a symbolic link; remove it", target, onHost)
				}
			}
		}
	}
	return nil
}

// bindableExecutable returns the path of the running executable, or nothing if
// that is now another file or one that not every user may run.
func bindableExecutable() string {
	path, err := os.Readlink(self)
	if err != nil {
		return ""
	}
	running, err := os.Stat(self)
	if err != nil {
		return ""
	}
	onDisk, err := os.Stat(path)
	if err != nil || !os.SameFile(running, onDisk) || os.Geteuid() == 0 && onDisk.Mode()&0o005 != 0o005 {
		return ""
	}
	return path
}
