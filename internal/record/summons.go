package record

import (
	"slices"
	"sync"

	"ocx/internal/protocol"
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
