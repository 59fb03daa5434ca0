package fossil

import (
	"context"
	"errors"

	"ocx/internal/store"
)

// An Edition names the text of a post, ticket, page or file as it now stands, without reading it.
// Unlike a [DocRef], it means the same after a rebuild.
type Edition struct {
	Name    string // the hash of a post's version, a ticket's id, a page's name or a file's path
	Version string // differs whenever the text does
}

func editionFields(e *Edition) []any { return []any{&e.Name, &e.Version} }

// Editions lists every post, ticket or page that has a [Repo.Document].
func (r *Repo) Editions(ctx context.Context, of DocType) ([]Edition, error) {
	query := `SELECT name, uuid FROM (` + statedPages + `)`
	switch of {
	case DocPost:
		if made, err := r.hasTable(ctx, "forumpost"); !made {
			return nil, err
		}
		query = `SELECT uuid, '' FROM forumpost p CROSS JOIN blob b ON b.rid = p.fpid WHERE ` + shown + `
			AND p.fpid NOT IN (SELECT fprev FROM forumpost WHERE fprev IS NOT NULL AND fpid NOT IN private)`
	case DocTicket:
		query = `SELECT t.tkt_uuid, group_concat(substr(b.uuid, 1, 16), '' ORDER BY b.uuid)
			FROM ticket t CROSS JOIN ` + changesOfTicket + ` WHERE ` + shown + ` GROUP BY t.tkt_uuid`
	}
	return store.Rows(ctx, r.read, editionFields, query)
}

// DocumentNamed is [Repo.Document] for the Name of an [Edition]. It reads what stands now.
func (r *Repo) DocumentNamed(ctx context.Context, of DocType, name string) (Document, error) {
	id, err := value[int64](ctx, r.read, map[DocType]string{
		DocPost:   `SELECT rid FROM blob WHERE uuid = ?`,
		DocTicket: `SELECT tkt_id FROM ticket WHERE tkt_uuid = ?`,
		DocPage:   `SELECT rid FROM (` + statedPages + `) WHERE name = ?`,
	}[of], name)
	if err != nil {
		return Document{}, err
	}
	return r.Document(ctx, DocRef{of, id})
}

// TrunkEditions returns trunk's tip, and those of its files that are public, not shunned, no links
// and of at most maxSize bytes. A file's Version is the hash of its content.
func (r *Repo) TrunkEditions(ctx context.Context, maxSize int) (tip Stated, editions []Edition, err error) {
	defer func() {
		if errors.Is(err, ErrNotFound) { // There is no trunk, or its tip is shunned.
			err = nil
		}
	}()
	hash, err := r.tip(ctx, Trunk)
	if err != nil {
		return tip, nil, err
	}
	if tip, err = only(store.Rows(ctx, r.read, statedFields, `
		SELECT `+statedCheckin+` FROM blob b CROSS JOIN event e ON e.objid = b.rid WHERE b.uuid = ? AND `+shown, hash)); err != nil {
		return tip, nil, err
	}
	files, err := r.Files(ctx, hash)
	if err != nil {
		return tip, nil, err
	}
	hashes := make([]string, len(files))
	for i, f := range files {
		hashes[i] = f.Hash
	}
	kept, err := store.Column[int](ctx, r.read, `
		SELECT f.key FROM json_each(?) f CROSS JOIN blob b ON b.uuid = f.value WHERE b.size <= ? AND `+shown+` AND `+readable, store.JSON{V: hashes}, maxSize)
	for _, i := range kept {
		if f := files[i]; f.Perm != "l" {
			editions = append(editions, Edition{f.Name, f.Hash})
		}
	}
	return tip, editions, err
}
