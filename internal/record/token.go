package record

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// token returns the proof that a call comes from a run's present attempt. It is derived, not stored,
// so it dies with the attempt.
func (r *Record) token(run Run) string {
	attempt := attemptName(run)
	return attempt + "." + r.Vault.Seal("token "+attempt)
}

func attemptName(run Run) string { return run.Hash + "." + strconv.Itoa(run.State.Attempt) }

// Bearer returns the caller that a run's token signs in.
func (r *Record) Bearer(ctx context.Context, token string) (tool.Caller, error) {
	hash, _, _ := strings.Cut(token, ".")
	run, _, err := r.view().run(ctx, hash)
	if err != nil {
		return tool.Caller{}, err
	}
	attempt := attemptName(run)
	if run.State.Phase != protocol.Running || !r.Vault.Sealed("token "+attempt, strings.TrimPrefix(token, attempt+".")) {
		return tool.Caller{}, tool.Errorf(tool.Unauthenticated, "the token is not that of a running run")
	}
	return r.processOf(ctx, run)
}

// processOf returns a started run as a caller. It never holds a right that the person at the head
// of its line of senders lacks now.
func (r *Record) processOf(ctx context.Context, run Run) (_ tool.Caller, err error) {
	// The name comes from a `started`, which a node could have written by itself.
	made, err := r.Vault.Login(ctx, run.State.User)
	if err != nil {
		return tool.Caller{}, err
	}
	if made.Party != authority.Process {
		return tool.Caller{}, tool.Errorf(tool.Unauthenticated, "run %s has no process user", protocol.Short(run.Hash))
	}
	user, err := r.Repo.User(ctx, run.Head)
	if errors.Is(err, fossil.ErrNotFound) {
		err = nil
	}
	letters := authority.TokenLetters(string(user.Letters))
	if run.Seat.Manages && user.Letters.Any("aM") {
		letters += "M"
	}
	return tool.Caller{Login: run.State.User, Letters: letters, Run: run.Hash}, err
}
