package record

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/protocol"
	"ocx/internal/store"
	"ocx/internal/tool"
)

// anyRun is the topic that wakes when any run changes. A run's own topic is its hash.
const anyRun = "runs"

// Run is a run and where it stands. Its layers stay in the repository: see [Record.Spec].
type Run struct {
	authority.Run
	Review
	Seating
	Seq          int64            `json:"seq"`
	Place        Place            `json:"place"`
	Sent         time.Time        `json:"sent"`
	Title        string           `json:"title"` // the start of its objective
	Pattern      string           `json:"pattern,omitempty"`
	Manual       bool             `json:"manual,omitempty"`
	Restart      bool             `json:"restart,omitempty"`
	Unconfined   bool             `json:"unconfined,omitempty"`
	Networked    bool             `json:"networked,omitempty"` // it has the host's network, so a model is in its reach unmetered
	Secrets      []string         `json:"secrets,omitempty"`   // the names of those it uses
	Head         string           `json:"head"`                // the person at the head of its line of senders
	Depth        int              `json:"depth,omitempty"`     // how many runs stand above it
	Levels       authority.Levels `json:"levels,omitempty"`
	Tokens       int64            `json:"tokens,omitempty"` // its limits, which bind the runs under it too
	TokensPerDay int64            `json:"tokens_per_day,omitempty"`
	CostPerDay   protocol.Dollars `json:"cost_per_day,omitempty"`
	Trust        authority.Trust  `json:"trust,omitempty"`
	Refusal      string           `json:"refusal,omitempty"` // why it may never start
	NoNode       bool             `json:"no_node,omitempty"` // it is addressed to a login that is no node
	Needs        Needs            `json:"needs,omitzero"`
	State        protocol.State   `json:"state"`
}

// owed returns the `ended` that the server has to write for a run that no watcher holds, if any.
func (run Run) owed() (protocol.Ended, bool) {
	switch s := run.State; {
	case s.Phase == protocol.Over, s.Phase == protocol.Running:
	case run.Refusal != "":
		return protocol.Ended{Outcome: protocol.Refused, Why: run.Refusal}, true
	case run.NoNode && s.Attempt == 0:
		why := fmt.Sprintf("it is addressed to %q, which is no node: a node is a login that holds the letter N", run.Node)
		return protocol.Ended{Outcome: protocol.Refused, Why: why}, true
	case s.Asked != nil:
		return s.Asked.Ended(), true
	}
	return protocol.Ended{}, false
}

// ByHand reports whether the run still needs a person to start it. A pause before its first start does not end that.
func (run Run) ByHand() bool { return run.Manual && run.State.User == "" }

// Title returns the start of a text, on one line.
func Title(text string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	title := []rune(strings.Join(strings.Fields(protocol.Printable(first[:min(len(first), 1000)])), " "))
	if len(title) > 72 {
		return string(title[:71]) + "…"
	}
	return string(title)
}

// enterRun makes a run of a post that is size bytes long, and reports whether it may start.
func (x *indexer) enterRun(ctx context.Context, p Post, m protocol.Message, size int) (bool, error) {
	var spec protocol.Run
	fault := fmt.Errorf("it is larger than the limit of %s", protocol.Size(protocol.MaxPost))
	if size <= protocol.MaxPost {
		spec, fault = protocol.ParseRun(m.Run)
	}
	var trust authority.Trust
	if fault == nil {
		in, err := x.sending(ctx, p.Sender, m.To, spec)
		if err != nil {
			return false, err
		}
		trust, fault = authority.MaySend(p.Sender, spec, in)
	}
	clone, err := x.machineOf(ctx, m)
	if err != nil {
		return false, err
	}
	process := spec.Process
	run := Run{
		Run: authority.Run{Hash: p.Hash, Node: m.To, Sender: p.Sender, Session: process.Session, Hears: process.Hears, Ends: process.Ends},
		Seq: p.Seq, Place: p.Place, Sent: p.Time, Title: Title(spec.Objective),
		Manual: spec.Manual, Restart: process.Restart, Unconfined: spec.Sandbox == nil,
		Networked: spec.Sandbox == nil || spec.Sandbox.Network.Host, Secrets: spec.Secrets(), Head: p.Sender.Login,
		State: protocol.State{Phase: protocol.Waiting, Since: p.Time, Clone: clone, User: process.User},
	}
	parent, found, err := x.run(ctx, p.Sender.Run)
	if err != nil {
		return false, err
	}
	run.Trust, run.Levels, run.Tokens, run.TokensPerDay = trust, parent.Levels.With(spec), spec.Limits.Tokens, spec.Limits.TokensPerDay
	run.CostPerDay = spec.Limits.CostPerDay
	if found {
		run.Head, run.Depth = parent.Head, parent.Depth+1
		if asked := parent.State.Asked; asked != nil && !asked.Pause {
			run.State.Asked = asked // It was sent as its parent was being stopped.
		}
	}
	run.Review = reviewOf(p.Sender, spec)
	if spec.Pattern != nil {
		run.Pattern = spec.Pattern.Name
	}
	if fault != nil {
		run.Refusal, run.Session = fault.Error(), false
	}
	if p.Sender.Party == authority.History {
		run.State.Phase, run.Refusal = protocol.Over, "it was sent before OCX first served this repository"
	}
	if run.Refusal == "" {
		if run.Needs, err = x.enterNeeds(ctx, run, spec); err != nil {
			return false, err
		}
	}
	node, err := x.repo.User(ctx, m.To)
	if err != nil && !errors.Is(err, fossil.ErrNotFound) {
		return false, err
	}
	run.NoNode = !node.Letters.Any("N")
	if trust == authority.Fleet && spec.Seat != nil && fault == nil {
		if err := x.seat(ctx, &run, *spec.Seat); err != nil {
			return false, err
		}
	}
	return run.Refusal == "", x.saveRun(ctx, run)
}

