package fleet

import (
	"context"
	"maps"
	"slices"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Move is what was done about one session, or why it could not be.
type Move struct {
	Session string `json:"session" doc:"BOT/SESSION"`
	Did     string `json:"did" doc:"started, resumed, paused, stopped or failed"`
	Run     string `json:"run,omitempty"`
	Why     string `json:"why,omitempty" doc:"why it failed"`
	Fix     string `json:"fix,omitempty"`
}

// Up brings the runs of a bot's sessions, or of one, in line with its page. It leaves alone a run that
// is merely out of date. One session's failure does not hold up the others.
func Up(ctx context.Context, call *tool.Call, b Bot, only string) (moves []Move) {
	for range maxRounds {
		moves = append(moves, alignAll(ctx, call, b, only)...)
		// A change that came meanwhile may have looked at the runs before these moves were made.
		now, err := Read(ctx, record.Of(call), b.Name)
		if err != nil || call.DryRun || now.page() == b.page() {
			break
		}
		b = now
	}
	return moves
}

// maxRounds bounds how often [Up] catches up with a page that keeps changing.
const maxRounds = 5

func alignAll(ctx context.Context, call *tool.Call, b Bot, only string) (moves []Move) {
	for _, session := range slices.Sorted(maps.Keys(b.Sessions)) {
		if only != "" && session != only {
			continue
		}
		move, err := align(ctx, call, b, session)
		if err != nil {
			move = Move{Did: "failed", Why: err.Error(), Fix: tool.FixOf(err)}
		}
		if move.Session = b.Seat(session); move.Did != "" {
			moves = append(moves, move)
		}
	}
	return moves
}

// Ending reports whether a run is over, or has been asked to end.
func Ending(run record.Run) bool {
	return run.State.Phase == protocol.Over || run.State.Asked != nil && !run.State.Asked.Pause
}

func align(ctx context.Context, call *tool.Call, b Bot, session string) (Move, error) {
	r := record.Of(call)
	server, err := r.Server(ctx, call.DryRun)
	if err != nil {
		return Move{}, err
	}
	last, found, err := r.Holder(ctx, b.Seat(session))
	state := last.State
	switch down := !found || Ending(last); {
	case err != nil, down && !b.Wanted(session):
		return Move{}, err
	case !slices.Contains(b.SessionNames(), session):
		return Move{Did: "stopped", Run: last.Hash}, Stop(ctx, call, last, protocol.Stop{})
	case !b.Wanted(session) && state.Phase != protocol.Paused && state.Asked == nil:
		return Move{Did: "paused", Run: last.Hash}, Stop(ctx, call, last, protocol.Stop{Pause: true})
	case !b.Wanted(session):
		return Move{}, nil
	case down, last.Seat.Restarts < b.Sessions[session].Restarts, state.Asked != nil:
	case state.Phase != protocol.Paused:
		return Move{}, nil
	default:
		if now, err := Compose(ctx, r, b, session, last.Seat.Number); err != nil {
			return Move{}, err
		} else if now.Seat.Digest == last.Seat.Digest {
			text := protocol.Message{Re: last.Hash, Resume: &struct{}{}}.Text("Resume run " + last.Hash + ".")
			_, err := r.Send(ctx, call, server, "resume "+last.Seat.Name, r.NewReply(server, last.Place, last.Hash, text))
			return Move{Did: "resumed", Run: last.Hash}, err
		}
	}
	run, err := Compose(ctx, r, b, session, last.Seat.Number+1)
	if err != nil {
		return Move{}, err
	}
	if run.Limits.Tokens, err = tokensLeft(ctx, r, b, session, run.Limits.Tokens); err != nil {
		return Move{}, err
	}
	// A session that replaces itself would otherwise be given again the post that made it do so.
	run.Seat.Patient = found && call.Caller.Run == last.Hash
	hash, err := start(ctx, call, server, b, run, last)
	return Move{Did: "started", Run: hash}, err
}

// longPause is how long a node may take to pause a run.
const longPause = 20 * time.Second

// AwaitPause waits a while for those of a bot's runs that are on their way to a pause. Only a run that has
// got there can be resumed; one that has not is replaced, and loses its checkout.
func AwaitPause(ctx context.Context, r *record.Record, b Bot) {
	ctx, cancel := context.WithTimeout(ctx, longPause)
	defer cancel()
	pausing := func(session string) bool {
		run, _, _ := r.Holder(ctx, b.Seat(session)) // Up tells of an error.
		return run.State.Asked != nil && run.State.Asked.Pause
	}
	for news := r.NextArtifact(); slices.ContainsFunc(b.SessionNames(), pausing); news = r.NextArtifact() {
		select {
		case <-news:
		case <-ctx.Done():
			return
		}
	}
}

// Stop asks, as the server, for a run to end or to pause. A stop takes its children too.
func Stop(ctx context.Context, call *tool.Call, run record.Run, stop protocol.Stop) error {
	r := record.Of(call)
	server, err := r.Server(ctx, call.DryRun)
	if err != nil || run.State.OnStop(server.Login, stop) == run.State {
		return err
	}
	words := "Stop run " + run.Hash + "."
	if stop.Pause {
		words = "Pause run " + run.Hash + "."
	}
	_, err = r.Send(ctx, call, server, "end the run of "+run.Seat.Name, r.NewReply(server, run.Place, run.Hash, protocol.Message{Re: run.Hash, Stop: &stop}.Text(words)))
	return err
}
