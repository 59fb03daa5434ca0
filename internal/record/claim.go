package record

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"ocx/internal/authority"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/store"
	"ocx/internal/tool"
	"ocx/internal/vault"
)

// Vet checks what can be wrong with a valid run only in this project, now: what it names must exist.
// It returns the check-in of each step that opens one.
func (r *Record) Vet(ctx context.Context, spec protocol.Run) (checkins map[string]string, err error) {
	if name := spec.Process.User; name != "" {
		if ok, err := r.available(ctx, vault.Login{Name: name, Party: authority.Process}); !ok {
			return nil, cmp.Or(err, notOurs(name))
		}
	}
	if err := r.vetSecrets(ctx, spec); err != nil {
		return nil, err
	}
	checkins = map[string]string{}
	for _, step := range spec.Workspace {
		if step.Step == protocol.StepCheckout || step.Step == protocol.StepFiles {
			name := spec.Source(step)
			if checkins[name], err = r.Checkin(ctx, name); err != nil {
				return nil, err
			}
		}
	}
	return checkins, nil
}

// Claim gives a run to the first watcher that asks, and the same grant to that watcher ever after.
func (r *Record) Claim(ctx context.Context, node string, claim protocol.Claim) (protocol.Grant, error) {
	run, err := r.heldBy(ctx, node, claim.Attempt)
	if err != nil {
		return protocol.Grant{}, err
	}
	_, owed := run.owed()
	if claim.ID == "" || owed || run.State.Attempt != claim.Number || !run.State.Claimable() && run.State.Phase != protocol.Running {
		return protocol.Grant{}, notOffered(run)
	}
	grant, err := r.grant(ctx, run, claim, "")
	if kind := tool.KindOf(err); run.State.Claimable() && (kind == tool.Invalid || kind == tool.Refused || kind == tool.NotFound) {
		_, err := r.End(ctx, run, protocol.Ended{Outcome: protocol.Refused, Why: tool.Explain(err)}, protocol.Output{})
		return protocol.Grant{}, cmp.Or(err, notOffered(run))
	} else if err != nil {
		return protocol.Grant{}, err
	}

	var opened vault.Once
	if run.State.Claimable() {
		opened, err = r.open(ctx, run, claim, grant)
	} else {
		opened, err = r.Vault.Logged(ctx, openKey(run))
	}
	if err != nil || opened.Owner != claim.ID {
		return protocol.Grant{}, cmp.Or(err, notOffered(run))
	}
	// If the claim is a repeated one, its branch may have moved on since `started` was written.
	_, m, err := r.Message(ctx, opened.Hash)
	if unsent, parseErr := artifact.Parse(opened.Unsent); parseErr == nil {
		m = messageOf(unsent)
	}
	if m.Started != nil && m.Started.Values.Checkin != grant.Checkin {
		return r.grant(ctx, run, claim, m.Started.Values.Checkin)
	}
	return grant, err
}

// open enters a claim's `started` for the run's present attempt, and returns the entry that won it.
func (r *Record) open(ctx context.Context, run Run, claim protocol.Claim, grant protocol.Grant) (vault.Once, error) {
	s, err := r.reporter(ctx, run)
	if err != nil {
		return vault.Once{}, err
	}
	values := protocol.StartedValues{ProcessUser: grant.ProcessUser, Clone: claim.Clone, Checkin: grant.Checkin}
	m := protocol.Message{Re: run.Hash, Started: &protocol.Started{Values: values, Time: time.Now().UTC().Format(time.RFC3339)}}
	started := r.NewReply(s, run.Place, run.Hash, m.Text(fmt.Sprintf("Run %s started on %s.", run.Hash, protocol.Inline(run.Node))))
	if claim.Early {
		return r.undertake(ctx, openKey(run), claim.ID, s, started)
	}
	return r.once(ctx, openKey(run), claim.ID, s, started)
}

