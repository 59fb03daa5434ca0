package fossil

import (
	"context"
	"strings"

	"ocx/internal/fossil/artifact"
	"ocx/internal/store"
)

// changesOfTicket joins the ticket t to the events e of its changes, held ones included.
const changesOfTicket = `tag CROSS JOIN tagxref x ON x.tagid = tag.tagid AND tagname = 'tkt-' || t.tkt_uuid AND x.srcid = x.rid
	CROSS JOIN event e ON e.objid = x.rid CROSS JOIN blob b ON b.rid = x.rid`

// IsPrivateColumn reports whether Fossil shows a ticket's column only to holders of the letter e.
func IsPrivateColumn(name string) bool { return strings.HasPrefix(strings.ToLower(name), "private_") }

// StatedTickets returns every ticket, with the author and date of its last change.
func (r *Repo) StatedTickets(ctx context.Context) ([]Stated, error) { return r.tickets(ctx, `1`) }

// tickets returns the tickets t that meet a condition. One whose every change is held does not exist yet.
func (r *Repo) tickets(ctx context.Context, condition string, args ...any) ([]Stated, error) {
	names, err := store.Column[string](ctx, r.read, `SELECT name FROM pragma_table_info('ticket')`)
	if len(names) == 0 {
		return nil, err
	}
	var columns strings.Builder
	for _, name := range names {
		columns.WriteString(`, coalesce(CAST(t."` + strings.ReplaceAll(name, `"`, `""`) + `" AS TEXT), '')`)
	}
	type row struct {
		Stated
		held   bool
		values []string
	}
	rows, err := store.Rows(ctx, r.read, func(t *row) []any {
		t.values = make([]string, len(names))
		fields := []any{&t.Hash, &t.User, julian{&t.Time}, &t.held}
		for i := range names {
			fields = append(fields, &t.values[i])
		}
		return fields
	}, `
		SELECT t.tkt_uuid, coalesce(last.user, ''), last.mtime + 0.0,
			EXISTS(SELECT 1 FROM `+changesOfTicket+` WHERE NOT `+shown+`)`+columns.String()+`
		FROM ticket t CROSS JOIN event last ON last.objid = (
			SELECT e.objid FROM `+changesOfTicket+` WHERE `+shown+` ORDER BY e.mtime DESC, b.uuid DESC LIMIT 1)
		WHERE `+condition, args...)
	if err != nil {
		return nil, err
	}
	tickets := make([]Stated, len(rows))
	for i, t := range rows {
		t.Columns = map[string]string{}
		for j, name := range names {
			t.Columns[name] = t.values[j]
		}
		if t.held {
			if err := r.undoHeld(ctx, t.Stated); err != nil {
				return nil, err
			}
		}
		t.Title = t.Columns["title"]
		tickets[i] = t.Stated
	}
	return tickets, nil
}

// undoHeld works a ticket's columns out again from its public changes. Fossil applies a change to its
// table at once, even while the change waits for a moderator.
func (r *Repo) undoHeld(ctx context.Context, ticket Stated) error {
	changes, err := r.publicChanges(ctx, ticket.Hash)
	for name := range ticket.Columns {
		if strings.HasPrefix(name, "tkt_") {
			continue
		}
		text := ""
		for _, change := range changes {
			for _, f := range change.Fields {
				if f.Name == name && f.Append {
					text += f.Value
				} else if f.Name == name {
					text = f.Value
				}
			}
		}
		ticket.Columns[name] = text
	}
	return err
}

// publicChanges returns the changes of a ticket, oldest first.
func (r *Repo) publicChanges(ctx context.Context, id string) ([]*artifact.Artifact, error) {
	hashes, err := store.Column[string](ctx, r.read, `
		SELECT b.uuid FROM ticket t CROSS JOIN `+changesOfTicket+` WHERE t.tkt_uuid = ? AND `+shown+` ORDER BY e.mtime, b.uuid`, id)
	if err != nil {
		return nil, err
	}
	changes := make([]*artifact.Artifact, len(hashes))
	for i, hash := range hashes {
		if changes[i], err = r.legible(ctx, hash); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// TicketStatus returns the status of the ticket with the given full id, or "" if it has none.
func (r *Repo) TicketStatus(ctx context.Context, id string) (string, error) {
	return r.ticketColumn(ctx, id, "status")
}

// TicketTitle returns the title of the ticket with the given full id, or "" if it has none.
func (r *Repo) TicketTitle(ctx context.Context, id string) (string, error) {
	return r.ticketColumn(ctx, id, "title")
}

func (r *Repo) ticketColumn(ctx context.Context, id, name string) (string, error) {
	found, err := r.tickets(ctx, `t.tkt_uuid = ?`, id)
	if len(found) == 0 {
		return "", err
	}
	return found[0].Columns[name], nil
}
