package record

import (
	"context"
	"fmt"
	"time"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/vault"
)

// The keys under which the server writes for a run. An attempt is opened once: by its `started`, or
// by an `ended` that comes instead. One that was started is closed once.
func openKey(run Run) string  { return fmt.Sprintf("%s/%d/open", run.Hash, run.State.Attempt) }
func closeKey(run Run) string { return fmt.Sprintf("%s/%d/close", run.Hash, run.State.Attempt) }

// once writes a unless the key is taken, and returns the entry that holds the key. Either way,
// that entry's artifact is on the record when once returns.
func (r *Record) once(ctx context.Context, key, owner string, s authority.Sender, a *artifact.Artifact) (vault.Once, error) {
	o, err := r.undertake(ctx, key, owner, s, a)
	if err != nil {
		return o, err
	}
	return o, r.finish(ctx, o)
}

// undertake is the first half of once: it settles who holds the key, and pushes nothing.
func (r *Record) undertake(ctx context.Context, key, owner string, s authority.Sender, a *artifact.Artifact) (vault.Once, error) {
	parcel, err := r.Check(ctx, s, a)
	if err != nil {
		return vault.Once{}, err
	}
	return r.Vault.Log(ctx, vault.Once{Key: key, Owner: owner, Sender: s, Hash: parcel.Hash(), Unsent: parcel.blob.Content})
}

// finish pushes what an entry has left unsent.
func (r *Record) finish(ctx context.Context, o vault.Once) error {
	if o.Unsent == nil {
		return r.CatchUp(ctx)
	}
	a, err := artifact.Parse(o.Unsent)
	if err != nil {
		return err
	}
	verdict, err := r.ciTag(ctx, a)
	if err != nil {
		return err
	}
	if err := r.Push(ctx, o.Sender, append([]Parcel{{fossil.Blob{Hash: o.Hash, Content: o.Unsent}, a}}, verdict...)...); err != nil {
		return err
	}
	return r.Vault.Sent(context.WithoutCancel(ctx), o.Key)
}

// tell posts text once where a run is, in its node's name, as a reply to the post to.
func (r *Record) tell(ctx context.Context, run Run, key, owner, to, text string) (vault.Once, error) {
	s, err := r.reporter(ctx, run)
	if err != nil {
		return vault.Once{}, err
	}
	return r.once(ctx, key, owner, s, r.NewReply(s, run.Place, to, text))
}

// End writes the `ended` of a run's present attempt, unless the attempt has been opened or closed
// since run was read. It returns the entry that holds the key.
func (r *Record) End(ctx context.Context, run Run, e protocol.Ended, out protocol.Output) (vault.Once, error) {
	e = run.State.Conclude(e, run.Restart, time.Now())
	e.Why, e.Workspace = clip(e.Why, maxReason), clip(e.Workspace, maxReason)
	out.Stdout, out.Stderr = clip(out.Stdout, maxOutput), clip(out.Stderr, maxOutput)
	if err := r.closeScreens(ctx, run, "Its program has ended."); err != nil {
		return vault.Once{}, err
	}
	key, text := endKey(run), protocol.Message{Re: run.Hash, Ended: &e}.Text(e.Words(run.Hash, out))
	written, err := r.tell(ctx, run, key, "", run.Hash, text)
	if err != nil {
		return written, err
	}
	// What holds the key moves the run on, unless a report was shunned and the index made again without it.
	if now, found, err := r.view().run(ctx, run.Hash); !found || endKey(now) != key || now.State.Phase == protocol.Over {
		return written, err
	}
	return r.tell(ctx, run, key+"/again", "", run.Hash, text)
}

func endKey(run Run) string {
	if run.State.Phase == protocol.Running {
		return closeKey(run)
	}
	return openKey(run)
}

// An `ended` must never be too large to write, whatever a run or a node put into it.
const (
	maxReason = 8 << 10
	maxOutput = protocol.MaxKeep + 1<<10
)

// clip keeps the two ends of a text that is longer than size.
func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return protocol.Printable(text[:size/4] + " […] " + text[len(text)-size*3/4:])
}
