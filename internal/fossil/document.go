package fossil

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"ocx/internal/store"
)

// A Document is the public text of a post, ticket, page or check-in, as it now stands.
type Document struct {
	Heading  string // its own title, which a reply and a check-in lack
	Passages []Passage
	Details  []string // the values of a ticket's other columns, but for the private ones

	stated Stated
	post   int64 // in place of stated: the rid of a post's version
}

// A Passage is text in one markup.
type Passage struct {
	Text     string
	Mimetype string // empty for Fossil's wiki markup
}

// Document reads what a row of the full-text index stands for. It fails with ErrNotFound if that is
// private, held for a moderator, shunned, deleted, or replaced by a later version.
func (r *Repo) Document(ctx context.Context, ref DocRef) (Document, error) {
	switch ref.Type {
	case DocPost:
		return r.postDocument(ctx, ref.id)
	case DocTicket:
		return r.ticketDocument(ctx, ref.id)
	case DocPage:
		return r.pageDocument(ctx, ref.id)
	}
	checkin, err := only(store.Rows(ctx, r.read, statedFields, `
		SELECT `+statedCheckin+` FROM event e JOIN blob b ON b.rid = e.objid WHERE e.objid = ? AND e.type = 'ci' AND `+shown, ref.id))
	return Document{stated: checkin, Passages: []Passage{{checkin.Title, "text/plain"}}}, err
}

func only(found []Stated, err error) (Stated, error) {
	if len(found) == 0 {
		return Stated{}, cmp.Or(err, ErrNotFound)
	}
	return found[0], err
}

func (r *Repo) postDocument(ctx context.Context, rid int64) (Document, error) {
	version, err := value[string](ctx, r.read, `
		SELECT uuid FROM forumpost p JOIN blob b ON b.rid = p.fpid WHERE p.fpid = ? AND `+shown+`
		AND NOT EXISTS(SELECT 1 FROM forumpost WHERE froot = p.froot AND fprev = p.fpid AND fpid NOT IN private)`, rid)
	if err != nil {
		return Document{}, err
	}
	a, err := r.legible(ctx, version)
	return Document{Heading: a.Title, Passages: []Passage{{a.Text, a.Mimetype}}, post: rid}, err
}

// Describe says what a document is the text of, with its title. For a post, that costs more than
// reading it did; it fails with ErrNotFound if the post's first version is not public.
func (r *Repo) Describe(ctx context.Context, d Document) (Stated, error) {
	if d.post == 0 {
		return d.stated, nil
	}
	post, err := only(store.Rows(ctx, r.read, statedFields, `
		WITH RECURSIVE version(rid) AS (SELECT ? UNION SELECT fprev FROM version CROSS JOIN forumpost ON fpid = rid)
		SELECT `+statedPost+` FROM `+firstVersions, d.post))
	if err == nil {
		post.Title, err = r.TitleOf(ctx, post)
	}
	return post, err
}

func (r *Repo) pageDocument(ctx context.Context, rid int64) (Document, error) {
	page, err := only(store.Rows(ctx, r.read, pageFields, statedPages+` AND rid = ?`, rid))
	if err != nil {
		return Document{}, err
	}
	a, err := r.legible(ctx, page.Hash)
	return Document{stated: page, Heading: page.Title, Passages: []Passage{{a.Text, a.Mimetype}}}, err
}

func (r *Repo) ticketDocument(ctx context.Context, id int64) (Document, error) {
	ticket, err := only(r.tickets(ctx, `t.tkt_id = ?`, id))
	if err != nil {
		return Document{}, err
	}
	d := Document{stated: ticket, Heading: ticket.Title, Passages: []Passage{{Text: ticket.Columns["comment"]}}}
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
