package gate

import (
	"slices"
	"sync"
	"time"
)

// maxDenied bounds the list of denied hosts. The first are kept, as the likeliest causes.
const maxDenied = 50

// Trouble is a model call that failed.
type Trouble struct {
	Service string
	Time    time.Time

	// Words say why, on one line, such as "the provider refused the key (HTTP
	// 401): invalid x-api-key". They are redacted, but end with the provider's own text.
	Words string
}

// notes are what the gate has seen that a person may need to hear.
type notes struct {
	mu      sync.Mutex // guards the rest
	trouble Trouble
	main    bool // whether a main call has failed, and none has succeeded since
	denied  []string
}

// Trouble returns the latest failure of a model call, unless a success has made up for it.
func (g *Gate) Trouble() (Trouble, bool) {
	g.notes.mu.Lock()
	defer g.notes.mu.Unlock()
	return g.notes.trouble, g.notes.trouble.Words != ""
}

// noteOutcome takes "" for a success. A request on the side may go to another model or service, so
// its success makes up only for the failure of its like.
func (g *Gate) noteOutcome(service string, main bool, trouble string) {
	g.notes.mu.Lock()
	defer g.notes.mu.Unlock()
	switch n := &g.notes; {
	case trouble != "":
		n.trouble, n.main = Trouble{Service: service, Time: time.Now(), Words: trouble}, n.main || main
	case main || !n.main && service == n.trouble.Service:
		n.trouble, n.main = Trouble{}, false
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
