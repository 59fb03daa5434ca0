package fossil

import (
	"context"

	"ocx/internal/store"
)

// PullWindow is how many of its phantoms a clone can be relied on to ask for in one round of a pull. It takes
// the oldest, and stops when a round brings nothing. So this many that the server lacks too, as after a push
// that was cut short or a shunning, keep it from ever getting anything new, and the pull reports no failure.
const PullWindow = 200

// Wanted returns the phantoms that a clone's pulls ask for, in the order in which they do.
func (r *Repo) Wanted(ctx context.Context) ([]string, error) {
	return store.Column[string](ctx, r.read, `
		SELECT uuid FROM phantom CROSS JOIN blob b USING(rid)
		WHERE `+public+` AND NOT EXISTS(SELECT 1 FROM shun WHERE shun.uuid = b.uuid) ORDER BY phantom.rid`)
}

// PassOver has a clone's pulls leave these phantoms out. It marks them private, so it is for a clone that
// pulls nothing private.
func (r *Repo) PassOver(ctx context.Context, phantoms []string) error {
	return store.Exec(ctx, r.write, `INSERT OR IGNORE INTO private
		SELECT rid FROM json_each(?) CROSS JOIN blob ON uuid = value WHERE rid IN phantom`, store.JSON{V: phantoms})
}

// WantAll undoes [Repo.PassOver].
func (r *Repo) WantAll(ctx context.Context) error {
	return store.Exec(ctx, r.write, `DELETE FROM private WHERE rid IN phantom`)
}

// Oldest returns the first artifact that the repository got and may send.
func (r *Repo) Oldest(ctx context.Context) (string, error) {
	return value[string](ctx, r.read, `SELECT uuid FROM blob b
		WHERE `+readable+` AND `+public+` AND NOT EXISTS(SELECT 1 FROM shun WHERE shun.uuid = b.uuid) ORDER BY rid LIMIT 1`)
}
