package fossil

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"net/url"
	"time"

	"ocx/internal/fossil/artifact"
	"ocx/internal/store"
)

// A Stated is a post, check-in, ticket or wiki page by the author and date that its artifacts state.
// Receipts and private artifacts play no part in it, so every clone finds the same.
type Stated struct {
	Hash string // of a post's first version, a check-in or a page's version; a ticket's id
	User string
	Time time.Time

	// Title is a check-in's comment, a page's name or a ticket's title. For a post, see [Repo.TitleOf].
	Title   string
	Columns map[string]string // a ticket's row

	opening string // a post's: the newest version of its thread's first post
}

func statedFields(s *Stated) []any {
	return []any{&s.Hash, &s.User, julian{&s.Time}, &s.Title, &s.opening}
}

// julian scans a date as Fossil keeps it. Select it as "column + 0.0": the driver would take a guess
// at the format of a column that is declared as a date.
type julian struct{ to *time.Time }

func (j julian) Scan(column any) error {
	const unixEpoch, millisInDay = 2440587.5, 86400e3
	if day, ok := column.(float64); ok {
		*j.to = time.UnixMilli(int64(math.Round((day - unixEpoch) * millisInDay))).UTC()
	}
	return nil
}

// shown is a condition on a blob b: it is public, and not shunned. Fossil keeps what is shunned until
// the next rebuild.
const shown = `(` + public + ` AND NOT EXISTS(SELECT 1 FROM shun WHERE shun.uuid = b.uuid))`

// liveTags is a table of the tags in force, as name, value and rid.
const liveTags = `(SELECT tagname AS name, coalesce(value, '') AS value, rid FROM tag CROSS JOIN tagxref USING(tagid)
	WHERE tagtype > 0 AND srcid NOT IN private)`

// statedPost selects a Stated of the forumpost p, whose blob is b and whose event is e.
const statedPost = `b.uuid, coalesce(e.user, ''), p.fmtime + 0.0, '', coalesce((
	SELECT uuid FROM forumpost o JOIN blob b ON b.rid = o.fpid
	WHERE o.froot = p.froot AND o.firt IS NULL AND ` + shown + ` ORDER BY o.fmtime DESC, uuid DESC LIMIT 1), '')`

// firstVersions gives statedPost the public posts in a table named version that are no edits.
const firstVersions = `version v CROSS JOIN forumpost p ON p.fpid = v.rid CROSS JOIN blob b ON b.rid = v.rid
	CROSS JOIN event e ON e.objid = v.rid WHERE p.fprev IS NULL AND ` + shown

// statedCheckin selects a Stated of the event e, whose blob is b.
const statedCheckin = `b.uuid, coalesce(e.euser, e.user, ''), e.mtime + 0.0, coalesce(e.ecomment, e.comment, ''), ''`

// statedPages selects a Stated of each wiki page's newest version, unless that deletes the page.
// A last column, rid, follows.
const statedPages = `SELECT uuid, user, mtime, name, '', rid FROM (
	SELECT b.uuid, coalesce(e.user, '') AS user, e.mtime + 0.0 AS mtime, substr(tagname, 6) AS name, b.rid, x.value AS size,
		row_number() OVER (PARTITION BY tagname ORDER BY e.mtime DESC, b.uuid DESC) AS nth
	FROM tag CROSS JOIN tagxref x USING(tagid) CROSS JOIN event e ON e.objid = x.rid CROSS JOIN blob b ON b.rid = x.rid
	WHERE tagname GLOB 'wiki-*' AND e.type = 'w' AND x.srcid = x.rid AND ` + shown + `)
	WHERE nth = 1 AND size != '0'`

func pageFields(s *Stated) []any { return append(statedFields(s), new(int64)) }

// posts runs a query for posts. Fossil makes their table when the first one comes.
func (r *Repo) posts(ctx context.Context, query string, args ...any) ([]Stated, error) {
	if made, err := r.hasTable(ctx, "forumpost"); !made {
		return nil, err
	}
	return store.Rows(ctx, r.read, statedFields, query, args...)
}

// PostsTagged returns the posts of which a version has the raw tag with that value. Unless
// unansweredBy is empty, it leaves out those after which that user posted in the thread.
func (r *Repo) PostsTagged(ctx context.Context, tag, value, unansweredBy string) ([]Stated, error) {
	return r.posts(ctx, `
		WITH RECURSIVE version(rid) AS (
			SELECT rid FROM `+liveTags+` WHERE name = ?1 AND value = ?2 AND rid NOT IN private
			UNION SELECT fprev FROM version CROSS JOIN forumpost ON fpid = rid)
		SELECT `+statedPost+` FROM `+firstVersions+` AND (?3 = '' OR NOT EXISTS(
			SELECT 1 FROM forumpost later CROSS JOIN event ON objid = later.fpid
			WHERE later.froot = p.froot AND later.fmtime > p.fmtime AND later.fprev IS NULL AND later.fpid NOT IN private AND user = ?3))`,
		tag, value, unansweredBy)
}

