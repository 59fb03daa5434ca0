package record

import (
	"context"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/store"
	"ocx/internal/tool"
)

// Post returns the post or ticket change that name means: a hash or a unique prefix of any of its
// versions, or a URL that holds one. A ticket's id means its first change.
func (r *Record) Post(ctx context.Context, name string) (Post, error) {
	hash, err := r.resolve(ctx, "post or ticket", name, `
		SELECT hash FROM post WHERE hash >= ?1 AND hash < ?2
		UNION SELECT first FROM edit WHERE hash >= ?1 AND hash < ?2 AND first IN (SELECT hash FROM post)
		UNION SELECT hash FROM (SELECT hash, min(seq) FROM post WHERE place >= ?1 AND place < ?2 GROUP BY place) LIMIT 2`)
	if err != nil {
		return Post{}, err
	}
	p, _, err := r.view().post(ctx, hash)
	return p, err
}

// Run returns the run that name means, as Post does.
func (r *Record) Run(ctx context.Context, name string) (Run, error) {
	hash, err := r.resolve(ctx, "run", name, `
		SELECT hash FROM run WHERE hash >= ?1 AND hash < ?2
		UNION SELECT first FROM edit WHERE hash >= ?1 AND hash < ?2 AND first IN (SELECT hash FROM run) LIMIT 2`)
	if err != nil {
		return Run{}, err
	}
	run, _, err := r.view().run(ctx, hash)
	return run, err
}

// resolve runs a query for the hashes between two bounds, and insists on exactly one.
func (r *Record) resolve(ctx context.Context, what, name, query string) (string, error) {
	prefix, err := protocol.Prefix(name)
	if err != nil {
		return "", tool.Errorf(tool.Invalid, "%w", err)
	}
	found, err := store.Column[string](ctx, r.index, query, prefix, prefix+"g")
	switch {
	case err != nil:
		return "", err
	case len(found) == 0 && what == "run":
		return "", tool.Errorf(tool.NotFound, "no run begins with %s", prefix).WithFix("ocx status --all")
	case len(found) == 0:
		return "", tool.Errorf(tool.NotFound, "no %s begins with %s", what, prefix)
	case len(found) > 1:
		return "", tool.Errorf(tool.Invalid, "%s could be %s; give more of it", prefix, strings.Join(found, " or "))
	}
	return found[0], nil
}

// RunNear returns the run that a post's thread is about. An open run goes before one that is over;
// after that, the post's own goes before the newest.
func (r *Record) RunNear(ctx context.Context, p Post) (Run, error) {
	runs, err := r.view().runs(ctx, `WHERE place = ? ORDER BY open DESC, hash = ? DESC, seq DESC LIMIT 1`, p.Place.ID, p.Hash)
	if err != nil {
		return Run{}, err
	}
	if len(runs) == 0 {
		return Run{}, tool.Errorf(tool.NotFound, "no run has been sent where %s is", protocol.Short(p.Hash))
	}
	return runs[0], nil
}
