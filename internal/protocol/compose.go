package protocol

import (
	"fmt"
	"maps"
	"slices"
)

// Compose returns r with the layers that a pattern's page gives it. It parses the page, merges in what it
// asks for of the environment, applies each PATH=JSON of sets, chooses and checks.
//
// It is the one way from a pattern to a run, so whoever composes the same inputs again gets the same
// layers. Environment is called only if it is needed, so a broken one stops no other pattern, and its
// error is returned as it is.
func (r Run) Compose(page string, environment func() (Environment, error), sets ...string) (Run, error) {
	pattern, err := ParsePattern(page)
	if err != nil {
		return r, err
	}
	if r.Layers = pattern.Layers; r.NeedsEnvironment() {
		e, err := environment()
		if err != nil {
			return r, err
		}
		r.Layers = r.Merge(r.partOf(e))
	}
	merged := r.Layers
	for _, set := range sets {
		if err := r.Set(set); err != nil {
			return r, fmt.Errorf("--set %.80s: %w", set, err)
		}
	}
	if key := r.askedTooLate(merged); key != "" {
		return r, fmt.Errorf("--set cannot change %q, since the environment is merged in first; change it in the pattern", key)
	}
	if err := r.Choose(); err != nil {
		return r, err
	}
	return r, r.Check()
}

// NeedsEnvironment reports whether l asks for any of the project's environment.
func (l Layers) NeedsEnvironment() bool {
	services := slices.Collect(maps.Values(l.Process.Services))
	return l.Environment || slices.ContainsFunc(services, func(s Service) bool { return s.URLFromEnvironment })
}

// askedTooLate returns a key by which l asks for more or less of the environment than merged has taken, or "".
func (l Layers) askedTooLate(merged Layers) string {
	if l.Environment != merged.Environment {
		return "environment"
	}
	if l.EnvironmentOptional != merged.EnvironmentOptional {
		return "environment_optional"
	}
	for name, s := range l.Process.Services {
		was := merged.Process.Services[name]
		// A service that is given another URL has nothing left of the environment's.
		if s.URLFromEnvironment != was.URLFromEnvironment && (s.URLFromEnvironment || s.URL == was.URL) {
			return "url_from_environment"
		}
	}
	return ""
}

// partOf returns as much of e as l asks for.
func (l Layers) partOf(e Environment) Environment {
	if l.Environment {
		return e
	}
	urls := maps.Clone(e.Services)
	maps.DeleteFunc(urls, func(name, _ string) bool { return !l.Process.Services[name].URLFromEnvironment })
	return Environment{Services: urls}
}
