package record

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/tool"
	"ocx/internal/vault"
)

// The caps on a day's spending, unless an admin has set others.
const (
	defaultProjectCap protocol.Dollars = 200
	defaultRunCap     protocol.Dollars = 50
)

// A scope is what a cap is over. Besides these, there is one for each run: see [Run.Scope].
const (
	ProjectScope = "project"
	EachRunScope = "runs" // holds the cap of each run that has none of its own, and no spending

	seatScope = "seat/"
)

// anyCap is the topic that wakes when a cap changes.
const anyCap = "caps"

// Scope names the cap over a run and the runs under it. The runs of a standing seat share one:
// otherwise a session could have its money again by clearing itself.
func (run Run) Scope() string {
	if run.Seat.Name != "" && run.Restart {
		return seatScope + run.Seat.Name
	}
	return run.Hash
}

// ScopeName returns what people call a scope.
func ScopeName(scope string) string {
	if scope == ProjectScope {
		return "the project"
	}
	if seat, isSeat := strings.CutPrefix(scope, seatScope); isSeat {
		return seat
	}
	return "run " + protocol.Short(scope)
}

// A Budget is a cap, and what has been spent under it today.
type Budget struct {
	protocol.Cap
	Spent  protocol.Dollars
	Raised bool // for today only
	Run    Run  // the one that it is over, unless it is the project's
}

// Reached reports whether the cap holds model calls back.
func (b Budget) Reached() bool { return b.Spent >= b.Dollars }

// Books are today's spending and caps, as they stood at one moment.
type Books struct {
	record   *Record
	now      time.Time
	spent    map[string]protocol.Dollars // by scope
	spenders map[string]Run              // by scope, the newest run
	standing map[string]protocol.Dollars // by scope
	raised   map[string]protocol.Dollars // by scope
}

// Books adds up what has been spent today, by UTC.
func (r *Record) Books(ctx context.Context) (Books, error) {
	b := Books{record: r, now: time.Now(), spent: map[string]protocol.Dollars{}, spenders: map[string]Run{}}
	var err error
	b.standing, b.raised, err = r.Vault.Caps(ctx, vault.Day(b.now))
	if err != nil {
		return b, err
	}
	spendings, err := r.Vault.Spendings(ctx, "", vault.Day(b.now))
	if err != nil {
		return b, err
	}
	for _, s := range spendings {
		if s.Cost == 0 {
			continue
		}
		if err := b.add(ctx, s); err != nil {
			return b, err
		}
	}
	return b, nil
}

func (b Books) add(ctx context.Context, s vault.Spending) error {
	run, found, err := b.record.view().run(ctx, s.Run)
	// An isolated run has none of the project's keys, and its own service could hold all work by making up a bill.
	if run.Trust != authority.Isolated {
		b.spent[ProjectScope] = b.spent[ProjectScope].Plus(s.Cost)
	}
	if !found {
		return err // What a shunned run spent is still the project's.
	}
	line, err := b.record.view().lineage(ctx, run)
	for _, above := range line {
		scope := above.Scope()
		b.spent[scope] = b.spent[scope].Plus(s.Cost)
		if above.Seq > b.spenders[scope].Seq {
			b.spenders[scope] = above
		}
	}
	return err
}

// Project returns the project's budget.
func (b Books) Project() Budget { return b.budget(ProjectScope, defaultProjectCap) }

// EachRun returns the cap of a run that has none of its own.
func (b Books) EachRun() protocol.Dollars { return b.budget(EachRunScope, defaultRunCap).Dollars }

// budget returns a scope's. Otherwise is its cap if no admin has set one.
func (b Books) budget(scope string, otherwise protocol.Dollars) Budget {
	budget := Budget{Cap: protocol.Cap{Scope: scope, Day: vault.Day(b.now), Dollars: otherwise}, Spent: b.spent[scope]}
	if dollars, isSet := b.standing[scope]; isSet {
		budget.Dollars = dollars
	}
	if dollars := b.raised[scope]; dollars > budget.Dollars {
		budget.Dollars = dollars
		budget.Raised = true
	}
	return budget
}

