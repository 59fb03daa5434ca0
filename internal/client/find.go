package client

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"ocx/internal/root"
	"ocx/internal/tool"
)

// ErrNoServer says that nothing names a server.
var ErrNoServer = errors.New("no server is known")

// Hints are what a command was told about which server it means. Each may be empty.
type Hints struct {
	Server      string // --server
	Credentials string // --credentials
	Root        string // --root
	Dir         string // the working folder
	DryRun      bool   // a password that is collected is not saved
}

// Find returns a client of the first server that is named by: the flags;
// OCX_SERVER and OCX_CREDENTIALS; the remote of the checkout that holds the
// working folder; the root's saved login.
//
// A password goes only to the server it was saved for, unless a server and a
// credentials file are named together: by two flags, or by two variables.
func Find(ctx context.Context, hints Hints) (*Client, error) {
	credentials, err := hints.credentials(ctx)
	switch {
	case err != nil:
	case hints.DryRun:
		credentials, err = credentials.Collect(ctx)
	default:
		credentials, err = credentials.Settle(ctx)
	}
	if err != nil {
		return nil, err
	}
	return New(credentials)
}

func (h Hints) credentials(ctx context.Context) (Credentials, error) {
	envServer, envFile := os.Getenv("OCX_SERVER"), os.Getenv("OCX_CREDENTIALS")
	switch {
	case h.Credentials != "":
		return named(h.Credentials, h.Server, envServer)
	case h.Server != "" && (envFile == "" || !sameServer(h.Server, envServer)):
		return savedFor(h.Server, append([]string{envFile}, h.people()...)...), nil
	case envFile != "":
		return named(envFile, envServer, "")
	case envServer != "":
		return savedFor(envServer, h.people()...), nil
	}

	remote, err := checkoutRemote(ctx, h.Dir)
	if err != nil {
		return Credentials{}, err
	}
	if remote.Server != "" {
		return h.signIn(remote), nil
	}

	saved, err := named(h.defaultLogin(), "", "")
	if errors.Is(err, os.ErrNotExist) {
		return saved, tool.Errorf(tool.Setup, "%w: none is named by --server or OCX_SERVER, "+
			"this is not a checkout of one, and no login is saved", ErrNoServer).WithFix("ocx up; or, to join a project elsewhere, ocx register URL --as person")
	}
	return saved, err
}

// named reads a credentials file, for use on server, else on the one that it
// names, else on fallback.
func named(path, server, fallback string) (Credentials, error) {
	credentials, err := ReadCredentials(path)
	if err != nil {
		return Credentials{}, err
	}
	if credentials.Server = cmp.Or(server, credentials.Server, fallback); credentials.Server == "" {
		return Credentials{}, tool.Errorf(tool.Setup, "the credentials file %s names no server", path).
			WithFix(`add "server" to it, or give --server URL`)
	}
	return credentials, nil
}

// savedFor returns the first of the files that holds a login for server, or
// else no login. Nobody asked for these files, so one that is unfit is passed over.
func savedFor(server string, files ...string) Credentials {
	for _, file := range files {
		if saved, err := ReadCredentials(file); err == nil && sameServer(saved.Server, server) {
			return saved
		}
	}
	return Credentials{Server: server}
}

// signIn picks the login for a checkout's remote: the remote's own, with OCX's
// saved password or else Fossil's; failing that, the default one for that server.
func (h Hints) signIn(remote Credentials) Credentials {
	files := []string{h.defaultLogin()}
	if dir, err := root.Find(h.Root); err == nil {
		files = append(files, dir.Logins("*")...)
		entries, _ := os.ReadDir(dir.Credentials()) // no folder, no logins
		for _, entry := range entries {
			files = append(files, filepath.Join(dir.Credentials(), entry.Name()))
		}
	}
	for _, file := range files {
		if saved := savedFor(remote.Server, file); saved.Login != "" && saved.Login == remote.Login {
			return saved
		}
	}
	if remote.Password != "" {
		return remote
	}
	return savedFor(remote.Server, h.people()...)
}

// people returns the files of the default login, and of the people and admins of other projects.
func (h Hints) people() []string {
	dir, err := root.Find(h.Root)
	if err != nil {
		return nil
	}
	return slices.Concat([]string{dir.Login()}, dir.Logins("person"), dir.Logins("admin"))
}

// defaultLogin is "" where there is no root, as in a run that has no home.
func (h Hints) defaultLogin() string {
	dir, err := root.Find(h.Root)
	if err != nil {
		return ""
	}
	return dir.Login()
}
