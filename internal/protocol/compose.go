package protocol

import (
	"errors"
	"fmt"
)

// Compose returns r with the layers that a pattern's page gives it. It parses the page, merges in the
// environment if the page asks for that, applies each PATH=JSON of sets, chooses and checks.
//
// It is the one way from a pattern to a run, so whoever composes the same inputs again gets the same
// layers. Environment is called only if it is needed, so a broken one stops no other pattern, and its
// error is returned as it is.
func (r Run) Compose(page string, environment func() (Environment, error), sets ...string) (Run, error) {
	pattern, err := ParsePattern(page)
	if err != nil {
		return r, err
	}
	if r.Layers = pattern.Layers; r.Environment {
		e, err := environment()
		if err != nil {
			return r, err
		}
		r.Layers = r.Merge(e)
	}
	for _, set := range sets {
		if err := r.Set(set); err != nil {
			return r, fmt.Errorf("--set %.80s: %w", set, err)
		}
	}
	if r.Environment != pattern.Environment {
		return r, errors.New(`--set cannot change "environment", which is merged in first; change it in the pattern`)
	}
	if err := r.Choose(); err != nil {
		return r, err
	}
	return r, r.Check()
}
