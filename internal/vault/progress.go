package vault

import (
	"context"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/store"
)

// Progress is a watcher's latest word on a run, with the server's times.
type Progress struct {
	protocol.Progress
	Since     time.Time `json:"since"`              // when its activity last changed
	Delivered time.Time `json:"delivered,omitzero"` // when its last delivery was given
}

// Progress returns the latest word on a run, or the zero Progress.
func (v *Vault) Progress(ctx context.Context, run string) (Progress, error) {
	return progressOf(ctx, v.db, run)
}

func progressOf(ctx context.Context, c store.Conn, run string) (Progress, error) {
	p, _, err := store.Object[Progress](ctx, c, `SELECT progress FROM progress WHERE run = ?`, run)
	return p, err
}

// SetProgress keeps a watcher's latest word.
func (v *Vault) SetProgress(ctx context.Context, next protocol.Progress, now time.Time) error {
	return v.db.Write(ctx, func(tx store.Conn) error {
		p, err := progressOf(ctx, tx, next.Run)
		if err != nil {
			return err
		}
		if next.Activity != p.Activity || next.Attempt != p.Attempt {
			p.Since = now
		}
		if next.Delivery == "" {
			next.Delivery = p.Delivery
		} else if next.Delivery != p.Delivery {
			p.Delivered = now
		}
		p.Progress = next
		return store.Exec(ctx, tx, `REPLACE INTO progress VALUES (?, ?)`, next.Run, store.JSON{V: p})
	})
}
