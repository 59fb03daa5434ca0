package runsync

import (
	"io"

	"ocx/internal/fossil"
	"ocx/internal/fossil/xfer"
)

// A Reply is the plain-text answer to one request. It must be closed.
type Reply struct {
	pulled *fossil.Answer // nil if the request reads nothing
	own    []byte         // our cards, which follow Fossil's
}

// Stop returns a reply that makes a client show why, and stop.
func Stop(why string) Reply { return Reply{own: xfer.Encode([]xfer.Card{xfer.Error(why)})} }

// Size returns the number of bytes that [Reply.Send] writes.
func (r Reply) Size() int64 {
	if r.pulled == nil {
		return int64(len(r.own))
	}
	return r.pulled.Size + int64(len(r.own))
}

// Send writes the reply.
func (r Reply) Send(w io.Writer) error {
	if r.pulled != nil {
		if err := r.pulled.Send(w); err != nil {
			return err
		}
	}
	_, err := w.Write(r.own)
	return err
}

// Close gives back what the reply holds.
func (r Reply) Close() {
	if r.pulled != nil {
		r.pulled.Close()
	}
}
