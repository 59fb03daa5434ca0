package gitmirror

import (
	"context"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/vault"
)

// importLogin is the login that Fossil records for what comes from git. Nobody knows its password.
const importLogin = "git-import"

// loadSize is how much goes into one push. Other writers wait while Fossil takes it.
const loadSize = 4 << 20

// A loader hands blobs to Fossil, in order. Fossil takes one load while the next is being made.
type loader struct {
	mirror *Mirror
	vault  *vault.Vault // nil for a project that has never been served, where all is history

	next    load
	pushing chan error // nil if no push is under way
}

type load struct {
	blobs     []fossil.Blob
	size      int
	artifacts []string
	pairs     []pair
}

func (l *loader) addArtifact(ctx context.Context, b fossil.Blob, pairs ...pair) error {
	l.next.artifacts, l.next.pairs = append(l.next.artifacts, b.Hash), append(l.next.pairs, pairs...)
	return l.addFile(ctx, b)
}

func (l *loader) addFile(ctx context.Context, b fossil.Blob) error {
	l.next.blobs = append(l.next.blobs, b)
	if l.next.size += len(b.Content); l.next.size < loadSize {
		return nil
	}
	return l.start(ctx)
}

func (l *loader) start(ctx context.Context) error {
	if err := l.wait(); err != nil || len(l.next.blobs) == 0 {
		return err
	}
	next, done := l.next, make(chan error, 1)
	l.next, l.pushing = load{}, done
	go func() { done <- l.push(ctx, next) }()
	return nil
}

// wait returns the outcome of the push that is under way, if one is.
func (l *loader) wait() (err error) {
	if l.pushing != nil {
		err, l.pushing = <-l.pushing, nil
	}
	return err
}

// flush returns when Fossil has everything.
func (l *loader) flush(ctx context.Context) error {
	if err := l.start(ctx); err != nil {
		return err
	}
	return l.wait()
}

func (l *loader) push(ctx context.Context, next load) error {
	if err := l.mirror.keep(ctx, next.pairs); err != nil {
		return err
	}
	if l.vault != nil && len(next.artifacts) > 0 {
		if err := l.vault.Vouch(ctx, authority.Sender{Login: importLogin, Party: authority.Import}, next.artifacts); err != nil {
			return err
		}
	}
	if err := l.mirror.repo.PushNamed(ctx, importLogin, next.blobs); err != nil {
		return err
	}
	return l.mirror.confirm(ctx)
}
