package battery

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// patience is how long a step waits for a run before it tells the caller what it is waiting for.
const patience = 10 * time.Second

// standings returns every trial, in the order in which they are sent. Each model's come together, so that
// it is loaded once.
func (b *Battery) standings(ctx context.Context) (all []standing, err error) {
	for entrant := range b.Entrants {
		for number := 1; number <= b.Trials; number++ {
			for task := range b.Tasks {
				s, err := b.read(ctx, entrant, task, number)
				if err != nil {
					return nil, fmt.Errorf("%s: %w", s, err)
				}
				all = append(all, s)
			}
		}
	}
	return all, nil
}

// inRound changes how trials stand for the round that began after the run numbered since. One that could
// not be run before that is due again. One that could not be run within it holds back those that would
// fare no better: all of a model that never answered, or else that model's other trials of the task.
func inRound(all []standing, since int64) {
	type group struct{ model, task string }
	held := map[group]bool{}
	for i := range all {
		switch s := &all[i]; {
		case s.due == nil:
		case s.Outcome == NotRun && s.latest.Seq > since:
			s.due, held[group{s.Model, s.Task}] = nil, true
			held[group{model: s.Model}] = held[group{model: s.Model}] || s.noModel
		case held[group{model: s.Model}] || held[group{s.Model, s.Task}]:
			s.due, s.Outcome, s.Why = nil, NotRun, heldBack
		default:
			s.Outcome, s.Why = Pending, ""
		}
	}
}

const heldBack = "it was not sent, since a trial like it could not be run"

// NewRound returns how the battery stands as a round begins. Its Round is what [Battery.Step] takes.
func (b *Battery) NewRound(ctx context.Context) (Report, error) {
	all, err := b.standings(ctx)
	var round int64
	for _, s := range all {
		round = max(round, s.latest.Seq)
	}
	inRound(all, round)
	return b.report(all, round), err
}

// Step waits a while for the run that is under way or, if there is none, sends the next. With nothing left
// to send in this round, it saves the tech-note, and the report is Over.
func (b *Battery) Step(ctx context.Context, round int64) (Report, error) {
	all, err := b.standings(ctx)
	if err != nil {
		return Report{}, err
	}
	inRound(all, round)
	report := b.report(all, round)
	if i := slices.IndexFunc(all, func(s standing) bool { return s.Outcome == Pending && s.due == nil }); i >= 0 {
		report.Waits, err = b.attend(ctx, all[i].latest.Hash)
	} else if i := slices.IndexFunc(all, func(s standing) bool { return s.due != nil }); i >= 0 {
		report.Trials[i], err = b.send(ctx, all[i])
	} else {
		report.Over = true
		report.Note, err = b.saveNote(ctx, report)
	}
	return report, err
}

// send sends a trial's next run, and returns the trial as it then stands.
func (b *Battery) send(ctx context.Context, s standing) (_ Trial, err error) {
	d, t := s.due, s.Trial
	if _, err := b.record.Vet(ctx, d.spec); err != nil {
		return t, err
	}
	words, sent := "The tests of check-in "+t.Checkin+".", &t.Scorer
	if t.Checkin == "" {
		words, sent = "A trial of a battery:\n\n"+protocol.Quote(d.spec.Objective), &t.Run
	}
	text := d.spec.Message(b.Node, "").Text(words)
	post := b.record.NewThread(b.sender, record.Title("Trial: "+t.String()), text)
	if d.replyTo.Hash != "" {
		post = b.record.NewReply(b.sender, d.replyTo.Place, d.replyTo.Hash, text)
	} else if b.Check {
		post = b.record.NewReply(b.sender, record.Place{ID: b.ID}, b.ID, text)
	}
	*sent, err = b.write(ctx, "send a run for "+t.String(), d.key, post)
	return t, err
}

// attend waits for a run to move on. If it stands still for want of something, attend says what.
func (b *Battery) attend(ctx context.Context, hash string) (string, error) {
	moved := b.record.NextState(hash)
	run, err := b.record.Run(ctx, hash)
	if err != nil || run.State.Phase == protocol.Over {
		return "", err
	}
	if run.State.Phase == protocol.Paused { // To resume it would give the model a second go.
		return "", b.stop(ctx, run)
	}
	defer tool.Waiting(ctx)()
	select {
	case <-moved:
		return "", nil
	case <-ctx.Done():
		return "", ctx.Err()
	case <-time.After(patience):
	}
	if run.State.Phase != protocol.Waiting {
		return "", nil
	}
	placement, err := b.record.Placement(ctx)
	if err != nil {
		return "", err
	}
	return "Run " + protocol.Short(hash) + " waits " + cmp.Or(placement.Why(run), "for its node") + ".", nil
}

func (b *Battery) stop(ctx context.Context, run record.Run) error {
	text := protocol.Message{Re: run.Hash, Stop: &protocol.Stop{}}.Text("Stop run " + run.Hash + ": a trial is not resumed.")
	key := fmt.Sprintf("battery/%s/stop/%s/%d", b.ID, run.Hash, run.State.Attempt)
	if _, err := b.write(ctx, "stop the paused run "+protocol.Short(run.Hash), key, b.record.NewReply(b.sender, run.Place, run.Hash, text)); err != nil {
		return err
	}
	_, err := b.record.SettleRun(ctx, run.Hash)
	return err
}

// finished reports whether every trial is scored, and the tech-note says so.
func (b *Battery) finished(ctx context.Context) (bool, error) {
	report, err := b.NewRound(ctx)
	if err != nil || slices.ContainsFunc(report.Trials, func(t Trial) bool { return !t.Scored() }) {
		return false, err
	}
	_, saved, err := b.note(ctx, report)
	return saved, err
}
