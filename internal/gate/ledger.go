package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"ocx/internal/protocol"
)

// maxModels bounds the ledger. Further models are counted together, without a name.
const maxModels = 64

// A Budget limits the tokens that a run spends. Zero means no limit.
type Budget struct {
	Tokens       int64
	TokensPerDay int64          // from midnight UTC
	Spent        protocol.Spent // before this gate
}

// Usage returns what model calls through this gate have cost, in order of model.
func (g *Gate) Usage() []protocol.Usage { return g.ledger.usage() }

// Exhausted is closed once the budget's Tokens are spent. No call to a service passes after that.
func (g *Gate) Exhausted() <-chan struct{} { return g.ledger.exhausted }

// HeldUntil returns when the day turns, if its tokens are spent, and else the zero time.
func (g *Gate) HeldUntil() time.Time { return g.ledger.heldUntil() }

// A ledger adds up usage and holds it against a budget.
type ledger struct {
	budget    Budget
	now       func() time.Time
	exhausted chan struct{}

	mu       sync.Mutex // guards the rest
	models   map[string]protocol.Usage
	spent    protocol.Spent
	midnight time.Time // the end of the day that spent.Today is about
}

func newLedger(budget Budget, now func() time.Time) *ledger {
	l := &ledger{budget: budget, now: now, exhausted: make(chan struct{}), models: map[string]protocol.Usage{}}
	l.turnDay()
	l.spent = budget.Spent
	if l.isExhausted() {
		close(l.exhausted)
	}
	return l
}

func (l *ledger) turnDay() {
	const day = 24 * time.Hour
	if now := l.now(); !now.Before(l.midnight) {
		l.midnight, l.spent.Today = now.UTC().Truncate(day).Add(day), 0
	}
}

func (l *ledger) isExhausted() bool { return l.budget.Tokens > 0 && l.spent.Total >= l.budget.Tokens }

func (l *ledger) add(usage protocol.Usage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, known := l.models[usage.Model]; !known && len(l.models) >= maxModels {
		usage.Model = ""
	}
	l.models[usage.Model] = usage.Add(l.models[usage.Model])

	l.turnDay()
	was := l.isExhausted()
	l.spent.Total += usage.Tokens()
	l.spent.Today += usage.Tokens()
	if !was && l.isExhausted() {
		close(l.exhausted)
	}
}

func (l *ledger) usage() []protocol.Usage {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.SortedFunc(maps.Values(l.models), func(a, b protocol.Usage) int { return strings.Compare(a.Model, b.Model) })
}

func (l *ledger) heldUntil() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.turnDay()
	if l.budget.TokensPerDay > 0 && l.spent.Today >= l.budget.TokensPerDay {
		return l.midnight
	}
	return time.Time{}
}

// admit returns why no call may be made now, if so.
func (l *ledger) admit() error {
	select {
	case <-l.exhausted:
		return fmt.Errorf("this run has spent its limit of %d tokens", l.budget.Tokens)
	default:
	}
	if until := l.heldUntil(); !until.IsZero() {
		return fmt.Errorf("this run has spent its %d tokens for today, and can go on at %s", l.budget.TokensPerDay, until.Format(time.RFC3339))
	}
	return nil
}
