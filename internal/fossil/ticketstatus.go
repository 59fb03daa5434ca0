package fossil

import "context"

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
