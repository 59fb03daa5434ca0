package record

import (
	"context"
	"crypto/rand"
	"errors"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/vault"
)

// AdoptLogin makes a login that exists just like a process user that OCX made.
func (r *Record) AdoptLogin(ctx context.Context, login string) error {
	if err := errors.Join(r.Repo.SetPassword(ctx, login, rand.Text()), r.Repo.SetLetters(ctx, login, madeLetters)); err != nil {
		return err
	}
	_, err := r.Vault.Reserve(ctx, vault.Login{Name: login, Party: authority.Process})
	return err
}

// machineOf returns the clone that a run is bound to. An adopted code names no machine, so that any
// daemon of the node may take the run.
func (x *indexer) machineOf(ctx context.Context, m protocol.Message) (string, error) {
	if m.Clone == "" {
		return "", nil
	}
	if old, err := x.vault.OldClone(ctx, m.To, m.Clone); old || err != nil {
		return "", err
	}
	return m.Clone, nil
}
