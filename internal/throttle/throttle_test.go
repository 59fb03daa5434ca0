package throttle

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const withheld = -1

func from(address, login string) Attempt { return Attempt{netip.MustParseAddr(address), login} }

func numbered(i int) string { return fmt.Sprintf("10.%d.%d.%d", i>>16, i>>8&255, i&255) }

// waits checks how long an answer is held.
func waits(t *testing.T, th *Throttle, a Attempt, outcome Outcome, want time.Duration) {
	t.Helper()
	start := time.Now()
	err := th.Answer(t.Context(), a, outcome)
	got := time.Since(start)
	if errors.Is(err, ErrTooMany) {
		got = withheld
	}
	if got != want {
		t.Errorf("%v waited %v, want %v", a, got, want)
	}
}

// flood makes wrong attempts without waiting for their answers.
func flood(th *Throttle, n int, attempt func(i int) Attempt) {
	for i := range n {
		th.note(attempt(i), Wrong)
	}
}

func TestAFewSlipsAreFreeAndThenEachWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th, ann := new(Throttle), from("192.0.2.1", "ann")
		for range 5 {
			waits(t, th, ann, Wrong, 0)
		}
		waits(t, th, ann, Wrong, 2*time.Second)
		waits(t, th, ann, Wrong, 2*time.Second)
		waits(t, th, from("192.0.2.1", "bob"), Right, 0)
		waits(t, th, from("192.0.2.2", "ann"), Right, 0)
		waits(t, th, ann, Right, 2*time.Second)
		waits(t, th, ann, Right, 0)
		time.Sleep(10 * time.Second)
		for range 5 {
			waits(t, th, ann, Wrong, 0)
		}
	})
}

func TestAFloodLearnsNothingAndLocksNoNodeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th, node := new(Throttle), from("192.0.2.1", "node")
		flood(th, 1000, func(int) Attempt { return node })
		waits(t, th, node, Wrong, withheld)
		waits(t, th, node, Right, withheld)
		waits(t, th, node, Unguessable, 0)
		if !th.Hopeless(node) {
			t.Error("another guess is worth making")
		}
		time.Sleep(12 * time.Second)
		waits(t, th, node, Right, 0)
	})
}

func TestManyLoginsFromOneNetwork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th := new(Throttle)
		flood(th, 100, func(i int) Attempt { return from(fmt.Sprintf("2001:db8::%x", i), fmt.Sprint("user", i)) })
		waits(t, th, from("2001:db8::ffff", "ann"), Right, withheld)
		waits(t, th, from("2001:db8::ffff", ""), Unknown, withheld)
		waits(t, th, from("2001:db8:0:1::1", "ann"), Right, 0)
	})
}

func TestOneLoginFromManyAddresses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th, home := new(Throttle), from("192.0.2.1", "ann")
		waits(t, th, home, Right, 0)
		flood(th, 100, func(i int) Attempt { return from(numbered(i), "ann") })
		waits(t, th, from("192.0.2.2", "ann"), Right, withheld)
		waits(t, th, home, Right, 0)
	})
}

func TestMemoryIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th, home, long := new(Throttle), from("192.0.2.1", "ann"), strings.Repeat("x", 1000)
		waits(t, th, home, Right, 0)
		flood(th, maxEntries, func(i int) Attempt { return from(numbered(i), fmt.Sprint(i, long)) })
		if len(th.debts) == 0 || len(th.debts) > maxEntries || len(th.known) != 1 {
			t.Errorf("it holds %d debts and %d known addresses", len(th.debts), len(th.known))
		}
		for k := range th.debts {
			if len(k.login) > maxLogin {
				t.Fatalf("it holds a login of %d bytes", len(k.login))
			}
		}
	})
}
