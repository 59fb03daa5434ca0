package record

import (
	"context"
	"slices"
	"sync"

	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// summonses are those that no watcher has been given yet. They live only as long as their viewers'
// connections, so they are not stored.
type summonses struct {
	mu    sync.Mutex
	byRun map[string][]protocol.Summons // guarded by mu
}

func (s *summonses) change(run string, change func([]protocol.Summons) []protocol.Summons) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byRun == nil {
		s.byRun = map[string][]protocol.Summons{}
	}
	if s.byRun[run] = change(s.byRun[run]); len(s.byRun[run]) == 0 {
		delete(s.byRun, run)
	}
}

func (s *summonses) take(run string) (taken []protocol.Summons) {
	s.change(run, func(all []protocol.Summons) []protocol.Summons {
		taken = all
		return nil
	})
	return taken
}

// Summon puts a summons in a run's next orders, once, unless it is withdrawn first.
func (r *Record) Summon(run string, s protocol.Summons) (withdraw func()) {
	r.summonses.change(run, func(all []protocol.Summons) []protocol.Summons { return append(all, s) })
	r.waits.wake(map[string]bool{run: true}, false)
	return func() {
		r.summonses.change(run, func(all []protocol.Summons) []protocol.Summons {
			return slices.DeleteFunc(all, func(other protocol.Summons) bool { return other.ID == s.ID })
		})
	}
}

// Holds returns an error unless a node is running that attempt, on that machine.
func (r *Record) Holds(ctx context.Context, node string, a protocol.Attempt) error {
	run, err := r.heldBy(ctx, node, a)
	if err == nil && !run.runningAs(a) {
		err = tool.Errorf(tool.Conflict, "run %s is not running", protocol.Short(run.Hash))
	}
	return err
}

// RunNear returns the run that a post's thread is about. An open run goes before one that is over;
// after that, the post's own goes before the newest.
func (r *Record) RunNear(ctx context.Context, p Post) (Run, error) {
	runs, err := r.view().runs(ctx, `WHERE place = ? ORDER BY open DESC, hash = ? DESC, seq DESC LIMIT 1`, p.Place.ID, p.Hash)
	if err != nil {
		return Run{}, err
	}
	if len(runs) == 0 {
		return Run{}, tool.Errorf(tool.NotFound, "no run has been sent where %s is", protocol.Short(p.Hash))
	}
	return runs[0], nil
}
