package vault

import (
	"context"
	"time"

	"ocx/internal/price"
	"ocx/internal/protocol"
	"ocx/internal/store"
)

// Spending is what one run spent on one model in one day, by UTC.
type Spending struct {
	Run, Day string
	protocol.Usage
}

const sums = `coalesce(sum(calls), 0), coalesce(sum(unmetered), 0), coalesce(sum(input), 0),
	coalesce(sum(output), 0), coalesce(sum(cache_read), 0), coalesce(sum(cache_write), 0),
	total(cost), coalesce(sum(priced), 0), coalesce(sum(estimated), 0)`

func usageColumns(u *protocol.Usage) []any {
	return []any{&u.Calls, &u.Unmetered, &u.Input, &u.Output, &u.CacheRead, &u.CacheWrite, &u.Cost, &u.Priced, &u.Estimated}
}

// Day returns the name of the day, by UTC, in which t lies.
func Day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// Spend takes an attempt's totals so far, and books to today what they add. Totals that come twice
// or out of order add nothing.
func (v *Vault) Spend(ctx context.Context, a protocol.Attempt, totals []protocol.Usage, now time.Time) error {
	if len(totals) == 0 {
		return nil
	}
	return v.db.Write(ctx, func(tx store.Conn) error {
		for _, u := range totals {
			var booked protocol.Usage
			err := tx.QueryRowContext(ctx, `SELECT `+sums+` FROM usage WHERE run = ? AND attempt = ? AND model = ?`, a.Run, a.Number, u.Model).
				Scan(usageColumns(&booked)...)
			if err == nil && u.Calls > booked.Calls {
				err = store.Exec(ctx, tx, `INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
					calls = calls + ?5, unmetered = unmetered + ?6, input = input + ?7, output = output + ?8,
					cache_read = cache_read + ?9, cache_write = cache_write + ?10,
					cost = cost + ?11, priced = priced + ?12, estimated = estimated + ?13`,
					a.Run, a.Number, u.Model, Day(now), u.Calls-booked.Calls, u.Unmetered-booked.Unmetered, u.Input-booked.Input,
					u.Output-booked.Output, u.CacheRead-booked.CacheRead, u.CacheWrite-booked.CacheWrite,
					float64(u.Cost.Plus(-booked.Cost)), u.Priced-booked.Priced, u.Estimated-booked.Estimated)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Spendings returns what has been spent from a day on: by one run or, if run is empty, by all.
// What the gate of an earlier release counted has no price, and gets an estimate.
func (v *Vault) Spendings(ctx context.Context, run, from string) ([]Spending, error) {
	where := `day >= ?2 AND run = ?1`
	if run == "" {
		where = `day >= ?2 AND ?1 = ''`
	}
	spendings, err := store.Rows(ctx, v.db, func(s *Spending) []any { return append([]any{&s.Run, &s.Day, &s.Model}, usageColumns(&s.Usage)...) },
		`SELECT run, day, model, `+sums+` FROM usage WHERE `+where+` GROUP BY day, run, model`, run, from)
	var shipped price.Table
	for i, s := range spendings {
		if s.Priced > 0 || s.Tokens()+s.CacheRead == 0 {
			continue
		}
		if shipped == nil {
			shipped = price.With(nil)
		}
		spendings[i].Cost = shipped.Afterwards(s.Usage)
		spendings[i].Estimated = s.Calls
	}
	return spendings, err
}
