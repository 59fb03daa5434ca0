package fossil

import (
	"context"
	"fmt"
)

// Config returns a setting, or "" if it is not set.
func (r *Repo) Config(ctx context.Context, name string) (string, error) {
	return value[string](ctx, r.read, `SELECT coalesce((SELECT CAST(value AS TEXT) FROM config WHERE name = ?), '')`, name)
}

// SetConfig stores all the settings, or none.
func (r *Repo) SetConfig(ctx context.Context, settings map[string]string) error {
	tx, err := r.write.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	for name, text := range settings {
		if _, err := tx.ExecContext(ctx, `REPLACE INTO config(name, value, mtime) VALUES(?, ?, unixepoch())`, name, text); err != nil {
			return about("setting", name, err)
		}
	}
	return tx.Commit()
}

// Tune readies a repository to be served: readers do not wait for writers, [Repo.Arrivals] has its
// index, pulls have fresh statistics, and committed pages run no script. It writes only if one of those
// is missing, or if the repository has doubled since the last time, so it may be called often.
func (r *Repo) Tune(ctx context.Context) error {
	if err := r.checkLocalauth(ctx); err != nil {
		return err
	}
	if err := r.barCommittedScripts(ctx); err != nil {
		return err
	}
	tuned, err := r.tuned(ctx)
	if err != nil || tuned {
		return err
	}
	// A rebuild keeps what is named fx_*.
	_, err = r.write.ExecContext(ctx, `
		PRAGMA journal_mode = WAL;
		CREATE INDEX IF NOT EXISTS fx_blob_rcvid ON blob(rcvid);
		ANALYZE`)
	return about("tuning", r.Path, err)
}

func (r *Repo) tuned(ctx context.Context) (bool, error) {
	ready, err := value[bool](ctx, r.read, `
		SELECT count(*) = 2 AND (SELECT journal_mode FROM pragma_journal_mode) = 'wal'
		FROM sqlite_schema WHERE name IN ('fx_blob_rcvid', 'sqlite_stat1')`)
	if err != nil || !ready {
		return false, err
	}
	// An index's statistics start with the number of rows that it had.
	return value[bool](ctx, r.read, `
		SELECT EXISTS(SELECT 1 FROM sqlite_stat1
			WHERE idx = 'fx_blob_rcvid' AND 2 * CAST(stat AS INTEGER) > (SELECT max(rid) FROM blob))`)
}

// checkLocalauth fails if the repository makes Fossil ignore --localauth.
func (r *Repo) checkLocalauth(ctx context.Context) error {
	setting, err := r.Config(ctx, "localauth")
	if IsOn(setting) {
		return fmt.Errorf("the setting localauth stops writes on behalf of users; turn it off with: fossil settings localauth off -R %s", r.Path)
	}
	return err
}
