package record

import (
	"context"
	"slices"
	"strings"
)

// Comparison begins the first post of a thread whose runs work apart, so that they can be compared.
const Comparison = "A comparison of separate runs:"

// IsComparison reports whether a place is such a thread.
func (r *Record) IsComparison(ctx context.Context, place Place) (bool, error) {
	return r.view().isComparison(ctx, place)
}

func (v view) isComparison(ctx context.Context, place Place) (bool, error) {
	if place.Ticket {
		return false, nil
	}
	first, err := v.read(ctx, place.ID)
	return first != nil && strings.HasPrefix(first.Text, Comparison), err
}

// apart reports whether a comparison keeps a run from the news of the run with the hash from. There,
// a run hears no run but its parent and its children. It is a rule of the thread, not a change to the
// layers, so that the patterns are compared as they are.
func (v view) apart(ctx context.Context, run Run, from string) (bool, error) {
	if from == "" || from == run.Sender.Run {
		return false, nil
	}
	speaker, _, err := v.run(ctx, from)
	if err != nil || speaker.Sender.Run == run.Hash {
		return false, err
	}
	return v.isComparison(ctx, run.Place)
}

// inEarshot returns runs without the sessions that are kept apart from the run with the hash from.
func (v view) inEarshot(ctx context.Context, runs []Run, from string) (_ []Run, err error) {
	runs = slices.DeleteFunc(runs, func(run Run) (apart bool) {
		if err == nil && run.Session {
			apart, err = v.apart(ctx, run, from)
		}
		return apart
	})
	return runs, err
}
