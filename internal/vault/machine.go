package vault

import (
	"context"
	"errors"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/store"
)

const (
	// signEvery spares the disk: a sign of life that tells nothing new is not kept if the last is this fresh.
	signEvery = 10 * time.Second
	// forgetAfter is how long a machine stays in its pool without a sign of life.
	forgetAfter = 7 * 24 * time.Hour
)

// restoredAt is SQL for the time of the last restore. The first sign of life after it is always news.
const restoredAt = `coalesce((SELECT time FROM restored), 0)`

// Machine is a machine's latest word, with the server's times.
type Machine struct {
	protocol.Machine
	Login, Clone string
	Unstarted    []string
	Seen         time.Time // when its daemon last asked for work; zero if it never has
	Heard        time.Time // when that, or any of its watchers, last called
}

// Machines returns every machine that is remembered, by login.
func (v *Vault) Machines(ctx context.Context) ([]Machine, error) {
	machines, err := store.Rows(ctx, v.db, func(m *Machine) []any {
		return []any{&m.Login, &m.Clone, (*unixTime)(&m.Seen), (*unixTime)(&m.Heard), store.JSON{V: &m.Machine}, store.JSON{V: &m.Unstarted}}
	}, `SELECT login, clone, seen, heard, machine, unstarted FROM machine ORDER BY login, machine ->> 'name', clone`)
	for i, m := range machines {
		if unsaved, found := v.unsaved.Load([2]string{m.Login, m.Clone}); found && unsaved.(Machine).Seen.After(m.Seen) {
			machines[i] = unsaved.(Machine)
		}
	}
	return machines, err
}

// See keeps what a daemon says of its machine. It reports whether it wrote anything.
func (v *Vault) See(ctx context.Context, m Machine) (wrote bool, err error) {
	now := m.Seen.UnixMilli()
	args := []any{m.Login, m.Clone, now, store.JSON{V: m.Machine}, store.JSON{V: m.Unstarted}}
	known, err := store.One[bool](ctx, v.db, `SELECT 1 FROM machine WHERE login = ?1 AND clone = ?2 AND abs(seen - ?3) < ?6 AND seen >= `+restoredAt+`
		AND json_remove(machine, '$.disk.free') = json_remove(?4, '$.disk.free') AND unstarted = ?5
		AND (machine ->> '$.disk.free' < machine ->> '$.disk.min_free') = ?7 AND abs((machine ->> '$.disk.free') - ?8) <= ?9`,
		append(args, signEvery.Milliseconds(), m.Disk.Free < m.Disk.MinFree, m.Disk.Free, m.Disk.FreeSlack())...)
	if known || err != nil {
		return false, err
	}
	err = v.db.Write(ctx, func(tx store.Conn) error {
		return errors.Join(
			store.Exec(ctx, tx, `REPLACE INTO machine VALUES (?1, ?2, ?3, ?3, ?4, ?5)`, args...),
			store.Exec(ctx, tx, `UPDATE restored SET met = ? WHERE met = 0`, now),
			store.Exec(ctx, tx, `DELETE FROM machine WHERE max(heard, coalesce((SELECT met FROM restored), 0)) < ?`, m.Seen.Add(-forgetAfter).UnixMilli()))
	})
	if err != nil {
		m.Heard = m.Seen
		v.unsaved.Store([2]string{m.Login, m.Clone}, m)
	}
	return true, err
}

// Hear notes a call from one of a machine's watchers, which live on without its daemon.
func (v *Vault) Hear(ctx context.Context, login, clone string, now time.Time) error {
	fresh, err := store.One[bool](ctx, v.db, `SELECT 1 FROM machine WHERE login = ? AND clone = ? AND abs(heard - ?) < ? AND heard >= `+restoredAt,
		login, clone, now.UnixMilli(), signEvery.Milliseconds())
	if fresh || err != nil {
		return err
	}
	return v.db.Change(ctx, `INSERT INTO machine VALUES (?1, ?2, 0, ?3, '{}', 'null') ON CONFLICT DO UPDATE SET heard = ?3`, login, clone, now.UnixMilli())
}

// ForgetMachine takes a machine out of its pool, until it is heard from again.
func (v *Vault) ForgetMachine(ctx context.Context, login, clone string) error {
	return v.db.Change(ctx, `DELETE FROM machine WHERE login = ? AND clone = ?`, login, clone)
}

// unixTime scans milliseconds since 1970, and 0 as the zero time.
type unixTime time.Time

func (t *unixTime) Scan(column any) error {
	if ms, _ := column.(int64); ms != 0 {
		*t = unixTime(time.UnixMilli(ms).UTC())
	}
	return nil
}