// advance applies a message about a run to the state table, and reports whether it counted.
func (x *indexer) advance(ctx context.Context, p Post, m protocol.Message) (bool, error) {
	run, found, err := x.run(ctx, p.Re)
	if !found {
		return false, err
	}
	before, reports, mayStop := run.State, authority.Reports(p.Sender, run.Run), authority.MayStop(p.Sender, run.Run) == nil
	switch {
	case p.Kind == protocol.KindStarted && reports && run.Refusal == "":
		run.State = before.OnStarted(p.Hash, *m.Started, p.Time)
		run.Review = run.on(m.Started.Values.Checkin)
		if err := x.noteCache(ctx, run); err != nil {
			return false, err
		}
	case p.Kind == protocol.KindEnded && reports:
		run.State = before.OnEnded(p.Hash, *m.Ended, run.Restart, p.Time)
	case p.Kind == protocol.KindStop && mayStop:
		if run.State = before.OnStop(p.Sender.Login, *m.Stop); !m.Stop.Pause {
			if err := x.stopChildren(ctx, run.Hash, p.Sender.Login); err != nil {
				return false, err
			}
		}
	case p.Kind == protocol.KindResume && mayStop,
		p.Kind == protocol.KindResume && p.Sender.Party == authority.Server && run.resumesByItself():
		run.State = before.OnResume(p.Time)
	}
	if run.State == before {
		return false, nil
	}
	if err := x.saveRun(ctx, run); err != nil || run.State.Phase != protocol.Over {
		return true, err
	}
	// A standing seat's deliveries wait for its next holder.
	return true, errors.Join(x.deliverEnd(ctx, run, p),
		store.Exec(ctx, x.db, `DELETE FROM delivery WHERE run = ? AND ?`, run.Hash, run.Seat.Name == "" || !run.Restart),
		store.Exec(ctx, x.db, `DELETE FROM declined WHERE run = ?`, run.Hash))
}

func (x *indexer) saveRun(ctx context.Context, run Run) error {
	_, endOwed := run.owed()
	due := endOwed || run.resumesByItself()
	x.touched[anyRun], x.touched[run.Hash] = true, true
	x.touched[anyDue] = x.touched[anyDue] || due
	return store.Exec(ctx, x.db, `REPLACE INTO run VALUES (?, ?, ?, ?, ?, ?, ?)`,
		run.Seq, run.Hash, run.Place.ID, run.Node, run.State.Phase != protocol.Over, due, store.JSON{V: run})
}

func (v view) run(ctx context.Context, hash string) (Run, bool, error) {
	return store.Object[Run](ctx, v.db, `SELECT run FROM run WHERE hash = ?`, hash)
}

func (v view) runs(ctx context.Context, where string, args ...any) ([]Run, error) {
	return store.Objects[Run](ctx, v.db, `SELECT run FROM run `+where, args...)
}

// OpenRuns returns every run that is not over, oldest first.
func (r *Record) OpenRuns(ctx context.Context) ([]Run, error) {
	return r.view().runs(ctx, `INDEXED BY run_open WHERE open ORDER BY seq`)
}

// Totals returns how many runs have ever been sent, and how many artifacts have been judged.
func (r *Record) Totals(ctx context.Context) (runs, artifacts int64, err error) {
	err = r.index.QueryRowContext(ctx, `SELECT (SELECT count(*) FROM run), seq FROM position`).Scan(&runs, &artifacts)
	return runs, artifacts, err
}

// RecentRuns returns the newest runs, over or not, oldest first.
func (r *Record) RecentRuns(ctx context.Context, limit int) ([]Run, error) {
	runs, err := r.view().runs(ctx, `ORDER BY seq DESC LIMIT ?`, limit)
	slices.Reverse(runs)
	return runs, err
}

// RunsAt returns the open runs of a thread or ticket, oldest first.
func (r *Record) RunsAt(ctx context.Context, place Place) ([]Run, error) {
	return r.view().runsAt(ctx, place)
}

func (v view) runsAt(ctx context.Context, place Place) ([]Run, error) {
	return v.runs(ctx, `WHERE place = ? AND open = 1 ORDER BY seq`, place.ID)
}

// Message returns the words and the message of a post or ticket change.
func (r *Record) Message(ctx context.Context, hash string) (string, protocol.Message, error) {
	text, err := r.Text(ctx, hash)
	words, m, _ := protocol.Read(text)
	return words, m, err
}

// Spec returns a run's objective and layers.
func (r *Record) Spec(ctx context.Context, run Run) (protocol.Run, error) {
	_, m, err := r.Message(ctx, run.Hash)
	if err != nil {
		return protocol.Run{}, err
	}
	spec, err := protocol.ParseRun(m.Run)
	if err != nil {
		return spec, tool.Errorf(tool.Invalid, "run %s is not valid: %w", protocol.Short(run.Hash), err)
	}
	return spec, nil
}
