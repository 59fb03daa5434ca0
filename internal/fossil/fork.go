package fossil

import "context"

// Fork returns the last check-in from which both of two check-ins descend, through merges too. Each
// counts as descending from itself. It fails with ErrNotFound if they have nothing in common.
func (r *Repo) Fork(ctx context.Context, one, other string) (string, error) {
	hash, err := value[string](ctx, r.read, `
		WITH RECURSIVE
			one(rid) AS (SELECT rid FROM blob WHERE uuid = ? UNION SELECT pid FROM one CROSS JOIN plink ON cid = rid),
			other(rid) AS (SELECT rid FROM blob WHERE uuid = ? UNION SELECT pid FROM other CROSS JOIN plink ON cid = rid),
			common(rid) AS MATERIALIZED (SELECT rid FROM one INTERSECT SELECT rid FROM other)
		SELECT uuid FROM common CROSS JOIN blob USING(rid)
		WHERE rid NOT IN (SELECT pid FROM common CROSS JOIN plink ON cid = rid)
		ORDER BY rid DESC LIMIT 1`, one, other)
	return hash, about("common ancestor of", one, err)
}
