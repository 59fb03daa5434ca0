//go:build soak

package soak

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

var (
	seedFlag   = flag.Uint64("seed", 0, "what the faults are drawn from; 0 picks one")
	faultsFlag = flag.Int("faults", 100, "how many faults must strike")
)

func TestUnderFaults(t *testing.T) {
	seed := *seedFlag
	if seed == 0 {
		seed = 1 + rand.Uint64N(1_000_000)
	}
	t.Logf("seed %d, %d faults", seed, *faultsFlag)
	began, s := time.Now(), storm{struck: map[string]int{}}
	defer func() {
		if t.Failed() {
			t.Logf("To draw the same faults: go test -tags soak ./internal/soak -seed %d -faults %d", seed, *faultsFlag)
			ocxtest.Must(t, os.WriteFile(inFolder("schedule"), []byte(strings.Join(s.schedule, "\n")+"\n"), 0o600))
		}
	}()

	w := newWorld(t)
	ctx, rest := context.WithCancel(t.Context())
	var senders sync.WaitGroup
	for i, person := range people {
		senders.Go(func() { w.send(ctx, person, rand.New(rand.NewPCG(seed, uint64(i+1)))) })
	}
	s.rage(w, rand.New(rand.NewPCG(seed, 0)), *faultsFlag)
	rest()
	senders.Wait()
	for _, r := range w.windDown() {
		t.Errorf("run %.10s (%s) does not come to its end: it is %s", r.Run, r.Objective, r.State)
	}

	e := w.gather()
	e.excuses = s.excuses
	t.Logf("%d faults in %v:%s", s.count, time.Since(began).Round(time.Second), table(s.struck))
	t.Logf("the work:%s", table(e.tally()))
	t.Logf("why attempts were cut short:%s", table(e.reasons()))
	t.Logf("why Fossil's commands failed:%s", table(e.failures()))
	for _, c := range checks { // The findings come last, where the end of a log shows them.
		for _, finding := range c.find(e) {
			t.Errorf("%s: %s", c.promise, finding)
		}
	}
}

// A storm is the faults so far.
type storm struct {
	mu       sync.Mutex // guards the fields below during a burst
	count    int
	struck   map[string]int // by harm
	schedule []string
	excuses  []span
}

// writesBetween is how many writes must be acknowledged between two bursts. That proves that the
// server has come back, and keeps a slow machine from having faults and no work.
const writesBetween = 3

// rage lets bursts of faults loose until so many have struck, or the test has failed.
func (s *storm) rage(w *world, dice *rand.Rand, faults int) {
	for s.count < faults && !w.t.Failed() {
		writes := w.ledger.count()
		if !within(90*time.Second, func() bool { return w.ledger.count() >= writes+writesBetween }) {
			w.t.Error("nothing is broken any more, but the senders' work does not go on")
			return
		}
		from := harms
		if s.count >= faults*2/3 { // A service that starts anew mends what the last one forgot, which would hide that.
			from = only(harms, func(h harm) bool { return h.part != "service" })
		}
		burst := nextBurst(dice, from)
		var all sync.WaitGroup
		for _, f := range burst[:min(len(burst), faults-s.count)] {
			all.Go(func() { s.strike(w.hosts()[f.host], f) })
		}
		all.Wait()
	}
}

func (s *storm) strike(h *host, f fault) {
	time.Sleep(f.after)
	began := time.Now()
	line := fmt.Sprintf("%s %v", began.Format(clock), f)
	struck := f.do(h, f)
	s.mu.Lock()
	defer s.mu.Unlock()
	if struck {
		s.count++
		s.struck[f.name]++
	} else {
		line += " (missed)"
	}
	if struck && f.mayFailFossil() {
		s.excuses = append(s.excuses, span{began, time.Now()})
	}
	s.schedule = append(s.schedule, line)
}

func table(counts map[string]int) (text string) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		text += fmt.Sprintf("\n%6d  %s", counts[name], name)
	}
	return text
}

var particular = regexp.MustCompile(`/[^\s:]+|\b[0-9a-f]*\d[0-9a-f]*\b`)

// generalize makes the same of texts that differ only in a number, a hash or a path.
func generalize(text string) string {
	return strings.Join(strings.Fields(particular.ReplaceAllString(text, "…")), " ")
}

// failures counts the Fossil commands that failed in runs, by what they said.
func (e evidence) failures() map[string]int {
	counts := map[string]int{}
	for _, r := range e.runs {
		for _, step := range r.failedSteps() {
			counts[fmt.Sprintf("%.300s", generalize(step.words))]++
		}
	}
	return counts
}

// reasons counts the attempts that ended as failed or lost, by why.
func (e evidence) reasons() map[string]int {
	counts := map[string]int{}
	for _, r := range e.runs {
		for _, p := range r.posts {
			if p.Ended != nil && (p.Ended.Outcome == protocol.Failed || p.Ended.Outcome == protocol.Lost) {
				counts[fmt.Sprintf("%s: %.300s", p.Ended.Outcome, generalize(p.Ended.Why))]++
			}
		}
	}
	return counts
}
