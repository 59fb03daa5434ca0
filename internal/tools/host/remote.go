package host

import (
	"context"
	"os"
	"strings"

	"github.com/coder/websocket"

	"ocx/internal/client"
	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/tool"
	"ocx/internal/watcher"
)

// liveServer returns the server by which a run on another machine can be watched.
func liveServer(call *tool.Call) (*client.Client, error) {
	if os.Getenv("OCX_RUN") != "" { // its gate would only say that there is no such route
		return nil, tool.Errorf(tool.Refused, "a run may read the record, but not watch runs live")
	}
	remote, err := call.Remote()
	if server, ok := remote.(*client.Client); ok || err != nil {
		return server, err
	}
	return nil, tool.Errorf(tool.Setup, "a repository's file has no live views").WithFix("give --server URL in place of -R")
}

// remoteLogs returns what a run on another machine has printed so far.
func remoteLogs(ctx context.Context, call *tool.Call, run string) (logsResult, error) {
	server, err := liveServer(call)
	if err != nil {
		return logsResult{}, err
	}
	var stdout, stderr strings.Builder
	var last protocol.Piece
	err = server.Output(ctx, run, protocol.Position{}, false, func(piece protocol.Piece) bool {
		stdout.WriteString(piece.Stdout)
		stderr.WriteString(piece.Stderr)
		last = piece
		return piece.State == ""
	})
	if last.State == protocol.Running && last.Detail != "" {
		err = tool.Errorf(tool.Unavailable, "cannot get the output of run %s: %s", protocol.Short(run), last.Detail).WithFix("try again, or add --follow to wait")
	}
	return logsResult{Run: run, Live: last.State == protocol.Running, Stdout: stdout.String(), Stderr: stderr.String()}, err
}

// A remoteReader follows a run on another machine.
type remoteReader struct {
	call           *tool.Call
	run            string
	at             protocol.Position
	stdout, stderr string // lines that have not ended
	reached, shown bool
}

// follow gives each new piece as an early answer, until the run is over or paused. Once it has reached
// the server, it waits out any time that the server is away.
func (r *remoteReader) follow(ctx context.Context) error {
	server, err := liveServer(r.call)
	if err != nil {
		return err
	}
	defer r.show(true)
	for {
		err := server.Output(ctx, r.run, r.at, true, r.take)
		if tool.KindOf(err) != tool.Unavailable || !r.reached {
			return err
		}
		if err := retry.Sleep(ctx, askEvery); err != nil {
			return err
		}
	}
}

func (r *remoteReader) take(piece protocol.Piece) (more bool) {
	if r.reached = true; piece.At == nil {
		if piece.State == protocol.Running && piece.Detail != "" {
			r.call.Progress("Waiting: %s.", piece.Detail)
		}
		return piece.State != protocol.Over && piece.State != protocol.Paused
	}
	if piece.Recorded {
		if r.show(true); r.shown {
			r.call.Progress("The last of the output did not arrive. What follows is the end that is on the record.")
		}
	}
	r.at, r.stdout, r.stderr = *piece.At, r.stdout+piece.Stdout, r.stderr+piece.Stderr
	r.show(false)
	return true
}

// show gives what has come. Unless that is to be all, it stops at the end of a line, if there is one in reach.
func (r *remoteReader) show(all bool) {
	cut := func(held *string) (text string) {
		n := strings.LastIndexByte(*held, '\n') + 1
		if all || len(*held)-n > protocol.PieceSize {
			n = len(*held)
		}
		text, *held = (*held)[:n], (*held)[n:]
		return text
	}
	if piece := (logsResult{Run: r.run, Live: true, Stdout: cut(&r.stdout), Stderr: cut(&r.stderr)}); piece.Stdout+piece.Stderr != "" {
		r.call.Ready(piece)
		r.shown = true
	}
}

// remoteAttach joins the terminal of a run on another machine.
func remoteAttach(ctx context.Context, call *tool.Call, run string) (result visitResult, err error) {
	s, err := askStatus(ctx, call, run)
	if err != nil {
		return result, err
	}
	server, err := liveServer(call)
	if err != nil {
		return result, err
	}
	if err := atTerminal(call); err != nil {
		return result, err
	}
	result.Run = s.Run
	err = call.Change("join the terminal of run "+protocol.Short(s.Run)+" on "+s.Node, func() error {
		conn, err := server.Terminal(ctx, s.Run)
		if err != nil {
			return err
		}
		if result.ReadOnly = conn.Subprotocol() != protocol.MayType; result.ReadOnly {
			call.Progress("Read-only: only an admin or the run's sender may type.")
		}
		result.Ended, err = join(ctx, call, websocket.NetConn(ctx, conn, websocket.MessageBinary), watcher.WantAttach)
		return err
	})
	return result, err
}
