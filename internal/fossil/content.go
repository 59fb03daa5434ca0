package fossil

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"
	"strings"

	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/xfer"
	"ocx/internal/store"
)

// maxBlob is the most that Fossil can hold in one blob.
const maxBlob = math.MaxInt32

// Content returns the bytes that hash names, private or not. It fails with ErrNotFound if they, or the
// source of their delta, have not come.
func (r *Repo) Content(ctx context.Context, hash string) ([]byte, error) {
	// Fossil turns old versions into deltas as new ones come, so the chain must be read at one time.
	var chain [][]byte
	err := r.snapshot(ctx, func(tx *sql.Tx) (err error) {
		chain, err = storedChain(ctx, tx, hash, LargeFile)
		return err
	})
	if errors.Is(err, errLarge) {
		content, err := r.largeContent(ctx, hash)
		return content, about("artifact", hash, err)
	}
	if err != nil {
		return nil, about("artifact", hash, err)
	}
	return unpack(hash, chain)
}

// Contents is [Repo.Content] for many hashes, at far less cost for each. It calls use with the index of
// each in turn, until that fails.
func (r *Repo) Contents(ctx context.Context, hashes []string, use func(i int, content []byte) error) error {
	if len(hashes) == 0 {
		return nil
	}
	return r.snapshot(ctx, func(tx *sql.Tx) error {
		// One query brings all that are stored whole, as the newest versions are.
		rows, err := tx.QueryContext(ctx, `
			SELECT key, content FROM json_each(?)
			LEFT JOIN blob b ON uuid = value AND size >= 0 AND NOT EXISTS(SELECT 1 FROM delta WHERE delta.rid = b.rid)`, store.JSON{V: hashes})
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			i, chain := 0, [][]byte{nil}
			if err := rows.Scan(&i, &chain[0]); err != nil {
				return err
			}
			if chain[0] == nil {
				if chain, err = storedChain(ctx, tx, hashes[i], maxBlob); err != nil {
					return about("artifact", hashes[i], err)
				}
			}
			content, err := unpack(hashes[i], chain)
			if err != nil {
				return err
			}
			if err := use(i, content); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

var errLarge = errors.New("the blob is too large to read with a query")

// storedChain returns a blob as it is stored, then its delta's source, and so on to a whole blob.
// It fails with errLarge at one whose size is over most.
func storedChain(ctx context.Context, tx *sql.Tx, hash string, most int) ([][]byte, error) {
	const link = `SELECT size > ?1, CASE WHEN size <= ?1 THEN content END,
		coalesce((SELECT srcid FROM delta WHERE delta.rid = blob.rid), 0) FROM blob WHERE size >= 0 AND `
	var chain [][]byte
	seen := map[int64]bool{}
	for row := tx.QueryRowContext(ctx, link+`uuid = ?2`, most, hash); ; {
		var large bool
		var stored []byte
		var source int64
		switch err := row.Scan(&large, &stored, &source); {
		case errors.Is(err, sql.ErrNoRows), seen[source]:
			return nil, ErrNotFound
		case err != nil:
			return nil, err
		case large:
			return nil, errLarge
		case source == 0:
			return append(chain, stored), nil
		}
		chain, seen[source] = append(chain, stored), true
		row = tx.QueryRowContext(ctx, link+`rid = ?2`, most, source)
	}
}

// unpack makes content of a chain, and checks it against its hash.
func unpack(hash string, chain [][]byte) ([]byte, error) {
	var content []byte
	for i, stored := range slices.Backward(chain) {
		data, err := xfer.Inflate(stored, maxBlob)
		if err == nil && i < len(chain)-1 {
			data, err = artifact.ApplyDelta(content, data, maxBlob)
		}
		if err != nil {
			return nil, about("artifact", hash, err)
		}
		content = data
	}
	if !artifact.Matches(hash, content) {
		return nil, about("artifact", hash, errors.New("the stored content does not match its hash"))
	}
	return content, nil
}

// Artifact returns the content that hash names, as [artifact.Parse] reads it.
func (r *Repo) Artifact(ctx context.Context, hash string) (*artifact.Artifact, error) {
	content, err := r.Content(ctx, hash)
	if err != nil {
		return nil, err
	}
	a, err := artifact.Parse(content)
	return a, about("artifact", hash, err)
}

// readable is a condition on a blob b: its chain of deltas ends in content, not in a phantom or a
// loop. Fossil makes an event only of what it has read, which spares most artifacts the walk.
const readable = `(b.size >= 0 AND (
	EXISTS(SELECT 1 FROM event WHERE objid = b.rid) OR
	EXISTS(
		WITH RECURSIVE chain(rid) AS (SELECT b.rid UNION SELECT srcid FROM chain CROSS JOIN delta USING(rid))
		SELECT 1 FROM chain
		WHERE NOT EXISTS(SELECT 1 FROM delta WHERE delta.rid = chain.rid)
		AND (SELECT size FROM blob WHERE blob.rid = chain.rid) >= 0)))`

// public is a condition on a blob b: it syncs, and waits for no moderator.
const public = `NOT EXISTS(SELECT 1 FROM private WHERE private.rid = b.rid)`

// Has reports whether [Repo.Content] would find hash.
func (r *Repo) Has(ctx context.Context, hash string) (bool, error) {
	return value[bool](ctx, r.read, `SELECT EXISTS(SELECT 1 FROM blob b WHERE uuid = ? AND `+readable+`)`, hash)
}

// Size returns the length of what [Repo.Content] returns, without reading it.
func (r *Repo) Size(ctx context.Context, hash string) (int, error) {
	size, err := value[int](ctx, r.read, `SELECT size FROM blob b WHERE uuid = ? AND `+readable, hash)
	return size, about("artifact", hash, err)
}

// Received reports whether an artifact has ever come, even if it is incomplete or has been shunned.
func (r *Repo) Received(ctx context.Context, hash string) (bool, error) {
	return value[bool](ctx, r.read, `SELECT EXISTS(SELECT 1 FROM blob WHERE uuid = ?1 AND size >= 0) OR EXISTS(SELECT 1 FROM shun WHERE uuid = ?1)`, hash)
}

// Withheld reports whether hash is private or shunned, so that it must not leave the repository.
func (r *Repo) Withheld(ctx context.Context, hash string) (bool, error) {
	return value[bool](ctx, r.read, `
		SELECT EXISTS(SELECT 1 FROM shun WHERE uuid = ?1) OR EXISTS(SELECT 1 FROM blob b WHERE uuid = ?1 AND NOT `+public+`)`, hash)
}

// Shunned reports whether the repository refuses to store hash.
func (r *Repo) Shunned(ctx context.Context, hash string) (bool, error) {
	return value[bool](ctx, r.read, `SELECT EXISTS(SELECT 1 FROM shun WHERE uuid = ?)`, hash)
}

// Resolve returns the full hash of the public content whose hash starts with prefix, in either case.
// As in Fossil, a prefix has at least four digits.
func (r *Repo) Resolve(ctx context.Context, prefix string) (string, error) {
	hash, err := r.byPrefix(ctx, prefix, readable)
	return hash, about("artifact", prefix, err)
}

// byPrefix returns the hash of the one public blob b that has the prefix and meets the condition.
func (r *Repo) byPrefix(ctx context.Context, prefix, condition string) (string, error) {
	if len(prefix) < 4 {
		return "", ErrNotFound
	}
	hashes, err := store.Column[string](ctx, r.read, `
		SELECT uuid FROM blob b WHERE uuid >= ?1 AND uuid < ?1 || 'g' AND `+public+` AND `+condition+` LIMIT 2`,
		strings.ToLower(prefix))
	switch {
	case err != nil:
		return "", err
	case len(hashes) == 0:
		return "", ErrNotFound
	case len(hashes) > 1:
		return "", ErrAmbiguous
	}
	return hashes[0], nil
}

// Phantoms returns the hashes that were announced and have not come, unless shunned or private.
func (r *Repo) Phantoms(ctx context.Context) ([]string, error) {
	return store.Column[string](ctx, r.read, `
		SELECT uuid FROM phantom CROSS JOIN blob b USING(rid)
		WHERE b.size < 0 AND `+public+` AND NOT EXISTS(SELECT 1 FROM shun WHERE shun.uuid = b.uuid)
		ORDER BY uuid`)
}

// Listed reports whether a check-in or an attachment names hash as the content of a file.
func (r *Repo) Listed(ctx context.Context, hash string) (bool, error) {
	return value[bool](ctx, r.read, `
		SELECT EXISTS(SELECT 1 FROM blob b CROSS JOIN mlink ON mlink.fid = b.rid WHERE b.uuid = ?1)
		OR EXISTS(SELECT 1 FROM attachment WHERE src = ?1 AND src != '')`, hash)
}
