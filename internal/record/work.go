package record

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"ocx/internal/protocol"
)

// Work waits until a machine's open runs differ from those that it last saw, and returns them.
func (r *Record) Work(ctx context.Context, node string, req protocol.WorkRequest) (work protocol.Work, err error) {
	if err := r.see(ctx, node, req); err != nil {
		return work, err
	}
	err = r.waits.until(ctx, anyRun, protocol.LongPoll, func() (_ bool, err error) {
		work, err = r.work(ctx, node, req.Clone)
		return work.Digest != req.Seen, err
	})
	if err == nil && work.Digest == req.Seen {
		return r.work(ctx, node, req.Clone) // Its delays have run down meanwhile.
	}
	return work, err
}

func (r *Record) work(ctx context.Context, node, clone string) (protocol.Work, error) {
	work := protocol.Work{Project: r.Repo.ProjectCode()}
	runs, err := r.view().runs(ctx, `INDEXED BY run_open WHERE open AND node = ? ORDER BY seq`, node)
	if err != nil {
		return work, err
	}
	placement, err := r.place(ctx, runs)
	if err != nil {
		return work, err
	}
	work.Programs, err = r.view().programs(ctx)
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %s\n", work.Programs, placement.restored.ID)
	var anothers []protocol.Offer
	for _, run := range runs {
		s := run.State
		if s.Clone != "" && s.Clone != clone || s.Clone == "" && s.Phase == protocol.Running {
			continue
		}
		if _, owed := run.owed(); owed {
			s.Phase = protocol.Paused // Not to be started, and not yet to be cleared away.
		}
		offer := protocol.Offer{
			Run: run.Hash, Attempt: s.Attempt, Phase: s.Phase, Delay: max(0, min(s.BackOff(), time.Until(s.Since.Add(s.BackOff())))),
			Manual: run.ByHand(), Depth: run.Depth, Session: run.Session, Unconfined: run.Unconfined,
		}
		placement.advise(&offer, node, clone)
		fmt.Fprintln(digest, run.Hash, s.Attempt, s.Phase, offer.Anothers, offer.Held, offer.Delay > 0, len(offer.Programs))
		if offer.Anothers {
			anothers = append(anothers, offer)
		} else {
			work.Runs = append(work.Runs, offer)
		}
	}
	work.Runs, work.Digest = append(work.Runs, anothers...), hex.EncodeToString(digest.Sum(nil))
	return work, err
}
