package runsync

import (
	"context"
	"maps"
	"slices"
	"strings"

	"ocx/internal/authority"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/xfer"
	"ocx/internal/protocol"
	"ocx/internal/record"
)

// maxWanted bounds what one reply asks for. The clone offers the rest again in its next round.
const maxWanted = 2000

// maxDepth bounds the stack that a chain of artifacts takes. A longer one arrives over several rounds.
const maxDepth = 2000

// lastAsked is the entry of the declined list that holds a digest of the last fruitless request.
const lastAsked = "asked"

// standing is what became of a hash in one round.
type standing int

const (
	held     standing = iota + 1 // the server has it, or will have after this round
	wanted                       // the clone has to send it, for the first time or again
	declined                     // the server will not take it
)

// A round is the writing half of one request.
type round struct {
	record *record.Record
	sender authority.Sender
	door   *record.WriteDoor
	turn   *record.LargeTurn

	sent     map[string]xfer.Card // its file cards
	contents map[string][]byte    // those files, with their deltas applied
	budget   int                  // how many more bytes deltas may unfold to
	depth    int                  // how many artifacts wait on the one being weighed
	standing map[string]standing
	earlier  map[string]string // why artifacts were declined before

	taken   []record.Parcel // each after all that it refers to
	wanted  []string        // likewise
	reasons map[string]string
}

func newRound(ctx context.Context, r *record.Record, s authority.Sender, turn *record.LargeTurn) (*round, error) {
	door, err := r.WriteDoor(ctx, s)
	return &round{
		record: r, sender: s, door: door, turn: turn, budget: protocol.MaxSync, sent: map[string]xfer.Card{}, contents: map[string][]byte{},
		standing: map[string]standing{}, reasons: map[string]string{},
	}, err
}

// takePush stores what it may of a request's files, and returns the cards that answer them.
func takePush(ctx context.Context, r *record.Record, s authority.Sender, cards []xfer.Card, turn *record.LargeTurn) ([]xfer.Card, error) {
	p, err := newRound(ctx, r, s, turn)
	if err != nil {
		return nil, err
	}
	if s.Login == "" { // Nothing of nobody's is taken, and a small delta can unfold to a large file.
		p.budget = 0
	}
	if p.earlier, err = r.Declined(ctx, s.Run); err != nil {
		return nil, err
	}
	var files, offers []string
	for _, c := range cards {
		switch {
		case len(c.Args) == 0 || !artifact.IsHash(c.Args[0]):
		case c.Name == "file":
			p.sent[c.Args[0]], files = c, append(files, c.Args[0])
		case c.Name == "igot" && len(c.Args) == 1: // A second argument marks it private.
			offers = append(offers, c.Args[0])
		}
	}
	for _, hash := range append(files, offers...) {
		if _, err := p.consider(ctx, hash); err != nil {
			return nil, err
		}
	}
	if s.Run == "" && len(p.wanted)+len(p.reasons) > 0 {
		return []xfer.Card{xfer.Error(`OCX took nothing: a run needs the step {"step": "password"} to push. The work is still in this clone.`)}, nil
	}
	if err := r.Push(ctx, s, p.taken...); err != nil {
		return nil, err
	}
	return p.reply(ctx)
}

func (p *round) reply(ctx context.Context) ([]xfer.Card, error) {
	var said []xfer.Card
	for _, hash := range p.wanted[:min(len(p.wanted), maxWanted)] {
		said = append(said, xfer.Card{Name: "gimme", Args: []string{hash}})
	}
	remember := maps.Clone(p.reasons)
	// A clone that sends files goes round again. If that brought nothing twice running, it never will.
	remember[lastAsked] = ""
	if len(p.taken) == 0 && len(p.sent) > 0 && len(said) > 0 {
		if asked := artifact.Hash(xfer.Encode(said)); asked != p.earlier[lastAsked] {
			remember[lastAsked] = asked
		} else {
			said = []xfer.Card{xfer.Error("OCX cannot finish this push: it needs " + p.wanted[0] + ", which this clone does not send.")}
		}
	}
	if len(p.wanted) == 0 {
		said = p.refusals()
	}
	maps.DeleteFunc(remember, func(hash, why string) bool {
		before, known := p.earlier[hash]
		return before == why && (known || hash == lastAsked)
	})
	if len(remember) == 0 {
		return said, nil
	}
	return said, p.record.Decline(ctx, p.sender.Run, remember)
}

// refusals returns the card that tells the user what was declined, if anything that matters was.
func (p *round) refusals() []xfer.Card {
	var lines []string
	for _, hash := range slices.Sorted(maps.Keys(p.reasons)) {
		if why := p.reasons[hash]; why != "" {
			lines = append(lines, "OCX refused "+protocol.Short(hash)+": "+why)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return []xfer.Card{xfer.Error(strings.Join(lines[:min(len(lines), 10)], "\n") + "\nAll else was pushed. What was refused is still in this clone.")}
}
