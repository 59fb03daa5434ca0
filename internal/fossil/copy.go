package fossil

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"ocx/internal/fossil/xfer"
	"ocx/internal/store"
)

// CopyTo writes the repository, as it stands at one moment, to a new file. Unlike a clone, the copy
// has the receipts, the users and what awaits a moderator. Writers go on meanwhile.
func (r *Repo) CopyTo(ctx context.Context, path string) error {
	db, err := store.Pool(r.Path, readMode(r.Path), 1) // The readers may write no file at all.
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `VACUUM INTO ?`, path)
	return about("copying", r.Path, errors.Join(err, db.Close()))
}

// A share is the part of a table that a public copy gets.
type share struct {
	columns string // "" for all
	rows    string // a condition; "" for all
}

// publicShares names every table of a public copy. What it does not name stays behind, so that a table
// or setting which a later Fossil adds does too.
func publicShares() map[string]share {
	const withheld = `(SELECT rid FROM served.private UNION SELECT rid FROM served.shun CROSS JOIN served.blob USING(uuid))`
	published := func(rid string) share { return share{rows: rid + ` NOT IN ` + withheld} }
	none := share{rows: `false`}
	return map[string]share{
		"blob": published("rid"), "delta": published("rid"), "event": published("objid"), "tagxref": published("rid"),
		"mlink": published("mid"), "plink": published("cid"), "leaf": published("rid"), "cherrypick": published("childid"),
		"forumpost": published("fpid"), "ticketchng": published("tkt_rid"), "attachment": published("attachid"), "backlink": published("srcid"),
		"tag": {}, "filename": {}, "ticket": {}, "reportfmt": {}, "shun": {}, "unversioned": {},
		"private": none, "concealed": none, "phantom": none, "orphan": none, "unclustered": none, "unsent": none,
		"user":    {columns: `uid, login, cap`},
		"rcvfrom": {columns: `rcvid, uid, mtime`},
		"config": {rows: `name IN ('project-code', 'project-name', 'project-description', 'server-code',
			'content-schema', 'aux-schema', 'hash-policy', 'main-branch', 'ticket-table', 'ticket-common')`},
	}
}

// CopyPublicTo writes a new repository that holds what a clone would, and who sent each artifact. It has
// no password, cookie, address, chat, or private or shunned artifact, and of the settings only those that
// describe the project.
func (r *Repo) CopyPublicTo(ctx context.Context, path string) error {
	db, err := store.Pool(path, "mode=rwc&_pragma=journal_mode(off)&_pragma=foreign_keys(off)", 1)
	if err != nil {
		return err
	}
	return about("copying", r.Path, errors.Join(r.copyPublic(ctx, db), db.Close()))
}

func (r *Repo) copyPublic(ctx context.Context, db *sql.DB) error {
	served := url.URL{Scheme: "file", Path: r.Path, RawQuery: "mode=ro"}
	if _, err := db.ExecContext(ctx, `ATTACH ? AS served`, served.String()); err != nil {
		return err
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // It fails only once the transaction is over.
	type object struct{ kind, table, create string }
	objects, err := store.Rows(ctx, tx, func(o *object) []any { return []any{&o.kind, &o.table, &o.create} },
		`SELECT type, tbl_name, sql FROM served.sqlite_schema WHERE type IN ('table', 'index') AND sql NOT NULL ORDER BY type DESC`)
	if err != nil {
		return err
	}
	shares := publicShares()
	for _, o := range objects {
		s, public := shares[strings.ToLower(o.table)]
		if !public {
			continue
		}
		_, err := tx.ExecContext(ctx, o.create)
		if err == nil && o.kind == "table" {
			_, err = tx.ExecContext(ctx, s.insert(o.table))
		}
		if err != nil {
			return fmt.Errorf("table %s: %w", o.table, err)
		}
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	return r.expandStranded(ctx, db)
}

// expandStranded stores whole each artifact of a copy that is a delta against one that was left out.
func (r *Repo) expandStranded(ctx context.Context, db *sql.DB) error {
	stranded, err := store.Column[string](ctx, db, `SELECT uuid FROM main.delta CROSS JOIN main.blob USING(rid) WHERE srcid NOT IN (SELECT rid FROM main.blob)`)
	if err != nil {
		return err
	}
	for _, hash := range stranded {
		content, err := r.Content(ctx, hash)
		if errors.Is(err, ErrNotFound) { // Its chain ends in a phantom.
			continue
		} else if err != nil {
			return err
		}
		if _, err := db.ExecContext(ctx, `UPDATE main.blob SET content = ? WHERE uuid = ?`, xfer.Compress(content), hash); err != nil {
			return err
		}
		if _, err := db.ExecContext(ctx, `DELETE FROM main.delta WHERE rid = (SELECT rid FROM main.blob WHERE uuid = ?)`, hash); err != nil {
			return err
		}
	}
	return nil
}

func (s share) insert(table string) string {
	statement := fmt.Sprintf(`INSERT INTO main.%[1]s SELECT * FROM served.%[1]s`, table)
	if s.columns != "" {
		statement = fmt.Sprintf(`INSERT INTO main.%[1]s(%[2]s) SELECT %[2]s FROM served.%[1]s`, table, s.columns)
	}
	if s.rows != "" {
		statement += ` WHERE ` + s.rows
	}
	return statement
}

// PublicStamp returns a text that changes whenever [Repo.CopyPublicTo] would write something else.
func (r *Repo) PublicStamp(ctx context.Context) (string, error) {
	stamp, err := r.Stamp(ctx)
	if err != nil {
		return "", err
	}
	// Fossil's own commands remove an unversioned file with no receipt. The table comes with the first one.
	unversioned := `''`
	if exists, err := r.hasTable(ctx, "unversioned"); err != nil {
		return "", err
	} else if exists {
		unversioned = `(SELECT count(hash) || '@' || total(mtime) FROM unversioned)`
	}
	return value[string](ctx, r.read, `SELECT format('%s %s %s %s %s', ?, `+unversioned+`,
		(SELECT group_concat(title || sqlcode) FROM reportfmt),
		(SELECT group_concat(login || '=' || cap) FROM user),
		(SELECT group_concat(value) FROM config WHERE `+publicShares()["config"].rows+`))`, stamp)
}
