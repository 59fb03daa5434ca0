package runsync

import (
	"context"
	"maps"
	"slices"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/fossil/xfer"
	"ocx/internal/record"
)

// passedOver begins the entries of the declined list for the artifacts that a run's clone was told not to ask for.
const passedOver = "passed over "

// A detour takes a clone past phantoms that the server cannot fill: see [fossil.PullWindow].
//
// A clone does not ask for what it is told is private, until it is offered that as public. So once such
// phantoms take up half of a request, the reply calls them private, and the server remembers to offer
// each that it gets later.
type detour struct {
	ask  []xfer.Card // to add to the request
	tell []xfer.Card // to add to the reply
}

func planDetour(ctx context.Context, r *record.Record, run string, request []xfer.Card) (detour, error) {
	offers, err := lateArrivals(ctx, r, run)
	if err != nil {
		return detour{}, err
	}
	d := detour{tell: offers}
	lacking, err := cannotSend(ctx, r.Repo, request)
	if err != nil || len(lacking) < fossil.PullWindow/2 {
		return d, err
	}
	remember := map[string]string{}
	for _, hash := range lacking {
		remember[passedOver+hash] = ""
		d.tell = append(d.tell, xfer.Card{Name: "igot", Args: []string{hash, "1"}})
	}
	// A clone goes round again only if it was sent something. It has this already, which does no harm.
	oldest, err := r.Repo.Oldest(ctx)
	if err != nil {
		return detour{}, err
	}
	d.ask = []xfer.Card{{Name: "gimme", Args: []string{oldest}}}
	return d, r.Decline(ctx, run, remember)
}

// cannotSend returns what a request asks for and the repository lacks or withholds, up to maxWanted.
func cannotSend(ctx context.Context, repo *fossil.Repo, request []xfer.Card) (lacking []string, err error) {
	for _, c := range request {
		if c.Name != "gimme" || len(lacking) == maxWanted {
			continue
		}
		has, err := canSend(ctx, repo, c.Args[0])
		if err != nil {
			return nil, err
		}
		if !has {
			lacking = append(lacking, c.Args[0])
		}
	}
	return lacking, nil
}

func canSend(ctx context.Context, repo *fossil.Repo, hash string) (bool, error) {
	has, err := repo.Has(ctx, hash)
	if err != nil || !has {
		return false, err
	}
	withheld, err := repo.Withheld(ctx, hash)
	return !withheld, err
}

// lateArrivals offers what a run's clone was told to pass over and has come since. It does so in every
// round, since there is no telling which reply the clone got.
func lateArrivals(ctx context.Context, r *record.Record, run string) (offers []xfer.Card, err error) {
	declined, err := r.Declined(ctx, run)
	if err != nil {
		return nil, err
	}
	for _, entry := range slices.Sorted(maps.Keys(declined)) {
		hash, found := strings.CutPrefix(entry, passedOver)
		if !found {
			continue
		}
		has, err := canSend(ctx, r.Repo, hash)
		if err != nil {
			return nil, err
		}
		if has {
			offers = append(offers, xfer.Card{Name: "igot", Args: []string{hash}})
		}
	}
	return offers, nil
}
