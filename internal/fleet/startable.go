package fleet

import (
	"context"
	"slices"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Startable says why a session could not be started now, as far as the server can tell.
func Startable(ctx context.Context, r *record.Record, b Bot, session string) error {
	server, err := r.Server(ctx, true)
	if err != nil {
		return err
	}
	run, err := Compose(ctx, r, b, session, 1)
	if err != nil {
		return err
	}
	if _, err = tokensLeft(ctx, r, b, session, run.Limits.Tokens); err != nil {
		return err
	}
	if _, err = post(ctx, r, server, b, run, record.Run{}); err != nil {
		return err
	}
	return findPrograms(ctx, r, b, run)
}

// findPrograms refuses a run that needs a program which each machine of its node has said that it lacks.
func findPrograms(ctx context.Context, r *record.Record, b Bot, run protocol.Run) error {
	node, err := nodeOf(ctx, r, b)
	if err != nil {
		return err
	}
	machines, err := r.Vault.Machines(ctx)
	for _, program := range run.Sandbox.Programs {
		var lacks []bool
		for _, m := range machines {
			if m.Login == node {
				lacks = append(lacks, slices.Contains(m.Lacks, program))
			}
		}
		if len(lacks) > 0 && !slices.Contains(lacks, false) {
			return tool.Errorf(tool.Setup, "the node %s lacks the program %.100q", node, program).WithFix("install it on the PATH of that node's daemon")
		}
	}
	return err
}
