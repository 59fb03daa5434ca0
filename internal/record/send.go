package record

import (
	"context"
	"errors"
	"strings"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// MaySend says whether the index would take a run that s sent to node now. The node may still refuse
// an isolated one.
func (r *Record) MaySend(ctx context.Context, s authority.Sender, node string, spec protocol.Run) error {
	in, err := r.view().sending(ctx, s, node, spec)
	if err != nil {
		return err
	}
	_, err = authority.MaySend(s, spec, in)
	return Refusal(err)
}

// Trusts reports whether a run that s sent to node now would be taken, and need not be isolated.
func (r *Record) Trusts(ctx context.Context, s authority.Sender, node string, spec protocol.Run) (bool, error) {
	in, err := r.view().sending(ctx, s, node, spec)
	if err != nil {
		return false, err
	}
	trust, refusal := authority.MaySend(s, spec, in)
	return refusal == nil && trust != authority.Isolated, nil
}

// sending looks up what the rules need to know around a run.
func (v view) sending(ctx context.Context, s authority.Sender, node string, spec protocol.Run) (authority.Sending, error) {
	in := authority.Sending{Node: node}
	if s.Admin() {
		return in, nil
	}
	if parent, found, err := v.run(ctx, s.Run); err != nil {
		return in, err
	} else if found {
		children, err := v.children(ctx, parent.Hash, true)
		if err != nil {
			return in, err
		}
		in.Parent = &authority.Parent{Depth: parent.Depth, Children: len(children), Levels: parent.Levels}
	}
	if spec.Pattern == nil || !strings.HasPrefix(spec.Pattern.Name, protocol.PatternPrefix) {
		return in, nil
	}
	page, pageErr := v.page(ctx, spec.Pattern.Name, true)
	environmentPage, err := v.page(ctx, protocol.EnvironmentPage, true)
	// A page that is broken or gone opens nothing.
	environment, broken := protocol.ParseEnvironment(environmentPage.Text)
	if composed, err := spec.Compose(page.Text, func() (protocol.Environment, error) { return environment, broken }); err == nil {
		in.Pattern, in.Nodes = &composed.Layers, environment.Nodes
	}
	return in, errors.Join(pageErr, err)
}

// isolate holds a run to what its node allows an isolated one.
func isolate(spec protocol.Run, claim protocol.Claim) (protocol.Run, error) {
	if claim.RSendersFault != "" {
		return spec, tool.Errorf(tool.Refused, "the node takes no isolated run until its settings are mended: %s", claim.RSendersFault)
	}
	spec, err := authority.Isolate(spec, claim.RSenders)
	return spec, Refusal(err)
}
