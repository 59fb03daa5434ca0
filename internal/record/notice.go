package record

import (
	"cmp"
	"context"
	"slices"
	"time"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/store"
)

// anyNotice is the topic that wakes when a question is asked, or a run ends badly or is stuck.
const anyNotice = "notices"

const mishapSchema = `
CREATE TABLE mishap(seq INTEGER PRIMARY KEY, head TEXT NOT NULL, time INT NOT NULL, mishap TEXT NOT NULL);
CREATE INDEX mishap_seq ON mishap(head, seq);
CREATE INDEX mishap_time ON mishap(head, time);
`

// Mishap is a bad end of a run, or the start of its being stuck, which only the person at the head of its senders can see to.
type Mishap struct {
	Seq     int64     `json:"seq"`
	Ended   string    `json:"ended"` // the hash of the `ended`
	Time    time.Time `json:"time"`
	Run     string    `json:"run"`
	Place   Place     `json:"place"`
	Title   string    `json:"title"`
	Summary string    `json:"summary"`
	Why     string    `json:"why,omitempty"`   // the start of the reason
	Stuck   bool      `json:"stuck,omitempty"` // it has no Ended or Summary, and may have a Fix
	Fix     string    `json:"fix,omitempty"`
	NearCap bool      `json:"near_cap,omitempty"` // with Stuck: it is not yet, but will be at a cap on spending
}

// enterMishap keeps an `ended` that is bad news, unless the node or the run's parent will deal with it.
func (x *indexer) enterMishap(ctx context.Context, p Post, m protocol.Message) error {
	e := m.Ended
	if p.Kind != protocol.KindEnded || !p.Counts || e.Succeeded() || e.Outcome == protocol.Stopped || e.Outcome == protocol.Suspended {
		return nil
	}
	run, _, err := x.run(ctx, p.Re)
	if err != nil || run.State.Phase == protocol.Restarting || run.resumesByItself() {
		return err
	}
	parent, _, err := x.run(ctx, run.Sender.Run)
	if err != nil || run.State.Phase == protocol.Over && parent.Session && parent.Ends && parent.State.Phase != protocol.Over {
		return err
	}
	if trial, err := x.beganOnTrial(ctx, e.Started); trial || err != nil { // Its battery tells of it.
		return err
	}
	return x.saveMishap(ctx, p, run, Mishap{Ended: p.Hash, Summary: Title(e.Summary()), Why: clip(e.Why, maxLine)})
}

// enterTrouble reports whether word of a run's trouble comes from someone who may give it. If that
// trouble needs a person, it is kept.
func (x *indexer) enterTrouble(ctx context.Context, p Post, trouble protocol.Trouble) (bool, error) {
	run, found, err := x.run(ctx, p.Re)
	if !found || !authority.Reports(p.Sender, run.Run) {
		return false, err
	}
	if trial, err := x.beganOnTrial(ctx, run.State.Started); trial || err != nil || !trouble.Stuck() {
		return true, err
	}
	return true, x.saveMishap(ctx, p, run, Mishap{Stuck: true, Why: clip(trouble.Why, maxLine), Fix: clip(trouble.Fix, maxLine)})
}

func (x *indexer) saveMishap(ctx context.Context, p Post, run Run, mishap Mishap) error {
	x.touched[anyNotice] = true
	mishap.Seq = p.Seq
	mishap.Time = p.Time
	mishap.Run = run.Hash
	mishap.Place = run.Place
	mishap.Title = run.Title
	return store.Exec(ctx, x.db, `INSERT INTO mishap VALUES (?, ?, ?, ?)`, p.Seq, run.Head, p.Time.Unix(), store.JSON{V: mishap})
}

// Mishaps returns the bad ends of a user's runs since a time, newest first.
func (r *Record) Mishaps(ctx context.Context, user string, since time.Time) ([]Mishap, error) {
	return store.Objects[Mishap](ctx, r.index, `SELECT mishap FROM mishap WHERE head = ? AND time >= ? AND mishap -> 'stuck' IS NULL
		ORDER BY time DESC, seq DESC`, user, since.Unix())
}

// Notice is something that a user should hear of. It has a Question or a Mishap.
type Notice struct {
	Seq      int64     `json:"seq"` // the vault's, so it is the same in every index
	Place    Place     `json:"place"`
	Question *Question `json:"question,omitempty"`
	Mishap   *Mishap   `json:"mishap,omitempty"`
}

// Notices returns, in order, the questions that wait on a user and the mishaps of their runs, from
// after the one numbered after.
func (r *Record) Notices(ctx context.Context, user string, after int64) ([]Notice, error) {
	// One statement reads one state of the index, so no notice is passed over for a later one.
	notices, err := store.Objects[Notice](ctx, r.index, `
		SELECT json_object('seq', seq, 'place', question -> 'place', 'question', json(question)) FROM question WHERE user = ?1 AND seq > ?2
		UNION ALL
		SELECT json_object('seq', seq, 'place', mishap -> 'place', 'mishap', json(mishap)) FROM mishap WHERE head = ?1 AND seq > ?2`, user, after)
	slices.SortFunc(notices, func(a, b Notice) int { return cmp.Compare(a.Seq, b.Seq) })
	return slices.DeleteFunc(notices, func(n Notice) bool {
		return n.Question != nil && (n.Question.Fault != "" || !n.Question.WaitsOn(user))
	}), err
}

// NextNotice returns a channel that is closed when there may be a new notice, for anyone.
func (r *Record) NextNotice() <-chan struct{} { return r.waits.on(anyNotice) }