// Begin puts the `started` of an early claim on the record, and passes on a stop that came before it.
func (r *Record) Begin(ctx context.Context, node string, claim protocol.Claim) (protocol.Orders, error) {
	run, err := r.heldBy(ctx, node, claim.Attempt)
	if err != nil {
		return protocol.Orders{}, err
	}
	opened, err := r.Vault.Logged(ctx, openKey(run))
	if err != nil || claim.ID == "" || opened.Owner != claim.ID {
		return protocol.Orders{}, cmp.Or(err, notOffered(run))
	}
	if err := r.finish(ctx, opened); err != nil {
		return protocol.Orders{}, err
	}
	run, _, err = r.view().run(ctx, run.Hash)
	return protocol.Orders{Asked: run.State.Asked}, err
}

func notOffered(run Run) error {
	return tool.Errorf(tool.Conflict, "run %s is not there to be taken", protocol.Short(run.Hash))
}

// grant gathers all that a watcher needs to start a run. settled is its check-in, if `started` has named one.
func (r *Record) grant(ctx context.Context, run Run, claim protocol.Claim, settled string) (g protocol.Grant, err error) {
	g = protocol.Grant{Sender: run.Sender.Login, Node: run.Node, Project: r.Repo.ProjectCode(), RepositoryName: r.Name()}
	if g.Run, err = r.Spec(ctx, run); err != nil {
		return g, err
	}
	if run.Seat.Name == "" {
		g.Run.Seat = nil // It does not count, and the node must not give it that seat's cursor.
	}
	if run.Trust == authority.Isolated {
		if g.Run, err = isolate(g.Run, claim); err != nil {
			return g, err
		}
	}
	g.Run.Checkin = cmp.Or(run.Builds, g.Run.Checkin)
	if g.Checkins, err = r.Vet(ctx, g.Run); err != nil {
		return g, err
	}
	g.Checkin = settled
	for _, step := range slices.Backward(g.Run.Workspace) {
		if step.Step == protocol.StepCheckout || step.Step == protocol.StepFiles {
			source := g.Run.Source(step)
			g.Checkin = cmp.Or(settled, g.Checkins[source])
			g.Checkins[source] = g.Checkin
			break
		}
	}
	if g.Checkin == "" && g.Run.Checkin != "" {
		if g.Checkin, err = r.Checkin(ctx, g.Run.Checkin); err != nil {
			return g, err
		}
	}
	if g.ProcessUser, err = r.processUser(ctx, run, g.Run); err != nil {
		return g, err
	}
	if g.CacheKey, err = r.view().cacheKey(ctx, run, g.Run); err != nil {
		return g, err
	}
	if g.Secrets, _, err = r.secretsFor(ctx, g.Run); err != nil {
		return g, err
	}
	if err := r.budget(ctx, run, &g); err != nil {
		return g, err
	}
	if g.Run.Has(protocol.StepPassword) {
		g.Token = r.token(run)
	}
	g.Moved = run.State.Moved
	if g.OwnWork, err = r.ownWork(ctx, run); err != nil {
		return g, err
	}
	restored, err := r.Vault.Restored(ctx)
	if err != nil {
		return g, err
	}
	g.Era = restored.ID
	// The check-ins may be newer than the index, so they are part of what a clone must have.
	code, err := store.One[string](ctx, r.index, `SELECT code FROM position`)
	if _, judged, _ := r.Vault.Judgment(ctx, g.Checkin); !judged {
		code += g.Checkin
	}
	if g.Code = "1:" + code; err == nil {
		err = r.grantBuild(ctx, &g)
	}
	return g, err
}

// Limits returns the limits that a claim would be granted, for a node that must ask a scheduler for room first.
func (r *Record) Limits(ctx context.Context, node string, claim protocol.Claim) (protocol.Limits, error) {
	run, err := r.heldBy(ctx, node, claim.Attempt)
	if err != nil {
		return protocol.Limits{}, err
	}
	if _, owed := run.owed(); owed || !run.State.Claimable() || run.State.Attempt != claim.Number {
		return protocol.Limits{}, notOffered(run) // The node's list is stale, and a job would be wasted.
	}
	spec, err := r.Spec(ctx, run)
	if err == nil && run.Trust == authority.Isolated {
		spec, err = isolate(spec, claim)
	}
	return spec.Limits, err
}
