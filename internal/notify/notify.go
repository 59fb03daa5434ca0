// Package notify tells users, each through a webhook of their own, of what needs them: a question
// that is for them, and a run of theirs that ended badly or is stuck.
//
// The index says what there is to tell, in the order of the vault's judgments. The vault keeps, with
// each webhook, how far along that order it has been told. The mark starts where the record stood
// when the webhook was set, and means the same after a restart and in a rebuilt index.
//
// The mark is moved before a message is sent, by a compare-and-set, and moved back if the message is
// to be tried again. So neither a crash nor a second server repeats one; the price is that a crash
// in the midst of sending loses it. The console remains the full list.
//
// Each webhook has a goroutine, which sleeps until the index has news. One that is slow or dead
// delays only its own messages.
package notify

import (
	"context"
	"errors"
	"log/slog"
	"net/http/httptrace"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"ocx/internal/authority"
	"ocx/internal/record"
	"ocx/internal/retry"
	"ocx/internal/tool"
	"ocx/internal/vault"
)

// The pause between tries doubles from firstPause to longestPause. Messages that wait together share
// one patience, so that a dead webhook's backlog cannot grow without end.
const (
	firstPause   = 250 * time.Millisecond
	longestPause = 5 * time.Minute
	patience     = time.Hour
)

// faultPause is how long to leave a vault or an index that cannot be read.
const faultPause = 10 * time.Second

// machinesEvery is how often runs are looked at for a machine that has fallen silent.
const machinesEvery = time.Minute

// errMoved means that a webhook's mark is not where it was: another process has moved it, or the
// webhook has been replaced.
var errMoved = errors.New("the webhook's mark has moved")

// errGone means that a webhook has been replaced or removed.
var errGone = errors.New("the webhook is gone")

type notifier struct {
	record *record.Record
	log    *slog.Logger
}

// Run tells users of their notices until ctx ends.
func Run(ctx context.Context, r *record.Record, log *slog.Logger) {
	n := notifier{r, log}
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { n.watchMachines(ctx) })
	served := map[string]bool{}
	n.onNews(ctx, func() error {
		hooks, err := r.Vault.Webhooks(ctx)
		for _, hook := range hooks {
			if id := hook.ID; !served[id] {
				served[id] = true
				workers.Go(func() { n.onNews(ctx, func() error { return n.tellAll(ctx, id) }) })
			}
		}
		return err
	})
}

// watchMachines has the record tell of runs whose machine is gone. That is no news: it is the lack of any.
func (n notifier) watchMachines(ctx context.Context) {
	var suspects map[string]bool
	for retry.Sleep(ctx, machinesEvery) == nil {
		var err error
		if suspects, err = n.record.TellStranded(ctx, suspects); err != nil && ctx.Err() == nil {
			n.log.Error("cannot tell of the runs that have no machine; trying again", "why", err)
		}
	}
}

// onNews calls work now and whenever there may be a new notice, until ctx ends or work returns errGone.
func (n notifier) onNews(ctx context.Context, work func() error) {
	for {
		news := n.record.NextNotice()
		var again <-chan time.Time
		switch err := work(); {
		case ctx.Err() != nil, errors.Is(err, errGone):
			return
		case errors.Is(err, errMoved):
			continue
		case err != nil:
			n.log.Error("cannot tell what to notify; trying again", "why", err)
			again = time.After(faultPause)
		}
		select {
		case <-news:
		case <-again:
		case <-ctx.Done():
			return
		}
	}
}

// tellAll tells a webhook of the notices beyond its mark.
func (n notifier) tellAll(ctx context.Context, id string) error {
	hooks, err := n.record.Vault.Webhooks(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(hooks, func(w vault.Webhook) bool { return w.ID == id })
	if i < 0 {
		return errGone
	}
	hook, deadline := hooks[i], time.Now().Add(patience)
	notices, err := n.record.Notices(ctx, hook.Login, hook.Told)
	for _, notice := range notices {
		if err := persist(ctx, deadline, func(last bool) (bool, error) { return n.try(ctx, hook, notice, last) }); err != nil {
			return err
		}
		hook.Told = notice.Seq
	}
	return err
}

// persist calls try, backing off, for as long as it asks to be called again. The call that no other
// could follow before the deadline is told that it is the last.
func persist(ctx context.Context, deadline time.Time, try func(last bool) (again bool, err error)) error {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		if again, err := try(time.Until(deadline) < pause); !again || err != nil {
			return err
		}
		if err := retry.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// try makes one try at telling a notice, and reports whether to make another.
func (n notifier) try(ctx context.Context, hook vault.Webhook, notice record.Notice, last bool) (again bool, err error) {
	wanted, err := n.wanted(ctx, hook.Login, notice)
	if err != nil {
		return false, err
	}
	if err := n.move(ctx, hook, hook.Told, notice.Seq); err != nil || !wanted {
		return false, err
	}
	var left atomic.Bool
	trace := &httptrace.ClientTrace{WroteRequest: func(info httptrace.WroteRequestInfo) { left.Store(info.Err == nil) }}
	failure := Send(httptrace.WithClientTrace(ctx, trace), hook, about(n.record.Name(), hook.Base, notice))

	stopping, trouble := ctx.Err() != nil, ""
	switch {
	case failure != nil && stopping && left.Load():
		return false, nil // It has most likely arrived.
	case failure != nil && stopping:
		return true, n.moveBack(ctx, hook, notice.Seq)
	case failure != nil:
		trouble, again = failure.Error(), !last && tool.KindOf(failure) == tool.Unavailable
		n.log.Warn("cannot notify", "user", hook.Login, "why", trouble, "retry", again)
	}
	if again {
		err = n.moveBack(ctx, hook, notice.Seq)
	}
	return again, errors.Join(err, n.record.Vault.SetWebhookTrouble(context.WithoutCancel(ctx), hook.ID, trouble))
}

// wanted reports whether a user may read a notice now and, if it is a question, has yet to answer it.
func (n notifier) wanted(ctx context.Context, login string, notice record.Notice) (bool, error) {
	user, err := n.record.Addressee(ctx, login)
	if err != nil && tool.KindOf(err) != tool.NotFound {
		return false, err
	}
	mayRead := authority.MayRead(user, notice.Place.Ticket) == nil
	if notice.Question == nil {
		return mayRead, nil
	}
	q, open, err := n.record.Question(ctx, notice.Question.Hash)
	return mayRead && open && q.WaitsOn(login), err
}

func (n notifier) move(ctx context.Context, hook vault.Webhook, from, to int64) error {
	moved, err := n.record.Vault.MoveWebhook(ctx, hook.ID, from, to)
	if err == nil && !moved {
		return errMoved
	}
	return err
}

// moveBack waits out a vault that cannot be written, since a mark that stays ahead loses a notice. It
// makes one try even while the server shuts down. A mark that another has moved is met by the next move.
func (n notifier) moveBack(ctx context.Context, hook vault.Webhook, from int64) error {
	_, err := retry.Do(ctx, n.log, "keep a notice for another try", func() (bool, error) {
		return n.record.Vault.MoveWebhook(context.WithoutCancel(ctx), hook.ID, from, hook.Told)
	})
	return err
}
