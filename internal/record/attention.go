package record

import (
	"context"
	"fmt"
	"time"

	"ocx/internal/attention"
	"ocx/internal/authority"
	"ocx/internal/protocol"
)

// An Outlook is what the attention of any run depends on, besides the run itself, at one moment.
type Outlook struct {
	Placement
	record *Record
	asks   map[string]Question // by run: its oldest question that waits on someone
}

// Outlook looks at all machines, open runs and open questions.
func (r *Record) Outlook(ctx context.Context) (Outlook, error) {
	placement, err := r.Placement(ctx)
	if err != nil {
		return Outlook{}, err
	}
	o := Outlook{Placement: placement, record: r, asks: map[string]Question{}}
	questions, err := r.Questions(ctx)
	for _, q := range questions {
		run := q.Run
		if q.Sender.Party == authority.Node || q.Cap != nil {
			run = q.ReplyTo // It is about that run's screen, or the cap that holds it.
		}
		if o.asks[run].Hash == "" && q.Fault == "" && q.WaitsOn(q.For) {
			o.asks[run] = q
		}
	}
	return o, err
}

// Attention says whether a run needs a person.
func (o Outlook) Attention(ctx context.Context, run Run) (attention.Attention, error) {
	if run.State.Phase == protocol.Over {
		return attention.Attention{}, nil
	}
	progress, err := o.record.Vault.Progress(ctx, run.Hash)
	if err != nil {
		return attention.Attention{}, err
	}
	facts := attention.Facts{Run: run.Hash, State: run.State, Session: run.Session, Progress: progress.Progress, Now: o.now}
	if q, asks := o.asks[run.Hash]; asks {
		facts.Question = q.shownAt(run.Place)
	}
	obstacle, stranded := o.Stranded(run)
	if stranded {
		facts.Stranded = protocol.Trouble{Why: "it " + obstacle.Why, Fix: obstacle.Fix}
	}
	if run.Session && (stranded || run.State.Lost) {
		if facts.Undelivered, err = o.record.Undelivered(ctx, run.Hash, progress.Delivery); err != nil {
			return attention.Attention{}, err
		}
	}
	return attention.Of(facts), nil
}

// shownAt returns the start of a question for those who may read a place. They may not be able to read
// one that was asked elsewhere.
func (q Question) shownAt(place Place) string {
	if q.Place != place || Title(q.Asks.Question) == "" {
		return "question " + protocol.Short(q.Hash)
	}
	return Title(q.Asks.Question)
}

// TellStranded says on the record that runs are stuck for want of a machine, which no watcher is there to
// do. It tells only of those that were suspects already, since a server that has been asleep finds every
// machine silent at first. It returns the next suspects.
func (r *Record) TellStranded(ctx context.Context, suspects map[string]bool) (map[string]bool, error) {
	runs, err := r.OpenRuns(ctx)
	if err != nil {
		return suspects, err
	}
	placement, err := r.place(ctx, runs)
	if err != nil {
		return suspects, err
	}
	outlook, next := Outlook{Placement: placement, record: r}, map[string]bool{}
	for _, run := range runs {
		if _, stranded := placement.Stranded(run); !stranded {
			continue
		}
		a, err := outlook.Attention(ctx, run)
		if err != nil {
			return suspects, err
		}
		next[run.Hash] = a.Need == attention.Stuck
		if next[run.Hash] && suspects[run.Hash] {
			since, _ := placement.Silent(run)
			if err := r.tellStuck(ctx, run, a, since); err != nil {
				return suspects, err
			}
		}
	}
	return next, nil
}

// tellStuck writes one note for each time that a run's machine falls silent.
func (r *Record) tellStuck(ctx context.Context, run Run, a attention.Attention, silentSince time.Time) error {
	if run.State.Phase != protocol.Running {
		silentSince = run.State.Since // Other runs' signs of life move the machine's.
	}
	key := fmt.Sprintf("%s/%d/stranded/%d", run.Hash, run.State.Attempt, silentSince.Unix())
	if told, err := r.Vault.Logged(ctx, key); err != nil || told.Key != "" {
		return err
	}
	server, err := r.Server(ctx, false)
	if err != nil {
		return err
	}
	words := fmt.Sprintf("Run %s %s.\n\nTo mend it: %s", run.Hash, protocol.Inline(a.Words()), protocol.Inline(a.Fix))
	text := protocol.Message{Re: run.Hash, Trouble: &protocol.Trouble{Why: a.Why, Fix: a.Fix}}.Text(words)
	_, err = r.once(ctx, key, "", server, r.NewReply(server, run.Place, run.Hash, text))
	return err
}
