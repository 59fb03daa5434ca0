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
)

// maxBlob is the most that Fossil can hold in one blob.
const maxBlob = math.MaxInt32

// Content returns the bytes that hash names, private or not. It fails with ErrNotFound if they, or the
// source of their delta, have not come.
func (r *Repo) Content(ctx context.Context, hash string) ([]byte, error) {
	// Fossil turns old versions into deltas as new ones come, so the chain must be read at one time.
	chain, err := snapshot(ctx, r, func(tx *sql.Tx) ([][]byte, error) { return storedChain(ctx, tx, hash) })
	if err != nil {
		return nil, about("artifact", hash, err)
	}
	content, err := unpack(chain)
	if err == nil && !artifact.Matches(hash, content) {
		return nil, about("artifact", hash, errors.New("the stored content does not match its hash"))
	}
	return content, about("artifact", hash, err)
}

// storedChain returns a blob as it is stored, then its delta's source, and so on to a whole blob.
func storedChain(ctx context.Context, tx *sql.Tx, hash string) ([][]byte, error) {
	rid, err := value[int64](ctx, tx, `SELECT rid FROM blob WHERE uuid = ?`, hash)
	if err != nil {
		return nil, err
	}
	var chain [][]byte
	for seen := map[int64]bool{}; !seen[rid]; {
		seen[rid] = true
		var stored []byte
		err := tx.QueryRowContext(ctx, `
			SELECT content, coalesce((SELECT srcid FROM delta WHERE delta.rid = blob.rid), 0)
			FROM blob WHERE rid = ? AND size >= 0`, rid).Scan(&stored, &rid)
		if errors.Is(err, sql.ErrNoRows) {
			break
		}
		if err != nil {
			return nil, err
		}
		if chain = append(chain, stored); rid == 0 {
			return chain, nil
		}
	}
	return nil, ErrNotFound
}

func unpack(chain [][]byte) ([]byte, error) {
	var content []byte
	for i, stored := range slices.Backward(chain) {
		data, err := xfer.Inflate(stored, maxBlob)
		if err == nil && i < len(chain)-1 {
			data, err = artifact.ApplyDelta(content, data, maxBlob)
		}
		if err != nil {
			return nil, err
		}
		content = data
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
	hashes, err := column(ctx, r.read, `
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
	return column(ctx, r.read, `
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
