package app

import (
	"context"
	"errors"
	"os"

	"ocx/internal/fossil"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// direct opens a repository file for -R. Whoever can write the file has all power over it, so the
// caller is the user in FOSSIL_USER, as for Fossil's own commands, or else the first setup user.
func direct(ctx context.Context, file string) (*tool.Call, func(), error) {
	r, err := record.Open(ctx, file)
	if err != nil {
		return nil, nil, err
	}
	user, err := localUser(ctx, r.Repo)
	if err != nil {
		return nil, nil, errors.Join(err, r.Close())
	}
	// A tool may wait on the record, and no server need be running to keep it moving.
	following, stop := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.Follow(following, logger())
	}()
	call := &tool.Call{Caller: tool.Caller{Login: user.Login, Letters: string(user.Letters)}, Env: r}
	return call, func() { stop(); <-done; r.Close() }, nil
}

func localUser(ctx context.Context, repo *fossil.Repo) (fossil.User, error) {
	users, err := repo.Users(ctx)
	wish := os.Getenv("FOSSIL_USER")
	for _, u := range users {
		if u.Login == wish || wish == "" && u.Letters.Any("s") {
			return u, nil
		}
	}
	return fossil.User{}, errors.Join(err, tool.Errorf(tool.Setup, "cannot tell who you are in %s; set FOSSIL_USER to one of its logins", repo.Path))
}
