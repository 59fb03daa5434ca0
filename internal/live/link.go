package live

import (
	"context"
	"crypto/rand"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// summonsLife is how long a watcher has to answer a summons. One can be lost with the long poll that carried it.
const summonsLife = 5 * time.Second

// An awaited is a summons that has not been answered.
type awaited struct {
	run  string
	link chan *websocket.Conn
	gone <-chan struct{} // closed once nobody waits
}

// summon returns a link to a run's watcher. It returns nil if none comes in time, or the attempt ends first.
func (h *Hub) summon(ctx context.Context, run record.Run, s protocol.Summons) *websocket.Conn {
	ctx, cancel := context.WithTimeout(ctx, summonsLife)
	defer cancel()
	s.ID = rand.Text()
	a := &awaited{run: run.Hash, link: make(chan *websocket.Conn), gone: ctx.Done()}
	h.mu.Lock()
	h.awaited[s.ID] = a
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.awaited, s.ID)
	}()
	defer h.record.Summon(run.Hash, s)()
	for {
		changed := h.record.NextState(run.Hash)
		if now, err := h.record.Run(ctx, run.Hash); err != nil || now.State.Attempt != run.State.Attempt {
			return nil
		}
		select {
		case link := <-a.link:
			return link
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}

// Link takes a node's answer to a summons, which the query names. It returns an error only if it has not answered.
func (h *Hub) Link(w http.ResponseWriter, r *http.Request, node string, attempt protocol.Attempt) error {
	if err := h.record.Holds(r.Context(), node, attempt); err != nil {
		return err
	}
	h.mu.Lock()
	a := h.awaited[r.URL.Query().Get("summons")]
	h.mu.Unlock()
	if a == nil || a.run != attempt.Run {
		return tool.Errorf(tool.NotFound, "no viewer waits on that summons")
	}
	if link := upgrade(w, r); link != nil {
		select {
		case a.link <- link:
		case <-a.gone:
			drop(link)
		}
	}
	return nil
}
