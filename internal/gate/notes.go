package gate

import (
	"slices"
	"sync"
	"time"

	"ocx/internal/service"
)

// maxDenied bounds the list of denied hosts. The first are kept, as the likeliest causes.
const maxDenied = 50

// Trouble is a model call that failed.
type Trouble struct {
	service.Failure
	Service string
	Time    time.Time
	Main    bool // whether it was an agent's own turn, rather than a request on the side
}

// notes are what the gate has seen that a person may need to hear.
type notes struct {
	mu       sync.Mutex // guards the rest
	trouble  Trouble
	answered int // how many main calls have succeeded
	denied   []string
}

// Trouble returns the latest failure of a model call, unless a success has made up for it.
func (g *Gate) Trouble() (Trouble, bool) {
	g.notes.mu.Lock()
	defer g.notes.mu.Unlock()
	return g.notes.trouble, g.notes.trouble.Words != ""
}

// ForgetTrouble lets the next try begin with none.
func (g *Gate) ForgetTrouble() {
	g.notes.mu.Lock()
	defer g.notes.mu.Unlock()
	g.notes.trouble = Trouble{}
}

// Answered returns how many of an agent's own model calls have succeeded.
func (g *Gate) Answered() int {
	g.notes.mu.Lock()
	defer g.notes.mu.Unlock()
	return g.notes.answered
}

// noteOutcome takes the zero Failure for a success. A request on the side may go to another model or
// service, so how it went says nothing of a main call that has failed.
func (g *Gate) noteOutcome(name string, main bool, failure service.Failure) {
	g.notes.mu.Lock()
	defer g.notes.mu.Unlock()
	switch n := &g.notes; {
	case n.trouble.Main && !main:
	case failure.Words != "":
		n.trouble = Trouble{Failure: failure, Service: name, Time: time.Now(), Main: main}
	case main:
		n.trouble = Trouble{}
		n.answered++
	case name == n.trouble.Service:
		n.trouble = Trouble{}
	}
}

// Denied returns the hosts that the proxy refused, in order, each as the entry
// of an allow-list that would let it through.
func (g *Gate) Denied() []string {
	g.notes.mu.Lock()
	defer g.notes.mu.Unlock()
	return slices.Clone(g.notes.denied)
}

func (g *Gate) noteDenied(entry string) {
	g.notes.mu.Lock()
	defer g.notes.mu.Unlock()
	if len(g.notes.denied) < maxDenied && !slices.Contains(g.notes.denied, entry) {
		g.notes.denied = append(g.notes.denied, entry)
		g.changed()
	}
}
