package fossil

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"ocx/internal/fossil/artifact"
)

// Trunk is the name of a repository's first branch.
const Trunk = "trunk"

// isCheckin is a condition on a blob b.
const isCheckin = `EXISTS(SELECT 1 FROM event WHERE objid = b.rid AND type = 'ci')`

// Branch returns the branch of the check-in with the given full hash, or "" if it is on none.
func (r *Repo) Branch(ctx context.Context, checkin string) (string, error) {
	branch, err := value[string](ctx, r.read, `
		SELECT coalesce((SELECT value FROM tag CROSS JOIN tagxref x USING(tagid)
			WHERE tagname = 'branch' AND x.rid = b.rid AND tagtype > 0), '')
		FROM blob b WHERE uuid = ? AND `+isCheckin, checkin)
	return branch, about("check-in", checkin, err)
}

// Checkin returns the hash of the public check-in that name stands for: a branch's tip, else the one
// whose hash starts that way, else the newest with that tag.
//
// Anyone who can commit can name a tag after a branch, or a branch after a hash. So a tag never
// outranks a branch, as it does in Fossil, and a full hash only ever means itself.
func (r *Repo) Checkin(ctx context.Context, name string) (string, error) {
	byHash := func(ctx context.Context, prefix string) (string, error) { return r.byPrefix(ctx, prefix, isCheckin) }
	ways := []func(context.Context, string) (string, error){r.tip, byHash, r.tagged}
	if artifact.IsHash(strings.ToLower(name)) {
		ways = ways[1:2]
	}
	for _, find := range ways {
		if hash, err := find(ctx, name); !errors.Is(err, ErrNotFound) {
			return hash, about("check-in", name, err)
		}
	}
	return "", about("check-in", name, ErrNotFound)
}

// tip returns the newest check-in of a branch that has no child there. The date alone is not enough,
// as a child may claim the same one as its parent, or an earlier one.
func (r *Repo) tip(ctx context.Context, branch string) (string, error) {
	return value[string](ctx, r.read, `
		WITH member(rid, uuid, mtime) AS MATERIALIZED (
			SELECT b.rid, b.uuid, e.mtime
			FROM tag CROSS JOIN tagxref x USING(tagid) CROSS JOIN blob b USING(rid) CROSS JOIN event e ON e.objid = b.rid
			WHERE tagname = 'branch' AND tagtype > 0 AND x.value = ? AND e.type = 'ci' AND `+public+`)
		SELECT uuid FROM member
		WHERE rid NOT IN (SELECT pid FROM member CROSS JOIN plink ON cid = rid)
		ORDER BY mtime DESC, rid DESC LIMIT 1`, branch)
}

func (r *Repo) tagged(ctx context.Context, tag string) (string, error) {
	return value[string](ctx, r.read, `
		SELECT b.uuid
		FROM tag CROSS JOIN tagxref USING(tagid) CROSS JOIN blob b USING(rid) CROSS JOIN event e ON e.objid = b.rid
		WHERE tagname = 'sym-' || ? AND tagtype > 0 AND e.type = 'ci' AND `+public+`
		ORDER BY e.mtime DESC, b.rid DESC LIMIT 1`, tag)
}

// Files returns every file of the check-in with the given full hash, sorted by name.
func (r *Repo) Files(ctx context.Context, checkin string) ([]artifact.File, error) {
	a, err := r.Manifest(ctx, checkin)
	if err != nil {
		return nil, err
	}
	if a.Baseline == "" {
		return a.Files, nil
	}
	baseline, err := r.Manifest(ctx, a.Baseline)
	if err != nil {
		return nil, err
	}
	files := map[string]artifact.File{}
	for _, f := range baseline.Files {
		f.OldName = "" // the baseline's rename, not this check-in's
		files[f.Name] = f
	}
	for _, f := range a.Files {
		files[f.Name] = f
	}
	maps.DeleteFunc(files, func(_ string, f artifact.File) bool { return f.Hash == "" })
	return slices.SortedFunc(maps.Values(files), func(a, b artifact.File) int { return strings.Compare(a.Name, b.Name) }), nil
}

// Manifest returns the cards of a check-in, which its author may have signed. Its Files may only amend
// a baseline's: see [Repo.Files].
func (r *Repo) Manifest(ctx context.Context, hash string) (*artifact.Artifact, error) {
	content, err := r.Content(ctx, hash)
	if err != nil {
		return nil, err
	}
	a, err := artifact.Parse(artifact.Unsigned(content))
	if !artifact.Resembles(content) || (err == nil && a.Kind != artifact.Checkin) {
		err = ErrNotFound
	}
	return a, about("check-in", hash, err)
}
