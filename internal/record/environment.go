package record

import (
	"context"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/store"
	"ocx/internal/tool"
)

// Environment returns the last version of the project's environment that an admin sent. With none,
// it is empty. One that cannot be read is an error of kind Invalid.
func (r *Record) Environment(ctx context.Context) (protocol.Environment, error) {
	page, err := r.TrustedPage(ctx, protocol.EnvironmentPage)
	if err != nil {
		return protocol.Environment{}, err
	}
	e, err := protocol.ParseEnvironment(page.Text)
	if err != nil {
		return protocol.Environment{}, tool.Errorf(tool.Invalid, "an admin must mend the wiki page %s: %w", page.Name, err)
	}
	return e, nil
}

// cacheKey says whose caches a run gets. A run states its own pattern, so that counts only from an
// admin, and only if an admin saved that version of that page. What others' runs of an open pattern
// write is kept apart for each person.
func (v view) cacheKey(ctx context.Context, run Run, spec protocol.Run) (string, error) {
	own := "sender " + run.Sender.Login
	if run.Trust == authority.Open {
		return "page " + spec.Pattern.Name + " for " + run.Head, nil
	}
	if spec.Pattern == nil || !run.Sender.Admin() {
		return own, nil
	}
	saved, err := store.One[bool](ctx, v.db, `SELECT 1 FROM page WHERE name = ? AND trusted AND page ->> 'hash' = ?`, spec.Pattern.Name, spec.Pattern.Version)
	if !saved {
		return own, err
	}
	return "page " + spec.Pattern.Name, nil
}
