package record

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/store"
	"ocx/internal/tool"
	"ocx/internal/vault"
)

// What the server tells an admin of a cap: a warning as it nears, and a question once it holds a run.
// Each is written once for a cap and a day, however many runs meet it. No session is given either.

const (
	warnAt = 0.8

	// leastRaise is what is offered on top of a cap of nothing.
	leastRaise = 10
)

// warnOfCaps tells of each cap over a run that is nearly reached.
func (r *Record) warnOfCaps(ctx context.Context, run Run) error {
	budgets, err := r.budgetsOver(ctx, run)
	if err != nil {
		return err
	}
	for _, b := range budgets {
		if b.Spent == 0 || b.Spent < warnAt*b.Dollars {
			continue
		}
		err := r.tellOfCap(ctx, run, "warning", b, func(admin string) string {
			words := fmt.Sprintf("A cap on spending is near: %s. At the cap, work is held until %s raises it, or until midnight UTC.\n\nTo change it: `%s`",
				protocol.Inline(b.words()), protocol.Inline(admin), b.command())
			return protocol.Message{To: admin, Re: run.Hash, Cap: &b.Cap, Trouble: &protocol.Trouble{Why: b.words(), Fix: b.command()}}.Text(words)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// offerRaise asks whether to raise a cap that holds a run, by as much again.
func (r *Record) offerRaise(ctx context.Context, run Run, b Budget) error {
	b.Offer = nextCap(b)
	q := protocol.Question{
		Question: fmt.Sprintf("Work is held: %s. Raise the cap?", protocol.Inline(b.words())),
		Options:  protocol.Texts{raiseOption(b.Cap), "Leave it"},
		Stakes:   "Nothing is lost: the work goes on once the cap is raised, or at midnight UTC. You can answer with another amount. To change the cap for good: " + b.command(),
	}
	return r.tellOfCap(ctx, run, "question", b, func(admin string) string {
		return protocol.Message{To: admin, Cap: &b.Cap, Question: &q}.Text(q.Words(admin))
	})
}

// nextCap returns the cap to offer, in whole cents. The calls that were under way may have passed
// the present one by far, so it goes on in steps of that until there is room.
func nextCap(b Budget) protocol.Dollars {
	step := float64(b.Dollars)
	if step == 0 {
		step = leastRaise
	}
	steps := math.Round(float64(b.Spent)/step) + 1
	cents := math.Ceil(steps*step*100 - 1e-6) // less the noise of binary fractions
	return protocol.Dollars(cents / 100)
}

func raiseOption(c protocol.Cap) string { return "Raise it to " + c.Offer.String() + " for today" }

// tellOfCap posts in a run's thread, unless that kind of thing has been said of the cap as it stands.
func (r *Record) tellOfCap(ctx context.Context, run Run, kind string, b Budget, text func(admin string) string) error {
	key := fmt.Sprintf("cap/%s/%s/%g/%s", b.Scope, b.Day, float64(b.Dollars), kind)
	if told, err := r.Vault.Logged(ctx, key); err != nil || told.Key != "" {
		return err
	}
	admin, err := r.AdminFor(ctx, run.Head)
	if err != nil {
		return err
	}
	server, err := r.Server(ctx, false)
	if err != nil {
		return err
	}
	_, err = r.once(ctx, key, "", server, r.NewReply(server, run.Place, run.Hash, text(admin)))
	return err
}

// AdminFor returns the admin who answers for a login: itself if it is one, and else the project's first.
func (r *Record) AdminFor(ctx context.Context, login string) (string, error) {
	users, err := r.Repo.Users(ctx)
	if err != nil {
		return "", err
	}
	admin := ""
	for _, u := range users {
		if u.Letters.Any("as") && (admin == "" || u.Login == login) {
			admin = u.Login
		}
	}
	if admin == "" {
		return "", tool.Errorf(tool.Setup, "this project has no admin to ask")
	}
	return admin, nil
}

// capOf returns the cap that a message is about, if it is the server's.
func capOf(p Post, m protocol.Message) *protocol.Cap {
	if p.Sender.Party != authority.Server {
		return nil
	}
	return m.Cap
}

// enterCapWarning keeps a warning as a notice for its admin.
func (x *indexer) enterCapWarning(ctx context.Context, p Post, m protocol.Message) error {
	run, found, err := x.run(ctx, p.Re)
	if !found {
		return err
	}
	run.Head = m.To
	return x.saveMishap(ctx, p, run, Mishap{Stuck: true, NearCap: true, Why: m.Trouble.Why, Fix: m.Trouble.Fix})
}

// settleCaps carries out what an admin has decided of a cap, and withdraws the questions that no longer matter.
func (r *Record) settleCaps(ctx context.Context) error {
	open, err := store.Objects[Question](ctx, r.index, `SELECT question FROM question WHERE question -> 'cap' NOT NULL ORDER BY seq`)
	for _, q := range open {
		err = errors.Join(err, r.settleCap(ctx, q))
	}
	return err
}

// settleCap closes the question last, so that a crash cannot lose the raise.
func (r *Record) settleCap(ctx context.Context, q Question) error {
	moot, err := r.whyMoot(ctx, q)
	if err != nil {
		return err
	}
	if moot != "" {
		return r.closeCapQuestion(ctx, q, protocol.Decision{Note: moot, Withdrawn: len(q.Decisions) == 0})
	}
	d, decided, err := r.Deciding(ctx, q, authority.Sender.Admin)
	if !decided {
		return err
	}
	raised := *q.Cap
	raised.Dollars = chosenCap(*q.Cap, d.Note)
	if raised.Dollars <= q.Cap.Dollars {
		return r.closeCapQuestion(ctx, q, protocol.Decision{Note: "The cap stays at " + q.Cap.Dollars.String() + ". The work goes on at midnight UTC."})
	}
	if err := r.SetCap(ctx, raised); err != nil {
		return err
	}
	return r.closeCapQuestion(ctx, q, protocol.Decision{Note: "The cap is " + raised.Dollars.String() + " for today."})
}

// chosenCap returns the amount that the note of a decision names, or zero.
func chosenCap(c protocol.Cap, note string) protocol.Dollars {
	if protocol.Picks(note, []string{raiseOption(c), "Raise it", "Yes"}) >= 0 {
		return c.Offer
	}
	dollars, _ := protocol.ParseDollars(note) // Other words leave the cap as it is.
	return dollars
}

// whyMoot returns why an answer to a question about a cap would change nothing, or "".
func (r *Record) whyMoot(ctx context.Context, q Question) (string, error) {
	if q.Cap.Day != vault.Day(time.Now()) {
		return "That day is over, and the work goes on.", nil
	}
	run, _, err := r.view().run(ctx, q.ReplyTo)
	if err != nil {
		return "", err
	}
	budgets, err := r.budgetsOver(ctx, run)
	if err != nil {
		return "", err
	}
	for _, b := range budgets {
		if b.Scope == q.Cap.Scope && b.Dollars != q.Cap.Dollars {
			return "The cap is now " + b.Dollars.String() + ".", nil
		}
	}
	if q.Cap.Scope != run.Hash || run.State.Phase != protocol.Over {
		return "", nil
	}
	children, err := r.view().children(ctx, run.Hash, true)
	if err != nil || len(children) > 0 {
		return "", err
	}
	return "The run is over.", nil
}

func (r *Record) closeCapQuestion(ctx context.Context, q Question, closing protocol.Decision) error {
	server, err := r.Server(ctx, false)
	if err != nil {
		return err
	}
	text := protocol.Message{Re: q.Hash, Decision: &closing}.Text(closing.Words())
	_, err = r.once(ctx, q.Hash+"/closed", "", server, r.NewReply(server, q.Place, q.Hash, text))
	return err
}
