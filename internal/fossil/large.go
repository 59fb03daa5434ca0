package fossil

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"io"
	"slices"

	"github.com/ncruces/go-sqlite3"
	sqlite "github.com/ncruces/go-sqlite3/driver"

	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/xfer"
	"ocx/internal/store"
)

// LargeFile is the size from which a file goes into and out of the repository a part at a time.
const LargeFile = 8 << 20

// StoreLargeFile stores a plain file of [LargeFile] bytes or more, with login as its sender, and reports
// whether the repository now has it. If not, the blob is one for [Repo.PushNamed].
//
// Fossil hashes a pushed file three times and compresses it, all while it holds the repository's lock.
// Here that work comes first, and other writers wait only while the bytes are copied in. A file that is no
// artifact needs no more than its row: Fossil derives nothing from it until a check-in lists it.
func (r *Repo) StoreLargeFile(ctx context.Context, login string, b Blob) (bool, error) {
	if len(b.Content) < LargeFile || artifact.Resembles(b.Content) {
		return false, nil
	}
	file, err := r.pack(b.Hash, int64(len(b.Content)), bytes.NewReader(b.Content))
	if err != nil {
		return false, about("artifact", b.Hash, err)
	}
	defer file.packed.close()
	return r.storePacked(ctx, login, "127.0.0.1", file)
}

// A packedFile is compressed as the repository stores it, and matches its hash.
type packedFile struct {
	hash   string
	size   int64
	packed *spool
}

func (r *Repo) pack(hash string, size int64, content io.Reader) (packedFile, error) {
	sum := artifact.HasherFor(hash)
	packed := r.newSpool()
	err := xfer.CompressTo(packed, io.TeeReader(content, sum), size)
	if err == nil && hex.EncodeToString(sum.Sum(nil)) != hash {
		err = errors.New("the content does not match the hash")
	}
	if err != nil {
		packed.close()
		return packedFile{}, err
	}
	return packedFile{hash, size, packed}, nil
}

// storePacked stores a file under a receipt of its own, and reports whether it did.
func (r *Repo) storePacked(ctx context.Context, login, address string, file packedFile) (bool, error) {
	// With a connection of its own, the checkpoint can come after the lock is given up.
	pool, err := store.Pool(r.Path, "mode=rw&_txlock=immediate&_pragma=synchronous(full)&_pragma=wal_autocheckpoint(0)", 1)
	if err != nil {
		return false, err
	}
	defer pool.Close()
	conn, err := pool.Conn(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	stored, err := r.insertFile(ctx, conn, login, address, file)
	if stored {
		// The second gives back the log's disk, unless it would have to wait. If either fails, a later writer checkpoints.
		_ = store.Exec(ctx, conn, `PRAGMA wal_checkpoint(PASSIVE); PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)`)
	}
	return stored, about("artifact", file.hash, err)
}

// insertFile makes the rows that Fossil makes for a file that it is sent.
func (r *Repo) insertFile(ctx context.Context, conn *sql.Conn, login, address string, file packedFile) (bool, error) {
	select {
	case r.writers.turn <- struct{}{}:
		defer func() { <-r.writers.turn }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return false, err
	}
	defer func() { _ = tx.Rollback() }() // It does nothing after a commit.

	// Fossil must handle what is shunned or private, what it has already, and what other blobs wait for.
	forFossil, err := value[bool](ctx, tx, `
		SELECT EXISTS(SELECT 1 FROM shun WHERE uuid = ?1) OR EXISTS(
			SELECT 1 FROM blob b WHERE uuid = ?1 AND (size >= 0 OR NOT `+public+`
				OR EXISTS(SELECT 1 FROM delta WHERE srcid = b.rid) OR EXISTS(SELECT 1 FROM orphan WHERE baseline = b.rid)))`, file.hash)
	if err != nil || forFossil {
		return false, err
	}
	receipt, err := value[int64](ctx, tx, `
		INSERT INTO rcvfrom(uid, mtime, ipaddr) SELECT uid, julianday('now'), ? FROM user WHERE login = ? RETURNING rcvid`, address, login)
	if err != nil {
		return false, about("user", login, err)
	}
	// A phantom keeps its number. The content begins as zeros, which SQLite does not make in memory.
	phantom, err := store.One[sql.NullInt64](ctx, tx, `DELETE FROM blob WHERE uuid = ? RETURNING rid`, file.hash)
	if err != nil {
		return false, err
	}
	inserted, err := tx.ExecContext(ctx, `INSERT INTO blob(rid, rcvid, size, uuid, content) VALUES (?, ?, ?, ?, ?)`,
		phantom, receipt, file.size, file.hash, sqlite3.ZeroBlob(file.packed.size()))
	if err != nil {
		return false, err
	}
	rid, err := inserted.LastInsertId()
	if err != nil {
		return false, err
	}
	if err := store.Exec(ctx, tx, `DELETE FROM phantom WHERE rid = ?`, rid); err != nil {
		return false, err
	}
	if err := store.Exec(ctx, tx, `INSERT OR IGNORE INTO unclustered VALUES (?)`, rid); err != nil {
		return false, err
	}
	err = withContentOf(conn, rid, true, func(content *sqlite3.Blob) error {
		_, err := content.ReadFrom(file.packed.reader())
		return err
	})
	if err != nil {
		return false, err
	}
	err = tx.Commit()
	return err == nil, err
}

// largeContent is [Repo.Content] for a chain with a large blob in it, which a query would copy several times.
func (r *Repo) largeContent(ctx context.Context, hash string) ([]byte, error) {
	conn, err := r.read.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }() // Nothing was written.
	chain, err := store.Column[int64](ctx, tx, `
		WITH RECURSIVE chain(rid) AS (
			SELECT rid FROM blob b WHERE uuid = ? AND `+readable+` UNION SELECT srcid FROM chain CROSS JOIN delta USING(rid))
		SELECT rid FROM chain`, hash)
	if err != nil {
		return nil, err
	}
	if len(chain) == 0 {
		return nil, ErrNotFound
	}
	var content []byte
	for i, rid := range slices.Backward(chain) {
		var data []byte
		err := withContentOf(conn, rid, false, func(stored *sqlite3.Blob) (err error) {
			data, err = xfer.InflateFrom(stored, maxBlob)
			return err
		})
		if err == nil && i < len(chain)-1 {
			data, err = artifact.ApplyDelta(content, data, maxBlob)
		}
		if err != nil {
			return nil, err
		}
		content = data
	}
	if !artifact.Matches(hash, content) {
		return nil, errors.New("the stored content does not match its hash")
	}
	return content, nil
}

// withContentOf opens the stored content of a blob, within the transaction that conn is in.
func withContentOf(conn *sql.Conn, rid int64, write bool, use func(*sqlite3.Blob) error) error {
	return conn.Raw(func(driverConn any) error {
		content, err := driverConn.(sqlite.Conn).Raw().OpenBlob("main", "blob", "content", rid, write)
		if err != nil {
			return err
		}
		return errors.Join(use(content), content.Close())
	})
}
