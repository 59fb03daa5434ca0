package record

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/store"
)

// questionSchema holds open questions only, so listing them costs the same however long the record is.
// One push brings its artifacts in any order, so early holds each decision whose question has not come.
const questionSchema = `
CREATE TABLE question(seq INTEGER PRIMARY KEY, hash TEXT NOT NULL UNIQUE, user TEXT NOT NULL, question TEXT NOT NULL);
CREATE INDEX question_user ON question(user, seq);
CREATE TABLE early(question TEXT NOT NULL, seq INT NOT NULL, PRIMARY KEY (question, seq)) WITHOUT ROWID;
`

// maxWords bounds each text that the index keeps of a question. The post has the whole.
const maxWords = 16 << 10

// Question is a question that nobody has closed.
type Question struct {
	authority.Question
	Seq       int64             `json:"seq"`
	Hash      string            `json:"hash"`
	Place     Place             `json:"place"`
	Time      time.Time         `json:"time"`
	ReplyTo   string            `json:"reply_to,omitempty"`
	Asks      protocol.Question `json:"asks"`
	Cap       *protocol.Cap     `json:"cap,omitempty"`   // the cap on spending that the server offers to raise
	Fault     string            `json:"fault,omitempty"` // why it is malformed, and so waits on nobody
	Decisions []Decision        `json:"decisions,omitempty"`
}

// Decision is an answer to an open question.
type Decision struct {
	Hash string    `json:"hash"`
	From string    `json:"from"`
	Time time.Time `json:"time"`
	Note string    `json:"note"`
}

// enterQuestion opens a question, and reports whether it is well formed.
func (x *indexer) enterQuestion(ctx context.Context, p Post, m protocol.Message) (bool, error) {
	q := Question{
		Question: authority.Question{For: clip(m.To, maxLine), Sender: p.Sender},
		Seq:      p.Seq, Hash: p.Hash, Place: p.Place, Time: p.Time, ReplyTo: p.ReplyTo, Cap: capOf(p, m),
	}
	if fault := m.Question.Check(m.To); fault != nil {
		q.Fault = fault.Error()
	} else {
		q.Asks.Options, q.Asks.References = m.Question.Options, m.Question.References
	}
	q.Asks.Question, q.Asks.Stakes = clip(m.Question.Question, maxWords), clip(m.Question.Stakes, maxWords)
	run, found, err := x.run(ctx, cmp.Or(p.Sender.Run, m.Question.Run))
	if err != nil {
		return false, err
	}
	if found && authority.AsksAs(p.Sender, run.Run, run.State.User) {
		q.Run, q.RunSender = run.Hash, run.Sender.Login
	}
	x.touched[anyNotice] = true
	if q.Cap != nil {
		return true, x.saveQuestion(ctx, q) // It is no line for a session.
	}
	return q.Fault == "", errors.Join(x.saveQuestion(ctx, q), x.deliver(ctx, p), x.enterEarly(ctx, q))
}

// enterEarly applies the decisions that came before their question.
func (x *indexer) enterEarly(ctx context.Context, q Question) error {
	early, err := store.Objects[Post](ctx, x.db, `SELECT post FROM early JOIN post USING (seq) WHERE question = ? ORDER BY seq`, q.Hash)
	if len(early) == 0 {
		return err
	}
	for _, p := range early {
		a, err := x.read(ctx, p.Hash)
		if a != nil {
			err = errors.Join(x.decide(ctx, &p, *messageOf(a).Decision), x.savePost(ctx, p))
		}
		if err != nil {
			return err
		}
	}
	return store.Exec(ctx, x.db, `DELETE FROM early WHERE question = ?`, q.Hash)
}

