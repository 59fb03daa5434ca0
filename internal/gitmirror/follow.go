package gitmirror

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"ocx/internal/record"
)

// retryAfter is the pause after a failure that may pass, such as a commit to trunk at the same moment.
const retryAfter = time.Minute

// Follow exports each check-in as it arrives, and updates from upstream when the timer or the
// webhook says so, until ctx ends. In between it does nothing.
func Follow(ctx context.Context, r *record.Record, log *slog.Logger) {
	var both sync.WaitGroup
	both.Go(func() { repeat(ctx, r, log, "cannot export to git", exportNow) })
	repeat(ctx, r, log, "cannot update from upstream", func(ctx context.Context, r *record.Record) (time.Duration, error) {
		return UpdateIfDue(ctx, r, log)
	})
	both.Wait()
}

// repeat does a job now, whenever the code changes, and after the pause that the job returns, if it is not 0.
func repeat(ctx context.Context, r *record.Record, log *slog.Logger, failure string, job func(context.Context, *record.Record) (time.Duration, error)) {
	for ctx.Err() == nil {
		woken := r.NextCode()
		pause, err := job(ctx, r)
		if err != nil && ctx.Err() == nil {
			log.Error(failure, "why", err)
		}
		var timer <-chan time.Time
		if pause > 0 {
			timer = time.After(pause)
		}
		select {
		case <-woken:
		case <-timer:
		case <-ctx.Done():
		}
	}
}

func exportNow(ctx context.Context, r *record.Record) (time.Duration, error) {
	if !Exists(r.Repo) {
		return 0, nil
	}
	err := With(ctx, r.Repo, func(m *Mirror) error {
		_, err := m.Export(ctx)
		return err
	})
	if err != nil {
		return retryAfter, err
	}
	return 0, nil
}

// UpdateIfDue updates if the timer or the webhook calls for it. It returns how long that can then
// wait, or 0 for as long as nobody asks.
func UpdateIfDue(ctx context.Context, r *record.Record, log *slog.Logger) (time.Duration, error) {
	state, err := StateOf(ctx, r.Repo)
	if err != nil {
		return retryAfter, err
	}
	if pause, due := state.next(); !due {
		return pause, nil
	}
	report, err := Update(ctx, r, Source{}, func(string, ...any) {})
	if err != nil {
		return retryAfter, err
	}
	for _, note := range report.Notes {
		log.Warn(note)
	}
	for _, d := range report.Diverged {
		if report.Commits > 0 {
			log.Warn("a branch has moved both here and upstream, so it was left as it is", "branch", d.Branch, "fix", d.Fix())
		}
	}
	return state.Every, nil
}

// next returns whether an update is due and, if not, how long until the timer makes it so.
func (s State) next() (pause time.Duration, due bool) {
	if s.Due || s.Owed {
		return 0, true
	}
	pause = s.Every
	if s.Trouble != "" && s.Webhook != "" && (pause == 0 || pause > retryAfter) {
		pause = retryAfter // A webhook does not ask twice.
	}
	if pause == 0 {
		return 0, false
	}
	pause = min(pause, time.Until(s.Tried.Add(pause)))
	return pause, pause <= 0
}

// WebhookSecret returns what a caller of the webhook must know, or "" if it is off.
func (s State) WebhookSecret(r *record.Record) string {
	if s.Webhook == "" {
		return ""
	}
	return r.Vault.Seal("git webhook " + s.Webhook)
}

// Ask leaves word that an update is due. Many askings make one update.
func Ask(ctx context.Context, r *record.Record) error {
	defer r.WakeCode()
	return With(ctx, r.Repo, func(m *Mirror) error { return m.Change(ctx, func(s *State) { s.Due = true }) })
}
