package fossil

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"ocx/internal/store"
)

// A Node is a public check-in's place in the history.
type Node struct {
	Hash     string
	Branch   string
	Parents  []string // in no order; one may be private, or not have come
	Date     time.Time
	Received time.Time
}

// History returns every public check-in, oldest first.
func (r *Repo) History(ctx context.Context) ([]Node, error) {
	fields := func(n *Node) []any {
		return []any{&n.Hash, &n.Branch, (*words)(&n.Parents), (*unixMilli)(&n.Date), (*unixMilli)(&n.Received)}
	}
	return store.Rows(ctx, r.read, fields, `
		SELECT b.uuid,
			coalesce((SELECT value FROM tagxref x WHERE x.rid = b.rid AND tagtype > 0
				AND tagid = (SELECT tagid FROM tag WHERE tagname = 'branch')), ''),
			(SELECT group_concat(p.uuid, ' ') FROM plink CROSS JOIN blob p ON p.rid = pid WHERE cid = b.rid),
			CAST(round((e.mtime - 2440587.5) * 86400000) AS INTEGER),
			(SELECT unixepoch(mtime) * 1000 FROM rcvfrom r WHERE r.rcvid = b.rcvid)
		FROM event e CROSS JOIN blob b ON b.rid = e.objid
		WHERE e.type = 'ci' AND `+public+` ORDER BY e.mtime, b.rid`)
}

// words scans a text as its words, and NULL as none.
type words []string

func (w *words) Scan(src any) error {
	var text sql.NullString
	err := text.Scan(src)
	*w = strings.Fields(text.String)
	return err
}

// A Label is a name that was given to one check-in, such as that of a release.
type Label struct{ Name, Checkin string }

// Labels returns the public labels of public check-ins, in the order of their arrival.
func (r *Repo) Labels(ctx context.Context) ([]Label, error) {
	return store.Rows(ctx, r.read, func(l *Label) []any { return []any{&l.Name, &l.Checkin} }, `
		SELECT substr(tagname, 5), b.uuid FROM tag CROSS JOIN tagxref x USING(tagid) CROSS JOIN blob b ON b.rid = x.rid
		WHERE tagname GLOB 'sym-*' AND tagtype = 1 AND `+isCheckin+` AND `+public+`
		AND x.srcid NOT IN (SELECT rid FROM private) ORDER BY x.srcid, tagname`)
}

// Stamp returns a text that changes whenever something arrives, is published or is shunned.
func (r *Repo) Stamp(ctx context.Context) (string, error) {
	return value[string](ctx, r.read, `
		SELECT format('%s %d %d %d', ?, (SELECT max(rcvid) FROM rcvfrom), (SELECT count(*) FROM private), (SELECT count(*) FROM shun))`,
		r.projectCode)
}
