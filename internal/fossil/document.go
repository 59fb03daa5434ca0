package fossil

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
)

// A Document is the public text of a post, ticket, page or check-in, as it now stands.
type Document struct {
	Stated
	Heading  string // its own title, which a reply and a check-in lack
	Passages []Passage
	Details  []string // the values of a ticket's other columns, but for the private ones
}

// A Passage is text in one markup.
type Passage struct {
	Text     string
	Mimetype string // empty for Fossil's wiki markup
}

// Document reads what a row of the full-text index stands for. It fails with ErrNotFound if that is
// private, held for a moderator, deleted, or replaced by a later version.
func (r *Repo) Document(ctx context.Context, ref DocRef) (Document, error) {
	switch ref.Type {
	case DocPost:
		return r.postDocument(ctx, ref.id)
	case DocTicket:
		return r.ticketDocument(ctx, ref.id)
	case DocPage:
		return r.pageDocument(ctx, ref.id)
	}
	checkin, err := only(collect(ctx, r.read, statedFields, `
		SELECT `+statedCheckin+` FROM event e JOIN blob b ON b.rid = e.objid WHERE e.objid = ? AND e.type = 'ci' AND `+public, ref.id))
	return Document{Stated: checkin, Passages: []Passage{{checkin.Title, "text/plain"}}}, err
}

func only(found []Stated, err error) (Stated, error) {
	if len(found) == 0 {
		return Stated{}, cmp.Or(err, ErrNotFound)
	}
	return found[0], err
}

func (r *Repo) postDocument(ctx context.Context, rid int64) (Document, error) {
	post, err := only(r.posts(ctx, `
		WITH RECURSIVE version(rid) AS (SELECT ?1 UNION SELECT fprev FROM version CROSS JOIN forumpost ON fpid = rid)
		SELECT `+statedPost+`
		FROM version v CROSS JOIN forumpost p ON p.fpid = v.rid CROSS JOIN blob b ON b.rid = v.rid CROSS JOIN event e ON e.objid = v.rid
		WHERE p.fprev IS NULL AND ?1 NOT IN private AND `+public+`
		AND NOT EXISTS(SELECT 1 FROM forumpost WHERE froot = p.froot AND fprev = ?1 AND fpid NOT IN private)`, rid))
	if err != nil {
		return Document{}, err
	}
	version, err := value[string](ctx, r.read, `SELECT uuid FROM blob WHERE rid = ?`, rid)
	if err != nil {
		return Document{}, err
	}
	a, err := r.legible(ctx, version)
	return Document{Stated: post, Heading: a.Title, Passages: []Passage{{a.Text, a.Mimetype}}}, err
}

func (r *Repo) pageDocument(ctx context.Context, rid int64) (Document, error) {
	fields := func(s *Stated) []any { return append(statedFields(s), new(int64)) }
	page, err := only(collect(ctx, r.read, fields, statedPages+` AND rid = ?`, rid))
	if err != nil {
		return Document{}, err
	}
	a, err := r.legible(ctx, page.Hash)
	return Document{Stated: page, Heading: page.Title, Passages: []Passage{{a.Text, a.Mimetype}}}, err
}

func (r *Repo) ticketDocument(ctx context.Context, id int64) (Document, error) {
	ticket, err := only(r.tickets(ctx, `t.tkt_id = ?`, id))
	if err != nil {
		return Document{}, err
	}
	d := Document{Stated: ticket, Heading: ticket.Title, Passages: []Passage{{Text: ticket.Columns["comment"]}}}
	for _, name := range slices.Sorted(maps.Keys(ticket.Columns)) {
		if name != "title" && name != "comment" && !strings.HasPrefix(name, "tkt_") && !IsPrivateColumn(name) {
			d.Details = append(d.Details, ticket.Columns[name])
		}
	}
	changes, err := r.publicChanges(ctx, ticket.Hash)
	for _, change := range changes {
		d.Passages = append(d.Passages, Passage{change.Field("icomment"), change.Field("mimetype")})
	}
	return d, err
}
