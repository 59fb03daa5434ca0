// Package record is a served repository as OCX understands it: threads, runs, patterns and feeds,
// each artifact with its true sender.
//
// Three things hold it, and each follows from the one before:
//
//	the repository  Fossil's file: every artifact, and the receipt it came under
//	the vault       one judgment for each artifact, in order: who sent it, with what letters
//	the index       what those artifacts add up to; it can be deleted, and is made again
//
// [Record.CatchUp] carries news along that chain, and every call begins with it. Writes never touch
// the index: they pass the write door ([Record.Write]) into the repository, and come back as news.
// So what OCX writes and what another client pushes are read by the same rules.
//
// The server writes every `started` and `ended`. Each is logged in the vault under a key that names
// its run and attempt before it is pushed, and that is the compare-and-set which lets several nodes,
// a stop and a crash all race safely, across processes too.
package record

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/root"
	"ocx/internal/store"
	"ocx/internal/throttle"
	"ocx/internal/tool"
	"ocx/internal/vault"
)

// Record is one served repository. It is safe for concurrent use.
type Record struct {
	Repo  *fossil.Repo
	Vault *vault.Vault
	// Reserve is the space that is kept back for the time when the disk is full.
	Reserve *root.Reserve

	// AlsoSettle writes what a layer above owes the record. If it is set, that is before the record is in use.
	AlsoSettle func(context.Context, *Record) error

	index     *store.DB
	pusher    pusher
	waits     waits
	polls     polls
	summonses summonses
	redactors redactors

	largeTurns throttle.Places

	catching sync.Mutex // guards the two fields below, and lets one goroutine catch up at a time
	phantoms []string   // as last seen
	indexed  int64      // the last judgment that waiters have heard of
}

// Folder returns the folder, beside a repository, of its vault and index.
func Folder(repository string) string { return repository + ".ocx" }

// Open opens a repository for serving. What it holds when it is first opened is history.
func Open(ctx context.Context, repository string) (_ *Record, err error) {
	r := &Record{largeTurns: make(throttle.Places, 1)}
	defer func() {
		if err != nil {
			err = tool.Errorf(tool.Setup, "cannot serve %s: %w", repository, errors.Join(err, r.Close()))
		}
	}()
	// One file has one vault, by whatever name it is reached.
	if repository, err = filepath.Abs(repository); err != nil {
		return nil, err
	}
	path, err := filepath.EvalSymlinks(repository)
	if err != nil {
		return nil, err
	}
	r.Reserve = root.ReserveIn(Folder(path))
	if r.Reserve.Exhausted() {
		r.Reserve.Spend(ctx) // SQLite needs room even to read a file.
	}
	if r.Repo, err = fossil.Open(path); err != nil {
		return nil, err
	}
	if err := errors.Join(r.Repo.Tune(ctx), os.MkdirAll(Folder(path), 0o700)); err != nil {
		return nil, err
	}
	last, err := r.Repo.LastReceipt(ctx)
	if err != nil {
		return nil, err
	}
	if r.Vault, err = vault.Open(ctx, filepath.Join(Folder(path), VaultFile), r.Repo.ProjectCode(), last); err != nil {
		return nil, err
	}
	if err := errors.Join(r.noticeRewind(ctx), r.rememberLetters(ctx)); err != nil {
		return nil, err
	}
	if err := r.openIndex(ctx); err != nil {
		return nil, err
	}
	return r, r.CatchUp(ctx)
}

// Close closes the record's files.
func (r *Record) Close() (err error) {
	if r.index != nil {
		err = r.index.Close()
	}
	if r.Vault != nil {
		err = errors.Join(err, r.Vault.Close())
	}
	if r.Repo != nil {
		err = errors.Join(err, r.Repo.Close())
	}
	return err
}

// Name returns the repository's name: that of its file, without the ending.
func (r *Record) Name() string {
	base := filepath.Base(r.Repo.Path)
	return strings.TrimSuffix(base, filepath.Ext(base))
}

// Of returns the record that a server tool is called on.
func Of(call *tool.Call) *Record { return call.Env.(*Record) }

// For returns the record of a call, and the caller as the sender of what the call writes.
func For(ctx context.Context, call *tool.Call) (*Record, authority.Sender, error) {
	s, err := Of(call).Sender(ctx, call.Caller)
	return Of(call), s, err
}

// CatchUp brings the vault and the index up to date with the repository.
func (r *Record) CatchUp(ctx context.Context) error {
	// Others wait on this work, so it does not end with the caller that happened to start it.
	ctx = context.WithoutCancel(ctx)
	r.catching.Lock()
	defer r.catching.Unlock()
	last, err := r.judge(ctx)
	if err != nil || last == r.indexed {
		return err
	}
	return r.apply(ctx)
}
