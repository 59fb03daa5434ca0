package record

import (
	"context"
	"encoding/json"
	"time"

	"ocx/internal/pool"
	"ocx/internal/protocol"
	"ocx/internal/store"
	"ocx/internal/tool"
	"ocx/internal/vault"
)

// maxMachine bounds what a machine may say of itself.
const maxMachine = 1 << 20

// see keeps a daemon's sign of life, and has the other machines plan again if it is news.
func (r *Record) see(ctx context.Context, node string, req protocol.WorkRequest) error {
	if req.Machine == nil {
		return nil
	}
	if said, err := json.Marshal(req); err != nil || len(said) > maxMachine || req.Clone == "" {
		return tool.Errorf(tool.Invalid, "a machine must give its clone code, and say at most %s of itself", protocol.Size(maxMachine))
	}
	m := vault.Machine{Machine: *req.Machine, Login: node, Clone: req.Clone, Unstarted: req.Unstarted, Seen: time.Now()}
	m.Name, m.Release = Title(m.Name), Title(m.Release)
	wrote, err := r.Vault.See(ctx, m)
	if !wrote || err != nil {
		return err
	}
	r.waits.wake(map[string]bool{anyRun: true}, false)
	return r.rememberLetters(ctx)
}

// ForgetMachine takes a machine out of its pool, until it is heard from again.
func (r *Record) ForgetMachine(ctx context.Context, login, clone string) error {
	defer r.waits.wake(map[string]bool{anyRun: true}, false)
	return r.Vault.ForgetMachine(ctx, login, clone)
}

// Placement is the machines, and where the runs that wait for them should go, at one moment.
type Placement struct {
	Machines []pool.Machine

	now      time.Time
	restored vault.Restored
	heard    map[[2]string]time.Time // by login and clone
	pools    map[string]pool.Pool    // by login
	waiting  map[string]pool.Run     // by hash
	plans    map[string]pool.Plan    // by login
}

// Placement looks at all machines and open runs.
func (r *Record) Placement(ctx context.Context) (Placement, error) {
	runs, err := r.OpenRuns(ctx)
	if err != nil {
		return Placement{}, err
	}
	return r.place(ctx, runs)
}

// place holds for the logins all of whose open runs it is given.
func (r *Record) place(ctx context.Context, runs []Run) (Placement, error) {
	p := Placement{
		Machines: []pool.Machine{}, now: time.Now(), heard: map[[2]string]time.Time{},
		pools: map[string]pool.Pool{}, waiting: map[string]pool.Run{}, plans: map[string]pool.Plan{},
	}
	machines, err := r.Vault.Machines(ctx)
	if err != nil {
		return p, err
	}
	if p.restored, err = r.Vault.Restored(ctx); err != nil {
		return p, err
	}
	busy, queues := map[[2]string]int{}, map[string][]pool.Run{}
	for _, run := range runs {
		if holds, err := r.holdsSlot(ctx, run); err != nil {
			return p, err
		} else if holds {
			busy[[2]string{run.Node, run.State.Clone}]++
		}
		if _, owed := run.owed(); owed || !run.State.Claimable() {
			continue
		}
		if p.waiting[run.Hash], err = r.queued(ctx, run, p.restored); err != nil {
			return p, err
		}
		if !run.ByHand() {
			queues[run.Node] = append(queues[run.Node], p.waiting[run.Hash])
		}
	}
	for _, m := range machines {
		key := [2]string{m.Login, m.Clone}
		if p.heard[key] = m.Heard; m.Seen.IsZero() {
			continue
		}
		member := pool.Machine{
			Machine: m.Machine, Login: m.Login, Clone: m.Clone, Unstarted: m.Unstarted,
			Seen: m.Seen, Quiet: p.tooOld(m.Seen), Busy: busy[key],
		}
		p.Machines, p.pools[m.Login] = append(p.Machines, member), append(p.pools[m.Login], member)
	}
	for login, queue := range queues {
		p.plans[login] = p.pools[login].Plan(queue, p.now)
	}
	return p, nil
}

// holdsSlot is read off the record, so that a machine need not report each run that it starts.
func (r *Record) holdsSlot(ctx context.Context, run Run) (bool, error) {
	if run.State.Phase != protocol.Running || !run.Needs.Turns {
		return run.State.Phase == protocol.Running && !run.Session, nil
	}
	progress, err := r.Vault.Progress(ctx, run.Hash)
	return progress.Run == "" || progress.Activity == protocol.Working || progress.Activity == protocol.Queued, err
}

func (r *Record) queued(ctx context.Context, run Run, restored vault.Restored) (q pool.Run, err error) {
	s := run.State
	q = pool.Run{Hash: run.Hash, Ready: s.Since.Add(s.BackOff()), Clone: s.Clone, Programs: run.Needs.Programs}
	// A run that the restore lost can come back from somebody's clone, with the date that it had.
	q.InDoubt = restored.ID != "" && (run.Seq <= restored.Seq || run.Needs.Written.Before(restored.Time)) &&
		(s.Attempt == 0 || s.Since.Before(restored.Time))
	if run.Needs.Cache != "" {
		q.Cached, err = store.Column[string](ctx, r.index, `SELECT clone FROM cache WHERE cache = ?`, run.Needs.Cache)
	}
	return q, err
}

// Why says what a waiting run waits for.
func (p Placement) Why(run Run) string {
	q, members := p.waiting[run.Hash], p.pools[run.Node]
	if len(members) > 0 && len(members.Unsure(q)) == 0 && p.rollCall(q) > 0 {
		return "for any machine that started it before the server was restored to say so"
	}
	return members.Why(run.Node, q, p.plans[run.Node][run.Hash])
}

// Silent reports whether a run's machine has gone quiet while it runs, and since when.
func (p Placement) Silent(run Run) (since time.Time, silent bool) {
	if since = p.heard[[2]string{run.Node, run.State.Clone}]; since.IsZero() {
		since = run.State.Since
	}
	return since, run.State.Phase == protocol.Running && p.tooOld(since)
}

// tooOld reports whether a sign of life no longer counts. One from before a restore never does.
func (p Placement) tooOld(sign time.Time) bool {
	return p.now.Sub(sign) > protocol.Silence || sign.Before(p.restored.Time)
}

// rollCall returns how much longer a run in doubt waits for machines that joined after the backup.
func (p Placement) rollCall(q pool.Run) time.Duration {
	switch {
	case !q.InDoubt || q.Clone != "":
		return 0
	case p.restored.Met.IsZero():
		return protocol.Silence
	}
	return p.restored.Met.Add(protocol.Silence).Sub(p.now)
}

// advise tells one machine when it may take a run, if the run waits.
func (p Placement) advise(offer *protocol.Offer, node, clone string) {
	q, waits := p.waiting[offer.Run]
	if !waits {
		return
	}
	members := p.pools[node]
	if members.Chooses(q) {
		offer.Programs = q.Programs
	}
	if choice := p.plans[node][offer.Run]; choice.Clone != "" && choice.Clone != clone {
		offer.Anothers, offer.Delay = true, max(offer.Delay, choice.Until.Sub(p.now))
	}
	offer.InDoubt, offer.Held = q.InDoubt, len(members.Unsure(q)) > 0 || members.Spares(clone, q)
	offer.Delay = max(offer.Delay, p.rollCall(q))
}
