package watcher

import (
	"context"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/runstate"
	"ocx/internal/terminal"
)

// gather is how long output may collect before a viewer who has had all the rest is sent it.
const gather = 30 * time.Millisecond

// links are the connections to viewers on the server, one each. They read the logs and the screen as
// those stand, so the run never waits for one.
type links struct {
	open  context.Context // ends them all
	cut   context.CancelFunc
	last  context.Context // ends once the attempt has printed all that it will
	final context.CancelFunc
	busy  sync.WaitGroup

	mu      sync.Mutex
	printed chan struct{} // closed and dropped when a log grows; guarded by mu
}

func newLinks(ctx context.Context) *links {
	l := new(links)
	l.open, l.cut = context.WithCancel(context.WithoutCancel(ctx))
	l.last, l.final = context.WithCancel(l.open)
	return l
}

// Write wakes the links that wait for output. It follows each write to a log.
func (l *links) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.printed != nil {
		close(l.printed)
		l.printed = nil
	}
	return len(p), nil
}

func (l *links) nextPrint() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.printed == nil {
		l.printed = make(chan struct{})
	}
	return l.printed
}

// close gives viewers a moment to take the last of the output.
func (l *links) close() {
	defer time.AfterFunc(farewell, l.cut).Stop()
	l.busy.Wait()
	l.cut()
}

// answer dials the server, and shows the run to the viewer that a summons names. If that fails, and
// the viewer is still there, the server sends another.
func (w *watcher) answer(s protocol.Summons) {
	ctx := w.links.open
	link, err := w.Client.Link(ctx, w.Attempt, s.ID)
	if err != nil {
		w.Log.Warn("cannot reach a viewer", "why", err)
		return
	}
	defer link.Close(websocket.StatusNormalClosure, "")
	if !s.Terminal {
		w.sendOutput(link.CloseRead(ctx), link, s)
		return
	}
	viewer, err := terminal.Accept(websocket.NetConn(ctx, link, websocket.MessageBinary))
	if err == nil {
		viewer.ReadOnly = s.ReadOnly
		viewer.End(endOf(w.attach(w.links.last, viewer)))
	}
}

// sendOutput sends the logs as they grow, until the viewer leaves or has had all that it asked for.
func (w *watcher) sendOutput(ctx context.Context, link *websocket.Conn, s protocol.Summons) {
	out, errs := newTail(w.Folder.Stdout(), s.From.Stdout, s.Recent), newTail(w.Folder.Stderr(), s.From.Stderr, s.Recent)
	if s.From.Attempts == w.Number && w.Number > 0 { // it has had the earlier attempts, if only from the record
		out.skip(w.claim.StdoutFrom)
		errs.skip(w.claim.StderrFrom)
	}
	for first := true; ; first = false {
		printed, last := w.links.nextPrint(), w.links.last.Err() != nil
		piece := protocol.Piece{Stdout: out.next(), Stderr: errs.next()}
		piece.At = &protocol.Position{Stdout: out.seen, Stderr: errs.seen, Attempts: s.From.Attempts}
		empty := piece.Stdout == "" && piece.Stderr == ""
		if empty && last {
			piece.At.Attempts = w.Number + 1
		}
		if (first || last || !empty) && wsjson.Write(ctx, link, piece) != nil {
			return
		}
		switch {
		case empty && last, s.Once && (empty || out.caughtUp() && errs.caughtUp()):
			return
		case len(piece.Stdout)+len(piece.Stderr) > protocol.PieceSize/2:
			continue
		case empty:
			select {
			case <-printed:
			case <-w.links.last.Done():
			case <-ctx.Done():
			}
		default:
			_ = retry.Sleep(w.links.last, gather) // the last of the output need not wait
		}
		if ctx.Err() != nil {
			return
		}
	}
}

// A tail is one viewer's place in a log.
type tail struct {
	log  runstate.Log
	seen int64 // how far the viewer has come
	from int64 // where it goes on, if that is further
	end  int64 // of the log, when the viewer came
}

func newTail(log runstate.Log, seen int64, recent bool) *tail {
	t := &tail{log: log, seen: seen, end: log.End()}
	if seen > t.end { // the log was lost, and has begun again
		t.seen = 0
	}
	if recent {
		t.from = t.end - protocol.PieceSize
	}
	return t
}

func (t *tail) skip(to int64) { t.seen = max(t.seen, to) }

func (t *tail) next() (text string) {
	text, t.seen = t.log.Text(t.seen, max(t.seen, t.from), protocol.PieceSize)
	return text
}

func (t *tail) caughtUp() bool { return t.seen >= t.end }
