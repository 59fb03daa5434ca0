package fossil

import (
	"context"

	"ocx/internal/store"
)

// histories starts a query with two tables: one has the check-in ?1 and its ancestors, two has ?2 and its.
const histories = `WITH RECURSIVE
	one(rid) AS (SELECT rid FROM blob WHERE uuid = ?1 UNION SELECT pid FROM one CROSS JOIN plink ON cid = rid),
	two(rid) AS (SELECT rid FROM blob WHERE uuid = ?2 UNION SELECT pid FROM two CROSS JOIN plink ON cid = rid)`

// Ahead returns the check-ins that tip's history has and other's lacks, oldest first.
func (r *Repo) Ahead(ctx context.Context, tip, other string) ([]string, error) {
	return store.Column[string](ctx, r.read, histories+`
		SELECT uuid FROM one CROSS JOIN blob USING(rid) LEFT JOIN event ON objid = rid
		WHERE rid NOT IN two ORDER BY uuid = ?1, mtime, rid`, tip, other)
}

// Bases returns the last check-ins that two histories share, newest first. There are several if each
// side has merged the other.
func (r *Repo) Bases(ctx context.Context, a, b string) ([]string, error) {
	return store.Column[string](ctx, r.read, histories+`, shared(rid) AS MATERIALIZED (SELECT rid FROM one WHERE rid IN two)
		SELECT uuid FROM shared CROSS JOIN blob USING(rid) LEFT JOIN event ON objid = rid
		WHERE rid NOT IN (SELECT pid FROM shared CROSS JOIN plink ON cid = rid) ORDER BY mtime DESC, rid DESC`, a, b)
}

// A Rename is a check-in's word that it moved a file.
type Rename struct{ From, To string }

// Renames returns the renames of the check-ins that [Repo.Ahead] returns, oldest first.
func (r *Repo) Renames(ctx context.Context, tip, other string) ([]Rename, error) {
	return store.Rows(ctx, r.read, func(n *Rename) []any { return []any{&n.From, &n.To} }, histories+`
		SELECT was.name, now.name FROM one CROSS JOIN event ON objid = rid CROSS JOIN mlink m ON mid = rid
		CROSS JOIN filename was ON was.fnid = m.pfnid CROSS JOIN filename now ON now.fnid = m.fnid
		WHERE rid NOT IN two AND NOT m.isaux ORDER BY mtime, rid`, tip, other)
}

// Entry returns the check-in that brought another into tip's history: the oldest in tip's line of
// first parents that is the other, or descends from it. It returns "" if there is none.
func (r *Repo) Entry(ctx context.Context, tip, other string) (string, error) {
	return optional(value[string](ctx, r.read, `WITH RECURSIVE
		later(rid) AS (SELECT rid FROM blob WHERE uuid = ?2 UNION SELECT cid FROM later CROSS JOIN plink ON pid = rid),
		line(rid, depth) AS (
			SELECT rid, 0 FROM blob WHERE uuid = ?1 AND rid IN later
			UNION ALL SELECT pid, depth + 1 FROM line CROSS JOIN plink ON cid = rid WHERE isprim AND +pid IN later AND depth < (SELECT count(*) FROM later))
		SELECT uuid FROM line CROSS JOIN blob USING(rid) ORDER BY depth DESC LIMIT 1`, tip, other))
}

// Parent returns a check-in's first parent, or "" if it has none.
func (r *Repo) Parent(ctx context.Context, checkin string) (string, error) {
	return optional(value[string](ctx, r.read, `
		SELECT p.uuid FROM blob c CROSS JOIN plink ON cid = c.rid CROSS JOIN blob p ON p.rid = pid WHERE c.uuid = ? AND isprim`, checkin))
}

// Last returns the newest of the check-ins that has no child among them, or "" if there are none.
func (r *Repo) Last(ctx context.Context, checkins []string) (string, error) {
	return optional(value[string](ctx, r.read, `
		WITH member(rid, uuid) AS MATERIALIZED (SELECT rid, uuid FROM json_each(?) CROSS JOIN blob ON uuid = value)
		SELECT uuid FROM member CROSS JOIN event ON objid = rid
		WHERE rid NOT IN (SELECT pid FROM member CROSS JOIN plink ON cid = rid) ORDER BY mtime DESC, rid DESC LIMIT 1`, store.JSON{V: checkins}))
}

// Later returns what a clone that holds a check-in may lack: trunk, the check-ins that came after that
// one, and their histories, less its own history. They are public, and oldest first.
func (r *Repo) Later(ctx context.Context, have string) ([]string, error) {
	trunk, err := optional(r.tip(ctx, Trunk))
	if err != nil {
		return nil, err
	}
	return store.Column[string](ctx, r.read, `WITH RECURSIVE
		held(rid) AS (SELECT rid FROM blob WHERE uuid = ?1 UNION SELECT pid FROM held CROSS JOIN plink ON cid = rid),
		later(rid) AS (
			SELECT rid FROM event CROSS JOIN blob b ON rid = objid
			WHERE type = 'ci' AND `+public+` AND (uuid = ?2 OR rcvid >= (SELECT rcvid FROM blob WHERE uuid = ?1))
			UNION SELECT pid FROM later CROSS JOIN plink ON cid = rid WHERE +pid NOT IN held)
		SELECT uuid FROM later CROSS JOIN blob b USING(rid) CROSS JOIN event ON objid = rid
		WHERE rid NOT IN held AND `+public+` ORDER BY mtime, rid`, have, trunk)
}

// Introduced returns the hashes of the files in which a check-in differs from its first parent.
func (r *Repo) Introduced(ctx context.Context, checkin string) ([]string, error) {
	return store.Column[string](ctx, r.read, `
		SELECT DISTINCT b.uuid FROM blob c CROSS JOIN mlink ON mid = c.rid CROSS JOIN blob b ON b.rid = fid
		WHERE c.uuid = ? AND `+public+` AND `+readable, checkin)
}
