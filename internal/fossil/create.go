package fossil

import (
	"context"
	"os"
	"path/filepath"
)

// Init makes a repository at path, with an empty first check-in on trunk. Its one user, admin, has the
// letter s and a random password.
func Init(ctx context.Context, path, admin string) error { return initialize(ctx, path, admin, "init") }

// InitBare is [Init] without the first check-in, for a history that comes from elsewhere.
func InitBare(ctx context.Context, path, admin string) error {
	// Only an import, here of nothing, makes a repository with no check-in.
	return initialize(ctx, path, admin, "import", "--git", "--quiet")
}

func initialize(ctx context.Context, path, admin string, args ...string) error {
	if err := checkLogin(admin); err != nil {
		return err
	}
	return create(path, func(draft string) error {
		_, _, err := command{args: append(args, "--admin-user", admin, draft)}.run(ctx)
		return err
	})
}

// create has build make a repository in a folder of its own, and moves it to path only when it is
// whole. It fails with ErrExists if path is taken.
func create(path string, build func(draft string) error) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(path); err == nil {
		return about("repository", path, ErrExists)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(filepath.Dir(path), ".draft-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	draft := filepath.Join(dir, "repository.fossil")
	if err := build(draft); err != nil {
		return err
	}
	// The password hashes in the file are enough to sync as their users.
	if err := os.Chmod(draft, 0o600); err != nil {
		return err
	}
	// Unlike a rename, a link cannot replace a repository that was made meanwhile.
	if err = os.Link(draft, path); os.IsExist(err) {
		return about("repository", path, ErrExists)
	}
	return err
}
