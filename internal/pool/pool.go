// Package pool shares out the runs of one login among the machines that sign in as it. It is pure.
//
// A [Plan] is advice, and the claim alone makes a run start once. Each waiting run has a first choice
// of machine, and the others hold back until its head start is over. So a run costs one watcher, and a
// machine that has just died costs its runs that head start. There is no lease to renew or to lose.
//
// Plans are not stored. Every process of the server makes the same one from the same facts.
package pool

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"time"

	"ocx/internal/protocol"
)

// headStart is ample time to start a watcher and claim.
const headStart = 3 * time.Second

// A Machine is a member of a pool, as the server last heard of it.
type Machine struct {
	protocol.Machine
	Login string    `json:"login"`
	Clone string    `json:"clone" doc:"the code that tells it from other machines of its login"`
	Seen  time.Time `json:"seen" doc:"its daemon's last sign of life"`
	Quiet bool      `json:"quiet,omitempty" doc:"that was over 90 seconds ago, or before the server was restored"`
	Busy  int       `json:"busy" doc:"how many of its slots are in use"`

	Unstarted []string `json:"-"` // the runs in doubt that it says it never started
}

// Label names the machine for people. Two machines may have one host name.
func (m Machine) Label() string { return m.Name + " (" + protocol.Short(m.Clone) + ")" }

// Standing says in a word or two whether the machine takes runs.
func (m Machine) Standing() string {
	switch {
	case m.Quiet:
		return "quiet"
	case m.Draining:
		return "draining"
	case !m.Takes():
		return "low on disk"
	case m.NoSandbox:
		return "without a sandbox"
	}
	return "ready"
}

// A Run is one that waits for a machine.
type Run struct {
	Hash     string
	Ready    time.Time // from when it may start
	Clone    string    // the machine that it is bound to, if any
	Programs []string
	Cached   []string // the machines that have its caches
	InDoubt  bool     // it waited before the server was restored, so a machine may have started it since
}

// A Pool is the machines of one login.
type Pool []Machine

// A Choice says who should take a run.
type Choice struct {
	Clone  string    // the first choice; "" if no machine has a free slot for it
	Until  time.Time // when the others may take it too
	Cached bool      // it was chosen for its caches
}

// A Plan holds the choice for each run, by its hash.
type Plan map[string]Choice

// Plan gives each run, oldest first, to the fit machine with the most free slots.
func (p Pool) Plan(runs []Run, now time.Time) Plan {
	plan, free := Plan{}, map[string]int{}
	for _, m := range p {
		free[m.Clone] = m.Slots - m.Busy
	}
	for _, run := range runs {
		fit, choice := p.fit(run), Choice{Until: run.Ready.Add(headStart)}
		// A cache is worth a wait for a slot, but only for as long as it takes to find that a machine has gone.
		warm := fit.where(func(m Machine) bool { return slices.Contains(run.Cached, m.Clone) })
		if until := run.Ready.Add(protocol.Silence); len(warm) > 0 && now.Before(until) {
			fit, choice = warm, Choice{Until: until, Cached: true}
		}
		if len(fit) == 0 {
			continue
		}
		best := slices.MaxFunc(fit, func(a, b Machine) int {
			return cmp.Or(cmp.Compare(free[a.Clone], free[b.Clone]), slices.Compare(lot(run, a), lot(run, b)))
		})
		if choice.Clone = best.Clone; free[best.Clone] > 0 || choice.Cached {
			plan[run.Hash] = choice
			free[best.Clone]--
		}
	}
	return plan
}

// lot breaks a tie, differently for each run.
func lot(run Run, m Machine) []byte {
	sum := sha256.Sum256([]byte(run.Hash + m.Clone))
	return sum[:]
}

// Chooses reports whether the pool has a choice of machine for a run. If not, a missing program is no
// reason to wait: the run fails at once, and names it.
func (p Pool) Chooses(run Run) bool { return len(p) > 1 && run.Clone == "" }

// Unsure returns the machines that have yet to say that they never started a run in doubt.
func (p Pool) Unsure(run Run) Pool {
	return p.allowed(run).where(func(m Machine) bool { return run.InDoubt && !slices.Contains(m.Unstarted, run.Hash) })
}

func (p Pool) allowed(run Run) Pool {
	return p.where(func(m Machine) bool { return run.Clone == "" || run.Clone == m.Clone })
}

func (p Pool) fit(run Run) Pool {
	return p.allowed(run).where(func(m Machine) bool {
		return !m.Quiet && m.Takes() && len(p.lacks(m, run)) == 0 && !p.Spares(m.Clone, run)
	})
}

// Spares reports whether a machine must leave a run to others, because it could only refuse it. With
// no sound machine in sight it does refuse, which is how the sender learns the remedy.
func (p Pool) Spares(clone string, run Run) bool {
	return p.Chooses(run) && slices.ContainsFunc(p, func(m Machine) bool { return m.Clone == clone && m.NoSandbox }) &&
		slices.ContainsFunc(p, func(m Machine) bool { return !m.Quiet && !m.NoSandbox })
}

func (p Pool) lacks(m Machine, run Run) []string {
	return slices.DeleteFunc(slices.Clone(run.Programs), func(name string) bool { return !p.Chooses(run) || !slices.Contains(m.Lacks, name) })
}

func (p Pool) where(holds func(Machine) bool) Pool {
	return slices.DeleteFunc(slices.Clone(p), func(m Machine) bool { return !holds(m) })
}
