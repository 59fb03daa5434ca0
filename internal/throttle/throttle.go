// Package throttle slows down the guessing of passwords, and bounds what is done at once with [Places].
//
// A wrong password runs up three debts, which time pays off: one of its address and login together,
// one of its address, and one of its login. An answer is held until the debts are within their
// allowance, and is withheld if that is too far off. A right password waits as long as a wrong one
// would, or else a prompt answer would give it away.
//
// Two rules keep a stranger from locking anybody out. A right password that is too long to guess never
// waits, and all that OCX makes are. And a login's own debt is not held against an address from which
// that login has signed in.
//
// All is in memory, in tables of bounded size.
package throttle

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"strings"
	"sync"
	"time"
)

// ErrTooMany says that the answer must be withheld, whatever it is.
var ErrTooMany = errors.New("there have been too many wrong passwords; try again in a minute")

const (
	longestWait = 10 * time.Second
	remembered  = 24 * time.Hour // how long an address stays known for a login
	maxEntries  = 20_000         // of each table
	maxLogin    = 100            // bytes of a login that tell it from another
)

// An Attempt is who tries to sign in as whom.
type Attempt struct {
	Address netip.Addr
	Login   string // "" if it is not known
}

// An Outcome is how an attempt went.
type Outcome int

// The outcomes.
const (
	Unknown     Outcome = iota // it may have held a right password, or none
	Wrong                      // it held a wrong password
	Right                      // it held the right password, which might have been a guess
	Unguessable                // it held the right password, which cannot have been a guess
)

// A key leaves out the address or the login, to stand for all.
type key struct {
	network netip.Prefix
	login   string
}

// An account lets so many wrong passwords go free, and then one in each period.
type account struct {
	key
	free   int
	period time.Duration
}

// A Throttle guards the logins of one project. The zero value is ready for use.
type Throttle struct {
	mu    sync.Mutex
	debts table // when each is paid off; guarded by mu
	known table // until when an address is known for a login; guarded by mu
}

// Answer notes how an attempt went, and returns when it may be answered.
func (t *Throttle) Answer(ctx context.Context, a Attempt, outcome Outcome) error {
	wait := t.note(a, outcome)
	switch {
	case wait <= 0:
		return nil
	case wait > longestWait:
		return ErrTooMany
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Hopeless reports whether the answer to an attempt would be withheld, so that it need not be made.
func (t *Throttle) Hopeless(a Attempt) bool { return t.note(a, Unknown) > longestWait }

func (t *Throttle) note(a Attempt, outcome Outcome) (wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, pair := time.Now(), a.key()
	accounts := []account{{pair, 5, 2 * time.Second}, {key{network: pair.network}, 20, time.Second}}
	switch {
	case outcome == Unguessable:
		accounts = nil
	case pair.login == "":
		accounts = accounts[1:]
	case !t.known[pair].After(now):
		accounts = append(accounts, account{key{login: pair.login}, 50, time.Second})
	}
	owed := func(c account) time.Duration { return max(t.debts[c.key].Sub(now), 0) + c.period }
	for _, c := range accounts {
		wait = max(wait, owed(c)-time.Duration(c.free)*c.period)
	}
	switch {
	case wait > longestWait: // Nothing was learned, so nothing is owed.
	case outcome == Wrong:
		for _, c := range accounts {
			t.debts.set(c.key, now.Add(owed(c)))
		}
	case outcome != Unknown:
		t.known.set(pair, now.Add(remembered))
	}
	return wait
}

// key counts an IPv6 network as one address, since one machine may use all of it.
func (a Attempt) key() key {
	address := a.Address.Unmap().WithZone("")
	network, _ := address.Prefix(min(64, address.BitLen())) // It fails only for too many bits.
	return key{network, strings.Clone(a.Login[:min(len(a.Login), maxLogin)])}
}

// A table holds when each of its entries lapses.
type table map[key]time.Time

// set makes room by dropping what has lapsed and then, if it must, a tenth at random.
func (t *table) set(k key, until time.Time) {
	if *t == nil {
		*t = table{}
	}
	if _, held := (*t)[k]; !held && len(*t) >= maxEntries {
		now := time.Now()
		maps.DeleteFunc(*t, func(_ key, lapses time.Time) bool { return lapses.Before(now) })
		maps.DeleteFunc(*t, func(key, time.Time) bool { return len(*t) > maxEntries*9/10 })
	}
	(*t)[k] = until
}
