package record

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"ocx/internal/authority"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/store"
	"ocx/internal/vault"
)

// Place is where a conversation is: a forum thread or a ticket.
type Place struct {
	ID     string `json:"id"` // the hash of the thread's first post, or the ticket's id
	Ticket bool   `json:"ticket,omitempty"`
}

// URL returns the place's page, on the server at base.
func (p Place) URL(base string) string {
	if p.Ticket {
		return base + "/tktview/" + p.ID
	}
	return base + "/forumpost/" + p.ID
}

// Post is a forum post or a ticket change, named by its first version.
type Post struct {
	Seq     int64            `json:"seq"`
	Hash    string           `json:"hash"`
	Place   Place            `json:"place"`
	Sender  authority.Sender `json:"sender"`
	Time    time.Time        `json:"time"` // of its receipt
	ReplyTo string           `json:"reply_to,omitempty"`
	Kind    protocol.Kind    `json:"kind,omitempty"`    // of its message, if it has one
	Re      string           `json:"re,omitempty"`      // what that message is about
	Counts  bool             `json:"counts,omitempty"`  // the message came from someone who may send it, when it could apply
	Answers string           `json:"answers,omitempty"` // the run whose question it decides, if it is from the user asked
	Edit    string           `json:"edit,omitempty"`    // the newest version from its sender or an admin
	Control protocol.Control `json:"control,omitempty"` // of its message, if its sender may give that
}

// textOf returns what a post or a ticket change says.
func textOf(a *artifact.Artifact) string {
	if a.Kind == artifact.Forum {
		return a.Text
	}
	if text := cmp.Or(a.Field("icomment"), a.Field("comment")); text != "" {
		return text
	}
	var changes []string
	for _, f := range a.Fields {
		// Fossil keeps private_ fields from those who may read the rest.
		if f.Name != "login" && f.Name != "username" && f.Name != "mimetype" && f.Name != replyField && !strings.HasPrefix(f.Name, "private_") {
			changes = append(changes, protocol.Inline(f.Name+": "+f.Value))
		}
	}
	return strings.Join(changes, "\n")
}

// messageOf returns the message that ends a post or a ticket change's comment, or the zero Message.
func messageOf(a *artifact.Artifact) protocol.Message {
	_, m, _ := protocol.Read(cmp.Or(a.Text, a.Field("icomment")))
	return m
}

func (x *indexer) enterPost(ctx context.Context, j vault.Judgment, a *artifact.Artifact) (err error) {
	if len(a.Parents) > 0 {
		return x.enterEdit(ctx, j, a.Parents[0])
	}
	m := messageOf(a)
	p := Post{Seq: j.Seq, Hash: j.Hash, Sender: j.Sender, Time: j.Time, ReplyTo: cmp.Or(a.ReplyTo, a.Field(replyField)), Kind: m.Kind()}
	if p.Control = controlOf(p.Sender, m); p.Sender.Party == authority.History {
		// A repository that was once a clone has no true receipts, and history has no authority to borrow.
		p.Sender.Login, p.Time = a.User, a.Date
	}
	if p.Place.ID, err = x.first(ctx, cmp.Or(a.Ticket, a.Thread, j.Hash)); err != nil {
		return err
	}
	p.Place.Ticket = a.Kind == artifact.Ticket
	if p.Re, err = x.first(ctx, m.Re); err != nil {
		return err
	}
	switch p.Kind {
	case protocol.KindRun:
		p.Counts, err = x.enterRun(ctx, p, m, len(textOf(a)))
	case protocol.KindStarted, protocol.KindEnded, protocol.KindStop, protocol.KindResume:
		p.Counts, err = x.advance(ctx, p, m)
	case protocol.KindQuestion:
		p.Counts, err = x.enterQuestion(ctx, p, m)
	case protocol.KindDecision:
		err = x.enterDecision(ctx, &p, *m.Decision)
	default:
		if !isLandingNote(p, a) {
			err = x.enterWords(ctx, p, m)
		}
	}
	return errors.Join(err, x.enterMishap(ctx, p, m), x.savePost(ctx, p))
}

// enterWords enters a post whose message, if it has one, has no body.
func (x *indexer) enterWords(ctx context.Context, p Post, m protocol.Message) error {
	if p.Control.ForWatcher() && p.Re != "" {
		return x.deliverOrder(ctx, p)
	}
	if m.Trouble != nil && capOf(p, m) != nil {
		return x.enterCapWarning(ctx, p, m)
	}
	if m.Trouble != nil {
		if counts, err := x.enterTrouble(ctx, p, *m.Trouble); counts || err != nil {
			return err
		}
	}
	return x.deliver(ctx, p)
}

func (x *indexer) enterEdit(ctx context.Context, j vault.Judgment, previous string) error {
	first, err := x.first(ctx, previous)
	if err != nil {
		return err
	}
	if err := store.Exec(ctx, x.db, `INSERT INTO edit VALUES (?, ?)`, j.Hash, first); err != nil {
		return err
	}
	// Fossil lets anyone who may post edit anyone's post. An edit never changes a message.
	p, found, err := x.post(ctx, first)
	mayEdit := j.Sender.Login == p.Sender.Login || j.Sender.Admin() ||
		j.Sender.Party == authority.History && p.Sender.Party == authority.History
	if !found || p.Kind != "" || !mayEdit {
		return err
	}
	p.Edit = j.Hash
	return x.savePost(ctx, p)
}

func (x *indexer) savePost(ctx context.Context, p Post) error {
	x.touched[p.Place.ID] = true
	return store.Exec(ctx, x.db, `REPLACE INTO post VALUES (?, ?, ?, ?)`, p.Seq, p.Hash, p.Place.ID, store.JSON{V: p})
}

// first returns the first version of the post with that hash, or else the hash itself.
func (v view) first(ctx context.Context, hash string) (string, error) {
	if hash == "" {
		return "", nil
	}
	first, err := store.One[string](ctx, v.db, `SELECT first FROM edit WHERE hash = ?`, hash)
	return cmp.Or(first, hash), err
}

func (v view) post(ctx context.Context, hash string) (Post, bool, error) {
	return store.Object[Post](ctx, v.db, `SELECT post FROM post WHERE hash = ?`, hash)
}

// Text returns what the post or ticket change with that hash says, or "" if it has been shunned.
func (r *Record) Text(ctx context.Context, hash string) (string, error) {
	a, err := r.view().read(ctx, hash)
	if a == nil {
		return "", err
	}
	return textOf(a), nil
}

// Thread returns up to limit posts of a place that follow the one numbered after, in the record's
// order. If there are none, it waits that long for one.
func (r *Record) Thread(ctx context.Context, place Place, after int64, limit int, wait time.Duration) (posts []Post, err error) {
	err = r.waits.until(ctx, place.ID, wait, func() (bool, error) {
		posts, err = store.Objects[Post](ctx, r.index, `SELECT post FROM post WHERE place = ? AND seq > ? ORDER BY seq LIMIT ?`, place.ID, after, limit)
		return len(posts) > 0, err
	})
	return posts, err
}

// MessageKinds returns the kind of every message on the record, by its hash, whether or not it took effect.
func (r *Record) MessageKinds(ctx context.Context) (map[string]protocol.Kind, error) {
	posts, err := store.Rows(ctx, r.index, func(p *Post) []any { return []any{&p.Hash, &p.Kind} },
		`SELECT hash, post ->> 'kind' AS kind FROM post WHERE kind != ''`)
	kinds := make(map[string]protocol.Kind, len(posts))
	for _, p := range posts {
		kinds[p.Hash] = p.Kind
	}
	return kinds, err
}