func (x *indexer) enterDecision(ctx context.Context, p *Post, d protocol.Decision) error {
	open, _, err := x.question(ctx, p.Re)
	if err != nil {
		return err
	}
	question, known, err := x.post(ctx, p.Re)
	if known {
		err = x.decide(ctx, p, d)
	} else if err == nil {
		err = store.Exec(ctx, x.db, `INSERT INTO early VALUES (?, ?)`, p.Re, p.Seq)
	}
	if question.Sender.Party == authority.Node || open.Cap != nil {
		return err // It answers a screen or the server, and must not start a turn as well.
	}
	return errors.Join(err, x.deliver(ctx, *p))
}

// decide applies a decision to its question, and notes on p what came of it. Only one that is written
// where the question is shows that its sender can write there.
func (x *indexer) decide(ctx context.Context, p *Post, d protocol.Decision) error {
	q, open, err := x.question(ctx, p.Re)
	effect := q.OnDecision(p.Sender, d.Withdrawn)
	if !open || q.Place != p.Place || effect == authority.Ignored {
		return err
	}
	p.Counts = true
	if p.Sender.Login == q.For && p.Sender.Party != authority.History && p.Sender.Run != q.Run {
		p.Answers = q.Run
	}
	if effect == authority.Closes {
		return store.Exec(ctx, x.db, `DELETE FROM question WHERE seq = ?`, q.Seq)
	}
	if !slices.Contains(q.Deciders, p.Sender.Login) {
		q.Deciders = append(q.Deciders, p.Sender.Login)
	}
	x.touched[anyDue] = x.touched[anyDue] || q.Sender.Party == authority.Server
	q.Decisions = append(q.Decisions, Decision{Hash: p.Hash, From: p.Sender.Login, Time: p.Time, Note: clip(d.Note, maxWords)})
	return x.saveQuestion(ctx, q)
}

func (x *indexer) saveQuestion(ctx context.Context, q Question) error {
	return store.Exec(ctx, x.db, `REPLACE INTO question VALUES (?, ?, ?, ?)`, q.Seq, q.Hash, q.For, store.JSON{V: q})
}

func (v view) question(ctx context.Context, hash string) (Question, bool, error) {
	return store.Object[Question](ctx, v.db, `SELECT question FROM question WHERE hash = ?`, hash)
}

// Question returns the question with that hash, and whether there is one that is open.
func (r *Record) Question(ctx context.Context, hash string) (Question, bool, error) {
	return r.view().question(ctx, hash)
}

// Deciding returns the first decision on a question whose sender counts, and whether there is one.
func (r *Record) Deciding(ctx context.Context, q Question, counts func(authority.Sender) bool) (Decision, bool, error) {
	for _, d := range q.Decisions {
		if p, err := r.Post(ctx, d.Hash); err != nil || counts(p.Sender) {
			return d, err == nil, err
		}
	}
	return Decision{}, false, nil
}

// MayAllow reports whether s may let a harness do what it has asked: s is the person asked, or an admin.
func (q Question) MayAllow(s authority.Sender) bool {
	return s.Admin() || s.Party == authority.Person && s.Login == q.For
}

// Questions returns every open question, oldest first.
func (r *Record) Questions(ctx context.Context) ([]Question, error) {
	questions, err := store.Objects[Question](ctx, r.index, `SELECT question FROM question ORDER BY seq`)
	// History is numbered as a clone happened to receive it.
	slices.SortStableFunc(questions, func(a, b Question) int { return a.Time.Compare(b.Time) })
	return questions, err
}

// DecidedForServer returns the server's own open questions that someone has decided, oldest first.
// Those about a cap are left out, since [Record.Settle] sees to them.
func (r *Record) DecidedForServer(ctx context.Context) ([]Question, error) {
	return store.Objects[Question](ctx, r.index, `SELECT question FROM question
		WHERE question ->> '$.sender.party' = ? AND question -> 'decisions' NOT NULL AND question -> 'cap' IS NULL ORDER BY seq`, authority.Server)
}

// URL returns the question's page, on the server at base.
func (q Question) URL(base string) string {
	if q.Place.Ticket {
		return q.Place.URL(base)
	}
	return Place{ID: q.Hash}.URL(base)
}
