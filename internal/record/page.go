package record

import (
	"context"
	"time"

	"ocx/internal/authority"
	"ocx/internal/fossil/artifact"
	"ocx/internal/store"
	"ocx/internal/vault"
)

// Page is one version of a wiki page.
type Page struct {
	Name   string           `json:"name"`
	Hash   string           `json:"hash"`
	Sender authority.Sender `json:"sender"`
	Time   time.Time        `json:"time"`
	Text   string           `json:"-"` // empty if the page was deleted
}

func (x *indexer) enterPage(ctx context.Context, j vault.Judgment, a *artifact.Artifact) error {
	p := Page{Name: a.Page, Hash: j.Hash, Sender: j.Sender, Time: j.Time}
	if err := x.notePattern(ctx, p, a.Text, j.Seq); err != nil {
		return err
	}
	return store.Exec(ctx, x.db, `INSERT INTO page VALUES (?, ?, ?, ?)`, p.Name, j.Seq, store.JSON{V: p}, authority.Vouches(j.Sender, p.Name))
}

// Page returns the version of a page that the server received last, from anyone, or the zero Page.
func (r *Record) Page(ctx context.Context, name string) (Page, error) {
	return r.view().page(ctx, name, false)
}

// TrustedPage returns the last version of a page from a sender who can vouch for it, or the zero Page.
func (r *Record) TrustedPage(ctx context.Context, name string) (Page, error) {
	return r.view().page(ctx, name, true)
}

func (v view) page(ctx context.Context, name string, trusted bool) (Page, error) {
	p, found, err := store.Object[Page](ctx, v.db, `SELECT page FROM page WHERE name = ? AND trusted >= ? ORDER BY seq DESC LIMIT 1`, name, trusted)
	if !found {
		return p, err
	}
	a, err := v.read(ctx, p.Hash)
	if a != nil {
		p.Text = a.Text
	}
	return p, err
}

// PageNames returns the names of the pages that begin with prefix, sorted.
func (r *Record) PageNames(ctx context.Context, prefix string) ([]string, error) {
	return store.Column[string](ctx, r.index, `SELECT DISTINCT name FROM page WHERE name >= ? AND name < ? ORDER BY name`, prefix, prefix+"\U0010FFFF")
}

// NewVersion composes the next version of a page, keeping its markup.
func (r *Record) NewVersion(ctx context.Context, s authority.Sender, name, text string) (*artifact.Artifact, error) {
	a := &artifact.Artifact{Kind: artifact.Wiki, Date: r.pusher.now(), User: s.Login, Page: name, Mimetype: markdown, Text: text}
	last, err := r.Page(ctx, name)
	if last.Hash == "" {
		return a, err
	}
	previous, err := r.view().read(ctx, last.Hash)
	if previous != nil {
		a.Parents, a.Mimetype = []string{last.Hash}, previous.Mimetype
	}
	return a, err
}
