package project

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"ocx/internal/client"
	"ocx/internal/fossil"
	"ocx/internal/root"
)

// DefaultListen is where a server listens unless it is told otherwise.
const DefaultListen = "127.0.0.1:8629"

// A role is one of the two logins that OCX keeps for a project in a root.
type role struct{ name, letters string }

var (
	adminRole = role{"admin", "s"}
	nodeRole  = role{"node", "goC4wN"}
)

func (r role) file(dir root.Dir, repo *fossil.Repo) string {
	return filepath.Join(dir.Credentials(), repo.ProjectCode(), r.name+".json")
}

// Login is a login and the file that holds its password.
type Login struct {
	Name, File string
	Reset      bool // its password had been changed, and has been replaced
}

// Logins returns the project's admin and node on the server at url, making them if need be.
func Logins(ctx context.Context, dir root.Dir, repo *fossil.Repo, url string) (admin, node Login, err error) {
	if admin, err = adminRole.ensure(ctx, dir, repo, url); err == nil {
		node, err = nodeRole.ensure(ctx, dir, repo, url)
	}
	return admin, node, err
}

// Known reports whether a root holds logins of the project.
func Known(dir root.Dir, repo *fossil.Repo) bool {
	_, err := client.ReadCredentials(adminRole.file(dir, repo))
	return err == nil
}

// adopt gives the role to a login of a repository that has just been made.
func (r role) adopt(ctx context.Context, dir root.Dir, repo *fossil.Repo, login string) error {
	c := client.Credentials{Server: "http://" + DefaultListen, Login: login, Password: rand.Text()}
	return errors.Join(c.Save(r.file(dir, repo)), repo.SetPassword(ctx, login, c.Password))
}

// ensure saves the file before it touches the login, so that a crash never strands a password.
func (r role) ensure(ctx context.Context, dir root.Dir, repo *fossil.Repo, url string) (Login, error) {
	file := r.file(dir, repo)
	c, err := client.ReadCredentials(file)
	if errors.Is(err, fs.ErrNotExist) {
		c.Password = rand.Text()
		c.Login, err = freeName(ctx, repo, r.name)
	}
	if err != nil {
		return Login{}, err
	}
	if c.Server != url {
		c.Server = url
		if err := c.Save(file); err != nil {
			return Login{}, err
		}
	}
	login := Login{Name: c.Login, File: file}
	if _, err := repo.SignIn(ctx, c.Login, c.Password); !errors.Is(err, fossil.ErrBadLogin) {
		return login, err
	}
	err = repo.AddUser(ctx, c.Login, c.Password, r.letters, "made by OCX")
	if login.Reset = errors.Is(err, fossil.ErrExists); login.Reset {
		err = repo.SetPassword(ctx, c.Login, c.Password)
	}
	return login, err
}

// freeName never returns a login that exists: that one is somebody's.
func freeName(ctx context.Context, repo *fossil.Repo, wish string) (string, error) {
	for name, n := wish, 2; ; name, n = fmt.Sprintf("%s-%d", wish, n), n+1 {
		if _, err := repo.User(ctx, name); errors.Is(err, fossil.ErrNotFound) {
			return name, nil
		} else if err != nil {
			return "", err
		}
	}
}
