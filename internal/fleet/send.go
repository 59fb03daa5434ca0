package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"ocx/internal/authority"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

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
