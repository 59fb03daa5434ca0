package record

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/protocol"
	"ocx/internal/tool"
	"ocx/internal/vault"
)

// serverLogin is the server's own name, for what no node can say.
const serverLogin = "ocx-server"

// madeLetters are all that a login made by OCX holds in Fossil: enough to be served a pull. Its
// password is thrown away, so it can write only through the write door.
const madeLetters = "go"

// Sender returns the sender of what a caller writes.
func (r *Record) Sender(ctx context.Context, c tool.Caller) (authority.Sender, error) {
	made, err := r.Vault.Login(ctx, c.Login)
	s := senderOf(c.Login, c.Letters, made.Party)
	s.Run = c.Run
	return s, err
}

// Nodes returns the logins that hold N.
func (r *Record) Nodes(ctx context.Context) ([]string, error) {
	users, err := r.Repo.UsersWith(ctx, "N")
	var nodes []string
	for _, u := range users {
		nodes = append(nodes, u.Login)
	}
	return nodes, err
}

// reporter returns who reports on a run: its node or, if it has none, the server. Reports are the
// server's own writing, so they pass where the node's letters would not.
func (r *Record) reporter(ctx context.Context, run Run) (authority.Sender, error) {
	user, err := r.Repo.User(ctx, run.Node)
	if err == nil && user.Letters.Any("N") {
		return authority.Sender{Login: run.Node, Letters: "4wqN", Party: authority.Node}, nil
	}
	if err != nil && !errors.Is(err, fossil.ErrNotFound) {
		return authority.Sender{}, err
	}
	return r.Server(ctx, false)
}

// Server returns the server's own login as a sender. Unless this is a dry run, it makes the login if need be.
func (r *Record) Server(ctx context.Context, dryRun bool) (authority.Sender, error) {
	take := r.makeLogin
	if dryRun {
		take = r.available
	}
	s := authority.Sender{Login: serverLogin, Letters: "4wqklNR", Party: authority.Server}
	for n := 2; ; n++ {
		if ours, err := take(ctx, vault.Login{Name: s.Login, Party: s.Party}); ours || err != nil {
			return s, err
		}
		s.Login = fmt.Sprintf("%s-%d", serverLogin, n)
	}
}

// available reports whether OCX has made, or could make, a login just like l.
func (r *Record) available(ctx context.Context, l vault.Login) (bool, error) {
	made, err := r.Vault.Login(ctx, l.Name)
	if made.Party != "" || err != nil {
		return made == l, err
	}
	if _, err = r.Repo.User(ctx, l.Name); errors.Is(err, fossil.ErrNotFound) {
		return true, nil
	}
	return false, err
}

// makeLogin makes l unless it exists, and reports whether the name is now l's.
func (r *Record) makeLogin(ctx context.Context, l vault.Login) (bool, error) {
	if ok, err := r.available(ctx, l); !ok {
		return false, err
	}
	if holder, err := r.Vault.Reserve(ctx, l); holder != l {
		return false, err
	}
	if _, err := r.Repo.User(ctx, l.Name); !errors.Is(err, fossil.ErrNotFound) {
		return err == nil, err
	}
	err := r.Repo.AddUser(ctx, l.Name, rand.Text(), madeLetters, "made by OCX")
	if errors.Is(err, fossil.ErrExists) {
		err = nil // Another claim was quicker.
	}
	return err == nil, err
}

// MakeProcessUser makes a login for runs to act as, unless it exists.
func (r *Record) MakeProcessUser(ctx context.Context, name string) error {
	ours, err := r.makeLogin(ctx, vault.Login{Name: name, Party: authority.Process})
	if !ours && err == nil {
		return notOurs(name)
	}
	return err
}

// processUser returns the login that a run acts as, and makes it if the run signs in.
func (r *Record) processUser(ctx context.Context, run Run, spec protocol.Run) (string, error) {
	take := r.available
	if spec.Has(protocol.StepPassword) {
		take = r.makeLogin
	}
	if name := spec.Process.User; name != "" {
		ok, err := take(ctx, vault.Login{Name: name, Party: authority.Process})
		if !ok && err == nil {
			err = notOurs(name)
		}
		return name, err
	}
	if run.State.User != "" {
		return run.State.User, nil
	}
	for digits := 8; digits <= len(run.Hash); digits++ {
		name := "run-" + run.Hash[:digits]
		if ok, err := take(ctx, vault.Login{Name: name, Party: authority.Process, Run: run.Hash}); ok || err != nil {
			return name, err
		}
	}
	return "", notOurs("run-" + run.Hash)
}

func notOurs(login string) error {
	return tool.Errorf(tool.Refused, "process.user: the login %s is taken, and a run acts only as one that OCX made for that purpose; choose a new name", login)
}
