package daemon

import "ocx/internal/protocol"

// news keeps one job told of its run. Only the loop sends.
type news struct {
	offers chan protocol.Offer // holds the latest, until it is read
	last   protocol.Offer
}

func newNews() news { return news{offers: make(chan protocol.Offer, 1)} }

func (n *news) tell(offer protocol.Offer) {
	if offer.Attempt == n.last.Attempt && offer.Phase == n.last.Phase {
		return
	}
	select {
	case <-n.offers:
	default:
	}
	n.offers <- offer
	n.last = offer
}

// inform tells each job where its run stands.
func (l *loop) inform() {
	offers := map[string]protocol.Offer{}
	for _, offer := range l.work.Runs {
		offers[offer.Run] = offer
	}
	for run, e := range l.runs {
		offer, open := offers[run]
		if !open {
			offer.Phase = protocol.Over
		}
		if e.busy {
			e.news.tell(offer)
		}
	}
}
