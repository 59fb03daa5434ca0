package battery

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/protocol"
)

// defaultWall bounds a trial, whatever its pattern allows a day's work.
const defaultWall = protocol.Duration(20 * time.Minute)

// NewEntrant composes the run with which a model takes its trials. spec holds the pattern's name and the
// values of its parameters; page, environment and sets are as for [protocol.Run.Compose].
//
// A session becomes a run of one turn. So it has a plain end, and nobody can help it along.
func NewEntrant(spec protocol.Run, page string, environment protocol.Environment, sets []string) (Entrant, error) {
	// These are for the project's code, which a task's files are not. Nor may a trial feed the project's caches.
	environment.Setup, environment.Test, environment.Caches = "", "", nil
	spec.Objective = "A task of a battery."
	spec, err := spec.Compose(page, func() (protocol.Environment, error) { return environment, nil }, sets...)
	if err != nil {
		return Entrant{}, err
	}
	// What the choices set has been set. Whoever reads the run would set it again, over what follows.
	for _, parameter := range spec.Parameters {
		for i := range parameter.Choices {
			parameter.Choices[i].Set = nil
		}
	}
	if !slices.ContainsFunc(sets, func(set string) bool { return strings.HasPrefix(set, "limits.wall=") }) {
		spec.Limits.Wall = defaultWall
	}
	p := &spec.Process
	switch {
	case p.Terminal:
		err = errors.New("it runs on a terminal, so a trial would never end; choose the agent's other pattern")
	case !spec.Has(protocol.StepCheckout) || !spec.Has(protocol.StepPassword) || p.Branches != nil && len(p.Branches) == 0:
		err = errors.New("it cannot commit, and only a check-in is scored; choose a pattern with a checkout, a password and a branch")
	case spec.Sandbox == nil:
		err = errors.New(`it has no sandbox; add "sandbox": {}`)
	}
	p.Session, p.Ends, p.Restart, p.Verdict = false, false, false, false
	p.Hears, p.Checkins, p.Schedule, p.Compact, p.Deliveries, p.User = nil, nil, nil, nil, "", ""
	// A trial is scored on one try, and one that its provider failed counts as not run.
	p.Clear = nil
	p.Agent = nil
	p.Retry = nil
	p.Background = false
	spec.Limits.Stall = 0
	if authority.AmongBranches(p.Branches, fossil.Trunk) {
		p.Branches = []string{"$$process_user$$*"}
	}
	return Entrant{Name: cmp.Or(spec.With["model"], spec.Pattern.Name), Run: spec}, err
}
