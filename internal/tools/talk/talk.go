// Package talk holds the tools that write and read conversations: threads and tickets.
package talk

import (
	"context"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

const group = "Talk"

// readable finds a post, if the caller may read where it is.
func readable(ctx context.Context, call *tool.Call, name string) (record.Post, authority.Sender, error) {
	r, s, err := record.For(ctx, call)
	if err != nil {
		return record.Post{}, s, err
	}
	p, err := r.Post(ctx, name)
	if err != nil {
		return p, s, err
	}
	return p, s, record.Refusal(authority.MayRead(s, p.Place.Ticket))
}

// plain refuses words that would be taken for a message, so that a program's posts never carry one.
func plain(text string) error {
	if _, _, ok := protocol.Read(text); ok {
		return tool.Errorf(tool.Invalid, "the text ends with an OCX message; to quote one, add a line after its block")
	}
	return nil
}
