package adopt

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"ocx/internal/fossil"
	"ocx/internal/release"
	"ocx/internal/tool"
)

// An Owner is the account that a repository's file belongs to. Fossil runs its CGIs as that one, so
// whatever OCX keeps beside the file must be that one's too.
type Owner struct{ uid, gid uint32 }

// OwnerOf returns the owner of a repository, which must be the caller unless that is root.
func OwnerOf(repository string) (Owner, error) {
	var file syscall.Stat_t
	if err := syscall.Stat(repository, &file); err != nil {
		return Owner{}, &fs.PathError{Op: "stat", Path: repository, Err: err}
	}
	o := Owner{file.Uid, file.Gid}
	if !o.isCaller() && os.Geteuid() != 0 {
		return o, tool.Errorf(tool.Setup, "%s belongs to user %d, and only that user or root can adopt it", repository, o.uid)
	}
	return o, nil
}

func (o Owner) isCaller() bool { return int(o.uid) == os.Geteuid() }

// Become makes this process the owner's for good.
func (o Owner) Become() error {
	if o.isCaller() {
		return nil
	}
	return errors.Join(syscall.Setgroups(nil), syscall.Setgid(int(o.gid)), syscall.Setuid(int(o.uid)))
}

// can reports whether a command succeeds for the owner.
func (o Owner) can(ctx context.Context, program string, args ...string) bool {
	cmd := exec.CommandContext(ctx, program, args...)
	if cmd.Dir = "/"; !o.isCaller() {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: o.uid, Gid: o.gid}}
	}
	return cmd.Run() == nil
}

// Link makes this program the CGI in the folder that Fossil is given as --extroot. What had its name
// is kept under one that Fossil does not serve.
func (o Owner) Link(ctx context.Context, call *tool.Call, repository, folder string) error {
	self, err := os.Executable()
	switch info, statErr := os.Stat(folder); {
	case err != nil:
		return err
	case statErr != nil || !info.IsDir():
		return tool.Errorf(tool.NotFound, "%s is no folder", folder).WithFix("mkdir -p %s", tool.Quote(folder))
	case !o.can(ctx, self, "--help"):
		return tool.Errorf(tool.Setup, "Fossil would run OCX as user %d, who owns the repository and cannot run %s", o.uid, self).
			WithFix("install ocx in /usr/local/bin, and run that")
	case !o.can(ctx, "test", "-x", folder), !o.can(ctx, "test", "-w", filepath.Dir(repository)):
		return tool.Errorf(tool.Setup, "user %d owns the repository, and so must be able to enter %s and to write in %s", o.uid, folder, filepath.Dir(repository))
	}
	if store, released := release.Own(); released {
		return linkReleases(call, store, folder)
	}
	for _, name := range []string{"ocx2-cgi", release.NextCGI} {
		link := filepath.Join(folder, name)
		target, _ := filepath.EvalSymlinks(link) // If it leads nowhere, it is replaced.
		if _, err := os.Lstat(link); target == self || err != nil && name != "ocx2-cgi" {
			continue
		}
		if err := relink(call, link, self); err != nil {
			return err
		}
	}
	return nil
}

// linkReleases has the two CGIs follow a store's current and next, whichever releases those come to be.
func linkReleases(call *tool.Call, store release.Store, folder string) error {
	for _, cgi := range [][2]string{{"ocx2-cgi", store.Current()}, {release.NextCGI, store.Next()}} {
		link, program := filepath.Join(folder, cgi[0]), filepath.Join(cgi[1], release.OCX)
		if target, _ := os.Readlink(link); target == program {
			continue
		}
		if err := relink(call, link, program); err != nil {
			return err
		}
	}
	return nil
}

func relink(call *tool.Call, link, target string) error {
	if err := call.Change("link "+link+" to "+target, func() error { return replace(link, target) }); err != nil {
		return tool.Errorf(tool.Setup, "%w", err).WithFix("run this as root, or as a user who can write in %s", filepath.Dir(link))
	}
	return nil
}

// replace keeps what had the link's name, unless that is a link too and would push out what was kept before.
func replace(link, target string) (err error) {
	kept := filepath.Join(filepath.Dir(link), "."+filepath.Base(link)+".before")
	_, notLink := os.Readlink(link)
	if _, noneKept := os.Lstat(kept); notLink == nil && noneKept == nil {
		err = os.Remove(link)
	} else {
		err = os.Rename(link, kept)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Symlink(target, link)
}

// TakePasswords has Fossil sign in the requests that carry a password, which it does not show a CGI.
func TakePasswords(ctx context.Context, call *tool.Call, repo *fossil.Repo) error {
	const setting = "http_authentication_ok"
	value, err := repo.Config(ctx, setting)
	if err != nil || fossil.IsOn(value) {
		return err
	}
	return call.Change("turn on Fossil's setting "+setting, func() error { return repo.SetConfig(ctx, map[string]string{setting: "1"}) })
}
