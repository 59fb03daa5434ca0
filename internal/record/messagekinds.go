package record

import (
	"context"

	"ocx/internal/protocol"
	"ocx/internal/store"
)

// MessageKinds returns the kind of every message on the record, by its hash, whether or not it took effect.
func (r *Record) MessageKinds(ctx context.Context) (map[string]protocol.Kind, error) {
	posts, err := store.Rows(ctx, r.index, func(p *Post) []any { return []any{&p.Hash, &p.Kind} },
		`SELECT hash, post ->> 'kind' AS kind FROM post WHERE kind != ''`)
	kinds := make(map[string]protocol.Kind, len(posts))
	for _, p := range posts {
		kinds[p.Hash] = p.Kind
	}
	return kinds, err
}
