package fossil

import "context"

// Later returns what a clone that holds a check-in may lack: trunk, the check-ins that came after that
// one, and their histories, less its own history. They are public, and oldest first.
func (r *Repo) Later(ctx context.Context, have string) ([]string, error) {
	trunk, err := optional(r.tip(ctx, Trunk))
	if err != nil {
		return nil, err
	}
	return column(ctx, r.read, `WITH RECURSIVE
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
	return column(ctx, r.read, `
		SELECT DISTINCT b.uuid FROM blob c CROSS JOIN mlink ON mid = c.rid CROSS JOIN blob b ON b.rid = fid
		WHERE c.uuid = ? AND `+public+` AND `+readable, checkin)
}