// NewestPosts returns the newest post of each thread, if it lies between two times in seconds since
// 1970, both included. An edit is no post.
func (r *Repo) NewestPosts(ctx context.Context, from, to int64) ([]Stated, error) {
	return r.posts(ctx, `
		SELECT `+statedPost+` FROM (
			SELECT fpid, froot, fmtime, row_number() OVER (PARTITION BY froot ORDER BY fmtime DESC, uuid DESC) AS nth
			FROM forumpost JOIN blob b ON b.rid = fpid
			WHERE fprev IS NULL AND unixepoch(fmtime) >= ?1 AND `+shown+`) p
		CROSS JOIN blob b ON b.rid = p.fpid CROSS JOIN event e ON e.objid = p.fpid
		WHERE nth = 1 AND unixepoch(p.fmtime) <= ?2`, from, to)
}

// TitleOf returns s.Title or, for a post, the title of its thread. That takes reading an artifact,
// since the title that Fossil derives follows edits that still wait for a moderator.
func (r *Repo) TitleOf(ctx context.Context, s Stated) (string, error) {
	if s.opening == "" {
		return s.Title, nil
	}
	a, err := r.legible(ctx, s.opening)
	return a.Title, err
}

// legible returns an artifact, or an empty one if it has gone or only Fossil's laxer parser takes it.
func (r *Repo) legible(ctx context.Context, hash string) (*artifact.Artifact, error) {
	content, err := r.Content(ctx, hash)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return &artifact.Artifact{}, err
	}
	if a, err := artifact.Parse(content); err == nil {
		return a, nil
	}
	return &artifact.Artifact{}, nil
}

// CheckinsTagged returns the check-ins that have the raw tag, with any value.
func (r *Repo) CheckinsTagged(ctx context.Context, tag string) ([]Stated, error) {
	return store.Rows(ctx, r.read, statedFields, `
		SELECT `+statedCheckin+` FROM `+liveTags+` t CROSS JOIN event e ON e.objid = t.rid CROSS JOIN blob b ON b.rid = t.rid
		WHERE t.name = ? AND e.type = 'ci' AND `+shown, tag)
}

// StatedPages returns the wiki pages whose names begin with prefix, sorted by name.
func (r *Repo) StatedPages(ctx context.Context, prefix string) ([]Stated, error) {
	return store.Rows(ctx, r.read, pageFields, statedPages+` AND substr(name, 1, length(?1)) = ?1 ORDER BY name`, prefix)
}

// LastEvent returns the date of the newest public event of a type, as [Arrival] names them, or the zero time.
func (r *Repo) LastEvent(ctx context.Context, event string) (last time.Time, err error) {
	err = r.read.QueryRowContext(ctx, `SELECT mtime + 0.0 FROM event WHERE type = ? AND objid NOT IN private ORDER BY mtime DESC LIMIT 1`,
		event).Scan(julian{&last})
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return last, err
}

// A TagState is how one tag stands on one artifact.
type TagState struct {
	Hash  string
	Value string    // empty if the tag was cancelled, or never set
	Time  time.Time // of its last change; Fossil ignores a change that is not dated later
}

// TagStates returns how a raw tag stands on each public forum post and ticket change.
func (r *Repo) TagStates(ctx context.Context, tag string) ([]TagState, error) {
	return store.Rows(ctx, r.read, func(s *TagState) []any { return []any{&s.Hash, &s.Value, julian{&s.Time}} }, `
		SELECT b.uuid, coalesce(iif(x.tagtype > 0, x.value, NULL), ''), x.mtime + 0.0
		FROM event e CROSS JOIN blob b ON b.rid = e.objid
		LEFT JOIN tagxref x ON x.rid = b.rid AND x.tagid = (SELECT tagid FROM tag WHERE tagname = ?)
		WHERE e.type IN ('f', 't') AND `+shown, tag)
}

// Owner returns whose file this is: the login that a clone syncs as, else the user that Fossil's
// commands act as, else the first setup user. It is empty if there is none.
func (r *Repo) Owner(ctx context.Context) (string, error) {
	address, err := r.Config(ctx, "last-sync-url")
	if err != nil {
		return "", err
	}
	if remote, err := url.Parse(address); err == nil && remote.User.Username() != "" && remote.Scheme != "ssh" {
		return remote.User.Username(), nil
	}
	return value[string](ctx, r.read, `SELECT coalesce(
		(SELECT value FROM config WHERE name = 'default-user'), (SELECT login FROM user WHERE cap GLOB '*s*' ORDER BY uid), '')`)
}
