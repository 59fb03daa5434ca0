package authority

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ocx/internal/protocol"
)

// Trust is why a run may be sent.
type Trust string

// The grounds for a run.
const (
	Trusted  Trust = "admin"    // an admin sent it
	Open     Trust = "pattern"  // its layers are an admin's, from a pattern that is open to R
	Isolated Trust = "isolated" // its sender chose the layers, so its node holds it to Isolate
	Fleet    Trust = "fleet"    // the server's own login sent it, from pages that an admin agreed to
)

// Caps on delegation. A run that a person sent has depth 0.
const (
	MaxDepth    = 3
	MaxChildren = 16
)

// Sending is what the repository knows around a run that is being sent.
type Sending struct {
	Node    string
	Nodes   []string         // those that may take others' runs of open patterns
	Pattern *protocol.Layers // what the pattern that the run names gives now, for the run's parameters
	Parent  *Parent          // the run whose token sends it
}

// Parent is what limits a run's children.
type Parent struct {
	Depth    int
	Children int // those that are open
	Levels   Levels
}

// Levels holds, for each ordered parameter of a run and its ancestors, the choices up to the one made.
type Levels map[string][]string

// With returns the levels of a run whose parent has l.
func (l Levels) With(run protocol.Run) Levels {
	levels := Levels{}
	maps.Copy(levels, l)
	for name, p := range run.Parameters {
		if names := p.Names(); p.Ordered {
			allowed := names[:slices.Index(names, run.With[name])+1]
			if above, limited := l[name]; limited {
				allowed = slices.DeleteFunc(allowed, func(choice string) bool { return !slices.Contains(above, choice) })
			}
			levels[name] = allowed
		}
	}
	return levels
}

// MaySend returns the grounds on which s may send a run, or why it may not.
func MaySend(s Sender, run protocol.Run, in Sending) (Trust, error) {
	switch {
	case s.Admin():
		return Trusted, nil
	case s.Party == Server:
		return Fleet, in.Parent.admits(run)
	case !s.Has("R"):
		return "", fmt.Errorf("%s may not send runs; an admin can allow that with: ocx sender %s", s.Login, s.Login)
	case run.Has(protocol.StepClone) && !s.Has("g"), run.Has(protocol.StepFiles) && !s.Has("o"):
		return "", fmt.Errorf("the run would be shown what %s may not read: a clone takes Fossil's capability g, and files take o", s.Login)
	}
	if err := in.Parent.admits(run); err != nil {
		return "", err
	}
	notOpen := in.opens(run)
	if notOpen == nil {
		return Open, nil
	}
	if err := isolable(run); err != nil {
		return "", fmt.Errorf("%w, and without that it must be isolated: %w", notOpen, err)
	}
	return Isolated, nil
}

func (p *Parent) admits(child protocol.Run) error {
	switch {
	case p == nil:
		return nil
	case p.Depth >= MaxDepth:
		return fmt.Errorf("runs send runs to a depth of %d at most", MaxDepth)
	case p.Children >= MaxChildren:
		return fmt.Errorf("a run has at most %d live children; wait for one to end, or stop one", MaxChildren)
	}
	for _, name := range slices.Sorted(maps.Keys(child.Parameters)) {
		if allowed, limited := p.Levels[name]; limited && child.Parameters[name].Ordered && !slices.Contains(allowed, child.With[name]) {
			return fmt.Errorf("a child's %s may not be above its parent's: choose from %v with --with", name, allowed)
		}
	}
	return nil
}

// opens says why the run is not one of a pattern open to R.
func (in Sending) opens(run protocol.Run) error {
	if in.Pattern == nil {
		return errors.New("the run is of no pattern that an admin saved")
	}
	if !slices.Contains(in.Pattern.Senders, "R") {
		return fmt.Errorf("%s is not open to R", run.Pattern.Name)
	}
	pattern := *in.Pattern
	pattern.Process.Hears = run.Process.Hears
	if key := protocol.Difference(pattern, run.Layers); key != "" {
		return fmt.Errorf("the run differs from the newest %s in %s", run.Pattern.Name, key)
	}
	if !slices.Contains(in.Nodes, in.Node) {
		return fmt.Errorf("%s is not among the nodes on the page %s", in.Node, protocol.EnvironmentPage)
	}
	return nil
}

// ChildBranches returns the globs of a run that acts as user and asks for own, if its parent has the
// given ones. A child may always have branches in its own name, and otherwise no more than its parent.
func ChildBranches(own, parent []string, user string) []string {
	switch {
	case parent == nil:
		return own
	case own == nil:
		return append([]string{user + "*"}, parent...)
	}
	return slices.DeleteFunc(slices.Clone(own), func(glob string) bool {
		plain := !strings.ContainsAny(glob, `*?[\`)
		return !strings.HasPrefix(glob, user) && !slices.Contains(parent, glob) && (!plain || !AmongBranches(parent, glob))
	})
}
