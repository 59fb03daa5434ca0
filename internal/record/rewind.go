package record

import (
	"context"
	"errors"
	"path/filepath"

	"ocx/internal/fossil"
	"ocx/internal/vault"
)

// VaultFile is the name of the vault in a repository's [Folder].
const VaultFile = "vault.db"

// Rewind fits the vault beside a repository to it, when the two were copied one after the other,
// and notes that machines may know of things that the record has lost. Nothing may have them open.
func Rewind(ctx context.Context, repository string) (err error) {
	r := &Record{}
	defer func() { err = errors.Join(err, r.Close()) }()
	if r.Repo, err = fossil.Open(repository); err != nil {
		return err
	}
	if r.Vault, err = vault.Open(ctx, filepath.Join(Folder(repository), VaultFile), r.Repo.ProjectCode(), 0); err != nil {
		return err
	}
	last, err := r.Repo.LastReceipt(ctx)
	if err != nil {
		return err
	}
	return r.Vault.Rewind(ctx, last, r.gone(ctx), false)
}

// noticeRewind finds a repository that has gone back while its vault has not, as when an older copy
// was put in its place. The record goes on from there, as after a restore, and `health` tells of it.
func (r *Record) noticeRewind(ctx context.Context) error {
	seen, seq, _, err := r.Vault.Position(ctx)
	if err != nil {
		return err
	}
	last, err := r.Repo.LastReceipt(ctx)
	if err != nil {
		return err
	}
	newest, err := r.Vault.Judgments(ctx, seq-1, 1)
	if err != nil {
		return err
	}
	// Fossil gives lost receipts' numbers out again, so these may have caught up since.
	lost := false
	if len(newest) > 0 {
		lost, err = r.gone(ctx)(newest[0].Hash)
	}
	if err != nil || !lost && last >= seen {
		return err
	}
	agreed, err := r.lastAgreed(ctx, seq)
	if err != nil {
		return err
	}
	return r.Vault.Rewind(ctx, agreed, r.gone(ctx), true)
}

// lastAgreed returns the receipt of the newest artifact that was judged before any that is gone.
func (r *Record) lastAgreed(ctx context.Context, newest int64) (receipt int64, err error) {
	for seq := int64(0); seq < newest; {
		judgments, err := r.Vault.Judgments(ctx, seq, batch)
		if len(judgments) == 0 {
			return receipt, err
		}
		for _, j := range judgments {
			if gone, err := r.gone(ctx)(j.Hash); gone || err != nil {
				return receipt, err
			}
			a, err := r.Repo.Arrival(ctx, j.Hash)
			if err != nil && !errors.Is(err, fossil.ErrNotFound) {
				return 0, err
			}
			seq, receipt = j.Seq, max(receipt, a.Receipt)
		}
	}
	return receipt, nil
}

func (r *Record) gone(ctx context.Context) func(string) (bool, error) {
	return func(hash string) (bool, error) {
		received, err := r.Repo.Received(ctx, hash)
		return !received && err == nil, err
	}
}
