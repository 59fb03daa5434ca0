package record

import (
	"context"

	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// Environment returns the last version of the project's environment that an admin sent. With none,
// it is empty. One that cannot be read is an error of kind Invalid.
func (r *Record) Environment(ctx context.Context) (protocol.Environment, error) {
	page, err := r.TrustedPage(ctx, protocol.EnvironmentPage)
	if err != nil {
		return protocol.Environment{}, err
	}
	return EnvironmentIn(page.Text)
}

// EnvironmentIn returns the environment that a saved version of its page holds.
func EnvironmentIn(page string) (protocol.Environment, error) {
	e, err := protocol.ParseEnvironment(page)
	if err != nil {
		return protocol.Environment{}, tool.Errorf(tool.Invalid, "an admin must mend the wiki page %s: %w", protocol.EnvironmentPage, err)
	}
	return e, nil
}
