package live

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/retry"
	"ocx/internal/tool"
)

// relinkPause keeps a link that breaks at once from being asked for again without a breath.
const relinkPause = 100 * time.Millisecond

// output sends a run's output and states as server-sent events. It sends the same over a WebSocket if
// asked, since a browser has only six other connections to a host for all its tabs.
func (h *Hub) output(ctx context.Context, w http.ResponseWriter, v *viewer) error {
	r := v.request
	pieces := make(chan protocol.Piece)
	f := &follower{hub: h, run: v.run.Hash, to: pieces}
	f.Once = r.URL.Query().Get("follow") == "false"
	from := cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("from"))
	if f.Recent = from == ""; !f.Recent {
		if err := f.From.UnmarshalText([]byte(from)); err != nil {
			return tool.Errorf(tool.Invalid, "%w", err).WithFix("give the id of an earlier event, or none")
		}
	}
	leave, err := h.seat(v)
	if err != nil {
		return err
	}
	defer leave()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer close(pieces)
		f.follow(ctx)
	}()
	if r.Header.Get("Upgrade") == "" {
		sendEvents(w, pieces)
	} else if conn := upgrade(w, r); conn != nil {
		context.AfterFunc(conn.CloseRead(r.Context()), cancel)
		sendMessages(ctx, conn, pieces)
	}
	return nil
}

func sendEvents(w http.ResponseWriter, pieces <-chan protocol.Piece) {
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for s, err := openStream(w); err == nil; {
		select {
		case piece, more := <-pieces:
			switch {
			case !more:
				return
			case piece.At != nil:
				err = s.event("output", piece.At.String(), piece)
			default:
				err = s.event("state", "", piece)
			}
		case <-beat.C:
			err = s.beat()
		}
	}
}

func sendMessages(ctx context.Context, conn *websocket.Conn, pieces <-chan protocol.Piece) {
	defer conn.Close(websocket.StatusNormalClosure, "")
	go keepAlive(ctx, conn)
	for piece := range pieces {
		if wsjson.Write(ctx, conn, piece) != nil {
			return
		}
	}
}

// A follower takes one viewer through a run's output, from one attempt to the next.
type follower struct {
	protocol.Summons // what to ask of the next watcher

	hub  *Hub
	run  string
	to   chan<- protocol.Piece
	told protocol.Piece // the last state
}

// follow returns when the run is over or ctx ends. It also does if the record cannot be read, which
// the viewer learns when it comes again.
func (f *follower) follow(ctx context.Context) {
	for ctx.Err() == nil {
		changed := f.hub.record.NextState(f.run)
		run, err := f.hub.record.Run(ctx, f.run)
		if err != nil {
			return
		}
		switch state := run.State; {
		case state.Phase != protocol.Running:
			if f.rest(ctx, run) != nil || state.Phase == protocol.Over || f.Once {
				return
			}
		case f.From.Attempts <= state.Attempt:
			if f.attend(ctx, run) {
				return
			}
			_ = retry.Sleep(ctx, relinkPause) // the loop notices a cancel
			continue
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// attend passes on what one link gives. It reports whether the viewer has had all that it asked for.
func (f *follower) attend(ctx context.Context, run record.Run) (done bool) {
	if !f.Once && f.told.State != protocol.Running {
		f.tell(ctx, protocol.Running, "")
	}
	link := f.hub.summon(ctx, run, f.Summons)
	if link == nil {
		if now, err := f.hub.record.Run(ctx, f.run); err != nil || now.State.Attempt != run.State.Attempt {
			return false
		}
		f.tell(ctx, protocol.Running, "its node, "+run.Node+", does not answer")
		return f.Once
	}
	defer drop(link)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go keepAlive(ctx, link)
	link.SetReadLimit(protocol.MaxPiece)
	if !f.Once {
		f.tell(ctx, protocol.Running, "")
	}
	for {
		var piece protocol.Piece
		if err := wsjson.Read(ctx, link, &piece); err != nil || piece.At == nil {
			if done = f.Once && websocket.CloseStatus(err) == websocket.StatusNormalClosure; done {
				f.tell(ctx, protocol.Running, "")
			}
			return done
		}
		f.From, f.Recent = *piece.At, false
		f.send(ctx, protocol.Piece{Stdout: piece.Stdout, Stderr: piece.Stderr, At: piece.At}) // its state is not a node's to tell
	}
}

// rest tells of a run that no watcher holds. If the viewer missed the end of the last attempt, it gets
// what the record keeps of that.
func (f *follower) rest(ctx context.Context, run record.Run) error {
	words, m, detail := "", protocol.Message{}, run.Refusal
	if run.State.Ended != "" {
		var err error
		if words, m, err = f.hub.record.Message(ctx, run.State.Ended); err != nil {
			return err
		}
	}
	if f.From.Attempts < run.State.Attempt {
		f.From.Attempts = run.State.Attempt
		out := protocol.OutputIn(words)
		f.send(ctx, protocol.Piece{Stdout: out.Stdout, Stderr: out.Stderr, At: new(f.From), Recorded: true})
	}
	if run.State.Claimable() {
		f.tell(ctx, protocol.Waiting, "")
		return nil
	}
	if m.Ended != nil {
		detail = m.Ended.Summary()
	}
	f.tell(ctx, run.State.Phase, detail)
	return nil
}

func (f *follower) tell(ctx context.Context, state protocol.Phase, detail string) {
	if piece := (protocol.Piece{State: state, Detail: detail}); piece != f.told {
		f.told = piece
		f.send(ctx, piece)
	}
}

func (f *follower) send(ctx context.Context, piece protocol.Piece) {
	select {
	case f.to <- piece:
	case <-ctx.Done():
	}
}
