package record

import (
	"context"
	"log/slog"
	"time"
)

// tuneEvery is how often Follow looks whether the repository has outgrown its statistics.
const tuneEvery = time.Minute

// Follow keeps the record caught up and settled until ctx ends, whoever writes to the repository.
func (r *Record) Follow(ctx context.Context, log *slog.Logger) {
	written, err := closedAfterWriting(ctx, r.Repo.Path)
	if err != nil {
		log.Warn("other clients' writes will be noticed up to a second late", "why", err)
	}
	// The tick catches a writer that keeps the file open, and retries what failed.
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for settle, failure, tuned := true, "", time.Now(); ; {
		r.Reserve.Tend()
		due := r.waits.on(anyDue)
		err := r.CatchUp(ctx)
		if settle && err == nil {
			err = r.Settle(context.WithoutCancel(ctx)) // A CGI's following ends with its call, and nobody may come after it.
		}
		if time.Since(tuned) > tuneEvery && err == nil {
			tuned, err = time.Now(), r.Repo.Tune(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		if err != nil && err.Error() != failure {
			failure = err.Error()
			log.Error("cannot keep up with the repository", "why", err)
		}
		select {
		case <-written:
			settle = false
		case <-due:
			settle = true
		case <-tick.C:
			settle = true
		case <-ctx.Done():
			return
		}
	}
}