// of returns a run's own budget. A run that another has sent has one only if it was given a cap.
func (b Books) of(run Run) (Budget, bool) {
	dollars := cmp.Or(run.CostPerDay, b.EachRun())
	if run.Trust == authority.Isolated {
		dollars = min(dollars, b.EachRun()) // Its sender wrote its limits, and the money is not theirs.
	}
	budget := b.budget(run.Scope(), dollars)
	budget.Run = run
	_, isSet := b.standing[run.Scope()]
	return budget, isSet || run.CostPerDay > 0 || run.Depth == 0
}

// Over returns the budgets that a run spends from, nearest first and the project's last.
func (b Books) Over(ctx context.Context, run Run) ([]Budget, error) {
	line, err := b.record.view().lineage(ctx, run)
	var budgets []Budget
	for _, above := range line {
		if budget, has := b.of(above); has {
			budgets = append(budgets, budget)
		}
	}
	return append(budgets, b.Project()), err
}

// Runs returns the budgets of runs under which something has been spent, the largest spending first.
func (b Books) Runs() (budgets []Budget) {
	for _, scope := range slices.Sorted(maps.Keys(b.spenders)) {
		if budget, has := b.of(b.spenders[scope]); has {
			budgets = append(budgets, budget)
		}
	}
	slices.SortStableFunc(budgets, func(x, y Budget) int { return cmp.Compare(y.Spent, x.Spent) })
	return budgets
}

// SetCap sets a cap, and lets the runs go on that it no longer holds.
func (r *Record) SetCap(ctx context.Context, c protocol.Cap) error {
	defer r.waits.wake(map[string]bool{anyCap: true, anyDue: true}, false)
	return r.Vault.SetCap(ctx, c)
}

// Allowance books what an attempt has spent, and says whether it may make another model call.
func (r *Record) Allowance(ctx context.Context, node string, req protocol.AllowanceRequest) (protocol.Allowance, error) {
	var allowance protocol.Allowance
	run, err := r.running(ctx, node, req.Attempt)
	if err != nil {
		return allowance, err
	}
	if err := r.spend(ctx, run, req.Attempt, req.Usage); err != nil {
		return allowance, err
	}
	var patience time.Duration
	if req.Wait {
		patience = protocol.LongPoll
	}
	err = r.waits.until(ctx, anyCap, patience, func() (bool, error) {
		var err error
		allowance, err = r.allowance(ctx, run)
		return allowance.Held.Why == "", err
	})
	if err != nil {
		return allowance, err
	}
	allowance.Prices, err = r.Vault.Prices(ctx)
	return allowance, err
}

func (r *Record) allowance(ctx context.Context, run Run) (protocol.Allowance, error) {
	budgets, err := r.budgetsOver(ctx, run)
	if err != nil {
		return protocol.Allowance{}, err
	}
	left := protocol.Dollars(protocol.MaxDollars)
	for _, b := range budgets {
		if b.Reached() {
			held := protocol.Trouble{Why: b.words(), Fix: b.command(), Until: protocol.NextMidnight(time.Now())}
			return protocol.Allowance{Held: held}, r.offerRaise(ctx, run, b)
		}
		left = min(left, b.Dollars-b.Spent)
	}
	return protocol.Allowance{Left: left}, nil
}

func (r *Record) budgetsOver(ctx context.Context, run Run) ([]Budget, error) {
	books, err := r.Books(ctx)
	if err != nil {
		return nil, err
	}
	return books.Over(ctx, run)
}

func (b Budget) words() string {
	return ScopeName(b.Scope) + " has spent " + b.Spent.String() + " today, and its cap is " + b.Dollars.String()
}

// command returns the command line that changes the cap.
func (b Budget) command() string {
	if b.Scope == ProjectScope {
		return "ocx budget --project DOLLARS"
	}
	return "ocx budget " + tool.Quote(protocol.Short(b.Run.Hash)) + " --cap DOLLARS"
}
