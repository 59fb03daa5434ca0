package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"ocx/internal/authority"
	"ocx/internal/fossil/artifact"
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

// start sends a seat's next run. Of two calls at once, one sends it, and both return its hash.
func start(ctx context.Context, call *tool.Call, s authority.Sender, b Bot, run protocol.Run, last record.Run) (hash string, err error) {
	r := record.Of(call)
	hash, err = sendOnce(ctx, call, seatKey(run.Seat.Name, last.Hash), s, b, run, last)
	if err != nil || last.Hash != "" || call.DryRun {
		return hash, err
	}
	if first, err := r.Post(ctx, hash); err != nil || first.Kind == protocol.KindRun {
		return hash, err
	}
	// Mail has begun the thread.
	return start(ctx, call, s, b, run, record.Run{Run: authority.Run{Hash: hash}, Place: record.Place{ID: hash}})
}

// sendOnce sends a run unless something has been sent under that key, and returns the hash of what was.
func sendOnce(ctx context.Context, call *tool.Call, key string, s authority.Sender, b Bot, run protocol.Run, last record.Run) (hash string, err error) {
	r := record.Of(call)
	a, err := post(ctx, r, s, b, run, last)
	if err != nil {
		return "", err
	}
	err = call.Change("start "+run.Seat.Name, func() (err error) {
		hash, err = r.WriteOnce(ctx, key, s, a)
		return err
	})
	return hash, err
}

// post checks a run, and composes the post that sends it: in the seat's thread, if it has one.
func post(ctx context.Context, r *record.Record, s authority.Sender, b Bot, run protocol.Run, last record.Run) (*artifact.Artifact, error) {
	node, err := nodeOf(ctx, r, b)
	if err != nil {
		return nil, err
	}
	if err := r.MaySend(ctx, s, node, run); err != nil {
		return nil, err
	}
	if _, err := r.Vet(ctx, run); err != nil {
		return nil, err
	}
	clone := ""
	if last.Node == node {
		clone = last.State.Clone // Its conversation is on that machine.
	}
	words := fmt.Sprintf("Start %d of %s, on %s, at the approval level %s:\n\n%s",
		run.Seat.Number, protocol.Inline(run.Seat.Name), protocol.Inline(run.Pattern.Name), run.With[withApproval], protocol.Quote(run.Objective))
	text := run.Message(node, clone).Text(words)
	a := r.NewThread(s, run.Seat.Name, text)
	if last.Hash != "" {
		a = r.NewReply(s, last.Place, last.Place.ID, text)
	}
	_, err = r.Check(ctx, s, a)
	return a, err
}

// nodeOf returns the bot's own node, or else the first that the project trusts with others' runs.
func nodeOf(ctx context.Context, r *record.Record, b Bot) (string, error) {
	environment, environmentErr := r.Environment(ctx)
	nodes, err := r.Nodes(ctx)
	if err = cmp.Or(err, environmentErr); err != nil {
		return "", err
	}
	node := cmp.Or(append([]string{b.Node}, environment.Nodes...)...)
	if !slices.Contains(nodes, node) {
		return "", tool.Errorf(tool.Setup, "%s has no node: %q does not hold the letter N", b.Name, node).WithFix("ocx bot change %s --node NODE", b.Name)
	}
	return node, nil
}
