package workspace

import (
	"context"
	"errors"
	"slices"

	"ocx/internal/fossil"
)

// pullPastPhantoms finishes a pull that may have stopped at phantoms which the server cannot fill: see
// [fossil.PullWindow]. It passes over those only while it pulls, so they still come if the server ever gets them.
func (s Site) pullPastPhantoms(ctx context.Context, path string, pull func() error) (err error) {
	clone, err := fossil.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, clone.WantAll(ctx), clone.Close()) }()
	for {
		wanted, err := clone.Wanted(ctx)
		if err != nil || len(wanted) < fossil.PullWindow {
			return err
		}
		// The pull has just asked for the first ones in vain. Asking the server about the rest saves many pulls.
		hopeless := slices.Clone(wanted[:fossil.PullWindow])
		for some := range slices.Chunk(wanted[fossil.PullWindow:], hashesPerCall) {
			missing, err := s.missing(ctx, some)
			if err != nil {
				return err
			}
			hopeless = append(hopeless, missing...)
		}
		if err := clone.PassOver(ctx, hopeless); err != nil {
			return err
		}
		if err := pull(); err != nil {
			return err
		}
	}
}
