// Package gitmirror keeps a project and git in step: it imports a git repository, brings in what that
// upstream gains, and serves the project's check-ins as git commits that share the upstream's history.
//
// Two things lie in a folder beside the repository:
//
//	mirror.git  a bare repository: upstream's objects under refs/upstream, and what is served
//	map.db      the commit of each check-in, and the [State]
//
// The package keeps to these rules:
//
//   - A check-in gets its commit once. An imported one has the original. Any other is exported as its
//     first parent's commit plus what it changed, so all that Fossil cannot hold stays in the tree.
//   - A commit that the map has is never imported again. When upstream moves a branch to one, a check-in
//     that changes nothing of that commit joins it to the branch; so a commit may have several check-ins.
//   - A pair is in the map before Fossil gets its check-in, and a commit is in git before the map has
//     it. So a crash can cost work, but never makes a duplicate.
//   - An update moves a branch only if no work of the project's own is lost from it.
//   - Git reads none of the host's settings, and runs no hook, except where a user asks for their own.
//
// A project that was not imported has no mirror until someone asks for it.
package gitmirror

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"ocx/internal/fossil"
	"ocx/internal/record"
	"ocx/internal/root"
	"ocx/internal/store"
	"ocx/internal/tool"
)

// migrations only ever grows: see package store. A pair is unsure until Fossil is known to have its check-in.
var migrations = []string{`
CREATE TABLE pair(checkin TEXT NOT NULL UNIQUE, git TEXT NOT NULL, imported INT NOT NULL, unsure INT NOT NULL);
CREATE INDEX pair_unsure ON pair(checkin) WHERE unsure;
CREATE TABLE state(state TEXT NOT NULL);
INSERT INTO state VALUES ('{}');
`}

// State is what a mirror remembers besides its pairs. It holds no secret.
type State struct {
	Branch   string        `json:"branch"`             // the git name of trunk
	Upstream string        `json:"upstream,omitempty"` // a [Source.Location]
	Shallow  bool          `json:"shallow,omitempty"`  // only recent history was imported
	Every    time.Duration `json:"every,omitempty"`    // between a server's updates; 0 for no timer
	Webhook  string        `json:"webhook,omitempty"`  // what the vault derives the webhook's secret from

	Due      bool         `json:"due,omitempty"`  // the webhook has asked for an update that has not begun
	Owed     bool         `json:"owed,omitempty"` // one that it asked for has begun, and not ended
	Tried    time.Time    `json:"tried,omitzero"`
	Trouble  string       `json:"trouble,omitempty"` // why the last update failed
	Diverged []Divergence `json:"diverged,omitempty"`

	Submodules bool   `json:"submodules,omitempty"` // some commit has one
	Exported   string `json:"exported,omitempty"`   // the repository's stamp when all was last exported
}

// A Mirror is the open git mirror of one repository. Several processes may have it open.
type Mirror struct {
	repo *fossil.Repo
	git  git
	db   *store.DB
}

const mapFile = "map.db"

func folder(repo *fossil.Repo) string { return filepath.Join(record.Folder(repo.Path), "git") }

// Exists reports whether a repository has a mirror.
func Exists(repo *fossil.Repo) bool {
	_, err := os.Stat(filepath.Join(folder(repo), mapFile))
	return err == nil
}

// Dir returns where a repository's bare git repository is, or would be.
func Dir(repo *fossil.Repo) string { return filepath.Join(folder(repo), "mirror.git") }

// With gives use a repository's mirror, which it makes if there is none.
func With(ctx context.Context, repo *fossil.Repo, use func(*Mirror) error) (err error) {
	m := &Mirror{repo: repo, git: git{dir: Dir(repo)}}
	// Git needs these even when they are empty, and a backup holds only files.
	if err := errors.Join(os.MkdirAll(filepath.Join(m.git.dir, "refs"), 0o700), os.MkdirAll(filepath.Join(m.git.dir, "objects"), 0o700)); err != nil {
		return err
	}
	if m.db, err = store.Open(ctx, filepath.Join(folder(repo), mapFile), migrations); err != nil {
		return tool.Errorf(tool.Setup, "%w", err)
	}
	defer func() { err = errors.Join(err, m.db.Close()) }()
	state, err := m.State(ctx)
	if err == nil && state.Branch == "" {
		err = m.locked(ctx, mapLock, func() error { return m.create(ctx) })
	}
	if err != nil {
		return err
	}
	return use(m)
}

func (m *Mirror) create(ctx context.Context) error {
	if state, err := m.State(ctx); err != nil || state.Branch != "" {
		return err
	}
	if err := m.git.init(ctx); err != nil {
		return err
	}
	return m.nameTrunk(ctx, "main")
}

func (m *Mirror) nameTrunk(ctx context.Context, name string) error {
	if _, err := m.git.run(ctx, "", "symbolic-ref", "HEAD", heads+name); err != nil {
		return err
	}
	// Git syncs neither file, and takes a folder whose HEAD a power cut has emptied for no repository.
	for _, file := range []string{"HEAD", "config", "."} {
		if err := syncPath(filepath.Join(m.git.dir, file)); err != nil {
			return err
		}
	}
	return m.Change(ctx, func(s *State) { s.Branch, s.Exported = name, "" })
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// StateOf returns the state of a repository's mirror, without making one.
func StateOf(ctx context.Context, repo *fossil.Repo) (state State, err error) {
	if Exists(repo) {
		err = With(ctx, repo, func(m *Mirror) (err error) {
			state, err = m.State(ctx)
			return err
		})
	}
	return state, err
}

// State returns the mirror's state.
func (m *Mirror) State(ctx context.Context) (State, error) {
	state, _, err := store.Object[State](ctx, m.db, `SELECT state FROM state`)
	return state, err
}

// Change changes the mirror's state.
func (m *Mirror) Change(ctx context.Context, change func(*State)) error {
	return m.db.Write(ctx, func(tx store.Conn) error {
		state, _, err := store.Object[State](ctx, tx, `SELECT state FROM state`)
		if err != nil {
			return err
		}
		change(&state)
		return store.Exec(ctx, tx, `UPDATE state SET state = ?`, store.JSON{V: state})
	})
}

// The locks, in the order in which they are taken. A slow upstream does not hold up exports.
const (
	upstreamLock = "upstream.lock" // guards refs/upstream
	mapLock      = "map.lock"      // guards the pairs and all other refs
)

// lockPatience is long enough for a large export, and ends before a client's patience does.
const lockPatience = 8 * time.Minute

// locked calls do while no other goroutine or process holds the lock.
func (m *Mirror) locked(ctx context.Context, lock string, do func() error) error {
	waiting, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	unlock, err := root.LockAny(waiting, filepath.Join(folder(m.repo), lock))
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return tool.Errorf(tool.Unavailable, "the git mirror has been busy with another import or export for %v", lockPatience)
	} else if err != nil {
		return err
	}
	defer unlock()
	return do()
}
