package live

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/terminal"
	"ocx/internal/tool"
)

// farewell is how long a viewer has to take the reason why it is let go.
const farewell = time.Second

// terminal joins a viewer to a run's terminal. Each message is one of package terminal's frames.
func (h *Hub) terminal(ctx context.Context, w http.ResponseWriter, v *viewer) error {
	short := protocol.Short(v.run.Hash)
	if v.run.State.Phase != protocol.Running {
		return tool.Errorf(tool.Conflict, "run %s is not running", short).WithFix("ocx status %s; ocx logs %[1]s shows what it printed", short)
	}
	leave, err := h.seat(v)
	if err != nil {
		return err
	}
	defer leave()
	right := protocol.MayType
	if authority.MayType(v.sender, v.run.Run) != nil {
		right = protocol.MayWatch
	}
	conn := upgrade(w, v.request, right)
	if conn == nil {
		return nil
	}
	defer conn.Close(websocket.StatusNormalClosure, "")

	readOnly := conn.Subprotocol() != protocol.MayType
	if link := h.summon(ctx, v.run, protocol.Summons{Terminal: true, ReadOnly: readOnly}); link == nil {
		err = tool.Errorf(tool.Unavailable, "the watcher of run %s does not answer", short).WithFix("ocx status %s", short)
	} else {
		err = v.relay(ctx, conn, link, readOnly)
	}
	if _, explained := errors.AsType[*tool.Error](err); explained {
		ctx, cancel := context.WithTimeout(v.request.Context(), farewell)
		defer cancel()
		end := terminal.End{Why: err.Error(), Refused: true, Fix: tool.FixOf(err)}
		_ = conn.Write(ctx, websocket.MessageBinary, end.Frame()) // a viewer that has left needs no reason
	}
	return nil
}

// relay passes frames both ways until either side leaves, or the viewer loses a right that it had.
func (v *viewer) relay(ctx context.Context, conn, link *websocket.Conn, readOnly bool) error {
	defer drop(link)
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	for _, c := range []*websocket.Conn{conn, link} {
		c.SetReadLimit(terminal.MaxMessage)
		go keepAlive(ctx, c)
	}
	// A read or write that is cancelled closes its connection, and the viewer is yet to be told why.
	whole := v.request.Context()
	go func() {
		for {
			_, frame, err := conn.Read(whole)
			if err == nil && !readOnly {
				err = v.mayType(ctx)
			}
			if err != nil {
				end(err)
				return
			}
			if !readOnly || !terminal.Types(frame) {
				_ = link.Write(ctx, websocket.MessageBinary, frame) // if it fails, the watcher's last frame may still be there to read
			}
		}
	}()
	go func() {
		for {
			_, frame, err := link.Read(ctx)
			if err == nil {
				err = conn.Write(whole, websocket.MessageBinary, frame)
			}
			if err != nil {
				end(err)
				return
			}
		}
	}()
	<-ctx.Done()
	return context.Cause(ctx)
}

func (v *viewer) mayType(ctx context.Context) error {
	s, err := v.check(ctx)
	if err != nil {
		return err
	}
	return record.Refusal(authority.MayType(s, v.run.Run))
}
