package record

import (
	"context"
	"fmt"

	"ocx/internal/protocol"
)

// maxBuildAttempts leaves a build to a person once it has been lost this often, since it may be what brings its watcher down.
const maxBuildAttempts = 3

// resumesByItself reports whether the run is a lost build that the server is to resume. A build is safe to
// repeat. Left paused, it would keep its check-in without a verdict, and hold one of the few places that
// its CI session has for children. One whose machine has gone is resumed by [Record.Unbind].
func (run Run) resumesByItself() bool {
	s := run.State
	return run.Verdict && s.Phase == protocol.Paused && s.Lost && s.Asked == nil && s.Clone != "" && s.Attempt < maxBuildAttempts
}

func (r *Record) resumeBuild(ctx context.Context, run Run) error {
	server, err := r.Server(ctx, false)
	if err != nil {
		return err
	}
	key := fmt.Sprintf("%s/%d/resume", run.Hash, run.State.Attempt)
	text := protocol.Message{Re: run.Hash, Resume: &struct{}{}}.Text("Build " + run.Hash + " was lost, so it starts again.")
	_, err = r.once(ctx, key, "", server, r.NewReply(server, run.Place, run.Hash, text))
	return err
}
