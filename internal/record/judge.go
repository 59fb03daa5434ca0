package record

import (
	"context"
	"errors"
	"slices"
	"time"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/vault"
)

// onePush is how far apart two announcements may be and still belong to one push.
const onePush = 2 * time.Minute

// judge gives a judgment to each artifact that is ready for one, and returns the last one's Seq.
func (r *Record) judge(ctx context.Context) (int64, error) {
	seen, seq, pending, err := r.Vault.Position(ctx)
	if err != nil {
		return 0, err
	}
	last, err := r.Repo.LastReceipt(ctx)
	if err != nil {
		return 0, err
	}
	if last == seen && !pending {
		phantoms, err := r.Repo.Phantoms(ctx)
		if err != nil || slices.Equal(phantoms, r.phantoms) {
			return seq, err
		}
	}
	c := court{repo: r.Repo, now: time.Now(), senders: map[string]authority.Sender{}}
	err = r.Vault.Sit(ctx, func(s vault.Sitting) error {
		c.Sitting = s
		return c.sit(ctx)
	})
	if err != nil {
		return 0, err
	}
	r.phantoms = c.phantoms
	_, seq, _, err = r.Vault.Position(ctx)
	return seq, err
}

// A court is one round of judging.
type court struct {
	vault.Sitting
	repo     *fossil.Repo
	now      time.Time
	phantoms []string
	awaited  time.Time // when the newest phantom was announced
	senders  map[string]authority.Sender
}

func (c *court) sit(ctx context.Context) error {
	history, seen, err := c.Receipts(ctx)
	if err != nil {
		return err
	}
	// The order of reads matters. A check-in that lists an arrival is either still a phantom in the
	// second read, or is there to be found when hear asks what lists it.
	arrivals, last, err := c.repo.Arrivals(ctx, seen)
	if err != nil {
		return err
	}
	if c.phantoms, err = c.repo.Phantoms(ctx); err != nil {
		return err
	}
	announced := c.now
	if seen == 0 {
		announced = time.Unix(0, 0) // What history lacks is no part of any push to come.
	}
	if c.awaited, err = c.Announce(ctx, c.phantoms, announced); err != nil {
		return err
	}
	if err := c.rehear(ctx); err != nil {
		return err
	}
	for _, a := range arrivals {
		if err := c.admit(ctx, a, a.Receipt <= history); err != nil {
			return err
		}
	}
	// Or after a power cut, the vault could know of a push that the repository has lost.
	if err := c.repo.SyncLog(); err != nil {
		return err
	}
	return c.Advance(ctx, last)
}

// admit settles who sent a new arrival, and judges it or puts it off.
func (c *court) admit(ctx context.Context, a fossil.Arrival, history bool) error {
	sender, vouched, err := c.Vouched(ctx, a.Hash)
	if err != nil {
		return err
	}
	if vouched && sender.Login == a.Sender {
		return c.Judge(ctx, vault.Judgment{Hash: a.Hash, Event: a.Event, Time: a.Time, Sender: sender})
	}
	p := vault.Pending{Hash: a.Hash, Sender: authority.Sender{Login: a.Sender, Party: authority.History}, Since: c.now}
	if !history {
		announced, err := c.Announced(ctx, a.Hash, c.now)
		if err != nil {
			return err
		}
		p.Since = announced.Add(-onePush)
		if p.Sender, err = c.sender(ctx, a.Sender); err != nil {
			return err
		}
	}
	if done, err := c.hear(ctx, a, p); done || err != nil {
		return err
	}
	return c.PutOff(ctx, p)
}

// rehear looks again at what was put off.
func (c *court) rehear(ctx context.Context) error {
	pending, err := c.Pending(ctx)
	for _, p := range pending {
		a, err := c.repo.Arrival(ctx, p.Hash)
		done := errors.Is(err, fossil.ErrNotFound) // A moderator rejected it.
		if err == nil {
			done, err = c.hear(ctx, a, p)
		}
		if done {
			err = c.Dismiss(ctx, p.Hash)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// hear judges an arrival, unless it is too early.
//
// To Fossil, a file whose bytes are a post is a post, from whoever pushed the check-in; and the file
// can arrive before the check-in that gives it away. So an arrival waits until all that was
// announced with it has come, and has no sender if anything then lists it as content. A person who
// cannot push wrote it on one of Fossil's pages, so nothing was announced with it.
func (c *court) hear(ctx context.Context, a fossil.Arrival, p vault.Pending) (done bool, err error) {
	typed := p.Sender.Party == authority.Person && !p.Sender.Has("i")
	if a.Private || a.Incomplete || !typed && !c.awaited.Before(p.Since) {
		return false, nil
	}
	if a.Event == "" {
		return true, nil
	}
	listed, err := c.repo.Listed(ctx, a.Hash)
	if err != nil {
		return false, err
	}
	j := vault.Judgment{Hash: a.Hash, Event: a.Event, Time: a.Time}
	if !listed {
		j.Sender = p.Sender
	}
	err = c.Judge(ctx, j)
	return err == nil, err
}

func (c *court) sender(ctx context.Context, login string) (authority.Sender, error) {
	if s, ok := c.senders[login]; ok || login == "" {
		return s, nil
	}
	user, err := c.repo.User(ctx, login)
	if err != nil && !errors.Is(err, fossil.ErrNotFound) {
		return authority.Sender{}, err
	}
	made, err := c.Made(ctx, login)
	c.senders[login] = senderOf(login, string(user.Letters), made)
	return c.senders[login], err
}

// senderOf describes a login, given the party that OCX made it as, if it did.
func senderOf(login, letters string, made authority.Party) authority.Sender {
	s := authority.Sender{Login: login, Letters: letters, Party: made}
	if made == "" {
		if s.Party = authority.Person; s.Has("N") {
			s.Party = authority.Node
		}
	}
	return s
}
