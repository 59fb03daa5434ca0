// Package fossil reads, writes and serves a Fossil repository, with Fossil 2.21 or later.
//
// A repository is one SQLite file. Its blob table holds content by hash, compressed, and often as a
// delta against other content. A phantom is a blob whose hash is known and whose content has not come.
// Each push makes one receipt, which records who sent it; receipts are numbered in the order of their
// commits, so a receipt's number is a cursor that misses nothing. Everything else that is read here
// (events, tags, file lists) Fossil derives from the blobs.
//
// The package keeps to these rules:
//
//   - Reads go straight to the file, and content is checked against its hash.
//   - Artifacts are written only by Fossil, through its sync protocol: of Fossil's ways to write, that
//     one waits for the lock instead of failing. Our own SQL changes only users, settings and indexes,
//     and adds the plain files that would hold the lock for too long: see [Repo.StoreLargeFile].
//   - Only [Repo.PushNamed] and [Repo.PutUnversioned] run Fossil with --localauth, on cards that they
//     build themselves. That option grants every right, including that of reading all password
//     hashes.
//   - A child process inherits no environment, and shares its home with no other.
//   - Users are disabled, never deleted: Fossil would give the next user the same id, and with it the
//     old one's receipts.
package fossil

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/ncruces/go-sqlite3"
	"golang.org/x/sys/unix"

	"ocx/internal/store"
	"ocx/internal/throttle"
)

// The errors that callers can tell apart, with [errors.Is].
var (
	ErrNotFound  = errors.New("not found")
	ErrAmbiguous = errors.New("more than one hash starts that way; give more digits")
	ErrExists    = errors.New("already exists")
	ErrBadLogin  = errors.New("wrong login or password")
)

// maxReaders bounds the memory that a burst of requests can take in page caches.
const maxReaders = 8

// The most Fossil processes at once: for pages and ordinary syncs, and for [Repo.Pull]. Our own writes
// take their turns elsewhere, so that no crowd of readers holds them up.
const (
	maxVisitors = 64
	maxPulls    = 32
)

// A Repo is an open repository. It is safe for concurrent use.
type Repo struct {
	Path string // absolute

	read, write *sql.DB // write connects on first use
	writers     writers
	projectCode string
	cookieName  string

	visitors, pulls throttle.Places
	spooledAnswers  atomic.Int64 // in bytes
}

// Open opens the repository in the file at path.
func Open(path string) (*Repo, error) { return open(path, "") }

// OpenDraft is [Open] for a file that nothing reads after a crash, so that writes need not wait for the disk.
func OpenDraft(path string) (*Repo, error) { return open(path, "&_pragma=synchronous(off)") }

func open(path, writeOptions string) (*Repo, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("opening a Fossil repository: %w", err)
	}
	r := &Repo{Path: path, writers: newWriters(), visitors: make(throttle.Places, maxVisitors), pulls: make(throttle.Places, maxPulls)}
	if r.read, err = store.Pool(path, readMode(path)+"&_pragma=query_only(on)", maxReaders); err != nil {
		return nil, err
	}
	if r.write, err = store.Pool(path, "mode=rw&_txlock=immediate&_pragma=secure_delete(on)"+writeOptions, 1); err != nil {
		return nil, errors.Join(err, r.read.Close())
	}
	if err := r.identify(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// readMode lets a reader open the file for writing if it can. Otherwise SQLite fails it whenever it finds a
// journal with no writer: one that a killed Fossil left, or one that a live Fossil is just taking back.
func readMode(path string) string {
	if unix.Access(path, unix.W_OK) != nil {
		return "mode=ro"
	}
	return "mode=rw"
}

// identify reads the settings that never change.
func (r *Repo) identify() error {
	err := r.read.QueryRow(`
		SELECT value, 'fossil-' || substr(coalesce((SELECT value FROM config WHERE name = 'login-group-code'), value), 1, 16)
		FROM config WHERE name = 'project-code'`).Scan(&r.projectCode, &r.cookieName)
	switch {
	case errors.Is(err, sql.ErrNoRows), errors.Is(err, sqlite3.NOTADB), errors.Is(err, sqlite3.ERROR):
		return fmt.Errorf("%s is not a Fossil repository", r.Path)
	case err != nil:
		return fmt.Errorf("opening the Fossil repository %s: %w", r.Path, err)
	}
	return nil
}

// Close releases the file.
func (r *Repo) Close() error {
	r.writers.await()
	return errors.Join(r.read.Close(), r.write.Close())
}

// ProjectCode returns the id that the repository shares with its clones.
func (r *Repo) ProjectCode() string { return r.projectCode }

// snapshot runs read on one state of the repository, whatever is written meanwhile.
func (r *Repo) snapshot(ctx context.Context, read func(*sql.Tx) error) error {
	tx, err := r.read.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // nothing was written
	return read(tx)
}

// value returns the result of a query for one value, or ErrNotFound.
func value[T any](ctx context.Context, q store.Conn, query string, args ...any) (v T, err error) {
	err = q.QueryRowContext(ctx, query, args...).Scan(&v)
	if errors.Is(err, sql.ErrNoRows) {
		err = ErrNotFound
	}
	return v, err
}

// optional makes ErrNotFound an empty answer.
func optional(hash string, err error) (string, error) {
	if errors.Is(err, ErrNotFound) {
		return "", nil
	}
	return hash, err
}

// about says what an error, if there is one, is about.
func about(kind, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %q: %w", kind, name, err)
}

// hasTable reports whether Fossil has made a table yet. It makes some only when it first needs them.
func (r *Repo) hasTable(ctx context.Context, name string) (bool, error) {
	return value[bool](ctx, r.read, `SELECT EXISTS(SELECT 1 FROM sqlite_schema WHERE name = ?)`, name)
}
