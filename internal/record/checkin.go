package record

import (
	"context"
	"errors"
	"time"

	"ocx/internal/authority"
	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/store"
	"ocx/internal/tool"
	"ocx/internal/vault"
)

// The table checkin holds what someone sent while OCX served the repository. The table claim holds
// the tags that may be verdicts, on any check-in: a tag can come before its check-in does.
const reviewSchema = `
CREATE TABLE checkin(seq INTEGER PRIMARY KEY, hash TEXT NOT NULL UNIQUE, run TEXT NOT NULL,
	work INT NOT NULL, audited INT NOT NULL, checkin TEXT NOT NULL);
CREATE INDEX checkin_run ON checkin(run, seq);
CREATE INDEX checkin_unaudited ON checkin(seq) WHERE work AND NOT audited;
CREATE TABLE claim(checkin TEXT NOT NULL, artifact TEXT NOT NULL, claim TEXT NOT NULL);
CREATE INDEX claim_checkin ON claim(checkin);
CREATE INDEX claim_artifact ON claim(artifact);
`

// Checkin is a check-in, with the verdicts that stand on it.
type Checkin struct {
	Hash    string           `json:"hash"`
	Branch  string           `json:"branch"` // where it is now
	Comment string           `json:"comment"`
	Sender  authority.Sender `json:"sender"` // if Seq is 0, only a login that it goes by
	Time    time.Time        `json:"time"`   // of its receipt; if Seq is 0, as it claims
	Seq     int64            `json:"seq"`    // 0 for history, and for what has no sender
	CI      *Verdict         `json:"ci,omitempty"`
	Audit   *Verdict         `json:"audit,omitempty"` // a fail, if any auditor's fail stands
	Trial   bool             `json:"trial,omitempty"` // it is part of a battery's trial, and holds none of the project's code
}

func (x *indexer) enterCheckin(ctx context.Context, j vault.Judgment) error {
	if j.Sender.Party == "" || j.Sender.Party == authority.History {
		return nil
	}
	a, err := x.manifest(ctx, j.Hash)
	if a == nil {
		return err
	}
	c := Checkin{Hash: j.Hash, Comment: clip(a.Comment, protocol.MaxAudit), Sender: j.Sender, Time: j.Time, Seq: j.Seq}
	if c.Branch, err = x.repo.Branch(ctx, c.Hash); err != nil && !errors.Is(err, fossil.ErrNotFound) {
		return err
	}
	if c.Trial, err = x.isTrial(ctx, c, a); err != nil {
		return err
	}
	var work bool
	if j.Sender.Party != authority.Import { // What git's users commit is reviewed where they commit it.
		if work, err = x.isWork(ctx, c.Hash, a); err != nil {
			return err
		}
	}
	if err := store.Exec(ctx, x.db, `INSERT INTO checkin VALUES (?, ?, ?, ?, 0, ?)`, c.Seq, c.Hash, c.Sender.Run, work, store.JSON{V: c}); err != nil {
		return err
	}
	listeners, err := x.runs(ctx, `INDEXED BY run_open WHERE open AND run ->> 'session' AND run -> 'checkins' NOTNULL`)
	for _, l := range listeners {
		// No guard counts check-ins, so a session that was given its own could feed itself for ever.
		if !c.Trial && l.Hash != c.Sender.Run && authority.AmongBranches(l.Checkins, c.Branch) {
			err = errors.Join(err, x.give(ctx, l, c.Seq, c.Hash, protocol.FromEvent))
		}
	}
	return errors.Join(err, x.markAudited(ctx, c))
}

// manifest is read for a check-in, which its author may have signed.
func (v view) manifest(ctx context.Context, hash string) (*artifact.Artifact, error) {
	content, err := v.repo.Content(ctx, hash)
	if errors.Is(err, fossil.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if a, err := artifact.Parse(artifact.Unsigned(content)); err == nil {
		return a, nil
	}
	// Fossil's laxer parser took it, so it must not slip past the reviewers.
	return &artifact.Artifact{Kind: artifact.Checkin}, nil
}

// checkin returns a check-in as it arrived, if the index has it.
func (v view) checkin(ctx context.Context, hash string) (Checkin, bool, error) {
	return store.Object[Checkin](ctx, v.db, `SELECT checkin FROM checkin WHERE hash = ?`, hash)
}

// CheckinInfo returns the check-in with that full hash, be it new, history or imported.
func (r *Record) CheckinInfo(ctx context.Context, hash string) (Checkin, error) {
	c, err := r.view().checkinInfo(ctx, hash)
	if errors.Is(err, fossil.ErrNotFound) {
		err = tool.Errorf(tool.NotFound, "%.80q is no check-in of this project", hash)
	}
	return c, err
}

func (v view) checkinInfo(ctx context.Context, hash string) (Checkin, error) {
	branch, err := v.repo.Branch(ctx, hash)
	if err != nil {
		return Checkin{}, err
	}
	c, found, err := v.checkin(ctx, hash)
	if err == nil && !found {
		c, err = v.unindexed(ctx, hash)
	}
	if err != nil {
		return c, err
	}
	c.Branch = branch
	return v.judged(ctx, c)
}

// unindexed describes a check-in from the repository alone. Its login serves only to keep that
// user from auditing it.
func (v view) unindexed(ctx context.Context, hash string) (Checkin, error) {
	a, err := v.manifest(ctx, hash)
	if a == nil {
		return Checkin{}, errors.Join(err, fossil.ErrNotFound)
	}
	arrival, err := v.repo.Arrival(ctx, hash)
	login := arrival.Sender
	if login == "" {
		login = a.User
	}
	return Checkin{Hash: hash, Comment: clip(a.Comment, protocol.MaxAudit), Sender: authority.Sender{Login: login}, Time: a.Date}, err
}

// CheckinsOf returns the check-ins that came with the token of the run with that hash, oldest first.
func (r *Record) CheckinsOf(ctx context.Context, run string) ([]Checkin, error) {
	all, _, err := r.view().checkins(ctx, "", -1, `WHERE run = ? AND run != ''`, run)
	return all, err
}

// Unaudited returns the oldest check-ins, up to limit, that are work on which no audit stands, and
// how many there are in all. A branch or a hash, if not empty, narrows them to that. Those of
// trials are given only to one who names them so.
func (r *Record) Unaudited(ctx context.Context, branch, hash string, limit int) ([]Checkin, int, error) {
	return r.view().checkins(ctx, branch, limit,
		`WHERE work AND NOT audited AND ?1 IN ('', hash) AND (?1 || ?2 != '' OR checkin -> 'trial' ISNULL)`, hash, branch)
}

// checkins leaves out those that have been shunned. A negative limit is none.
func (v view) checkins(ctx context.Context, branch string, limit int, where string, args ...any) (list []Checkin, total int, err error) {
	hashes, err := store.Column[string](ctx, v.db, `SELECT hash FROM checkin `+where+` ORDER BY seq`, args...)
	for _, hash := range hashes {
		on, err := v.repo.Branch(ctx, hash)
		if errors.Is(err, fossil.ErrNotFound) || err == nil && branch != "" && on != branch {
			continue
		} else if err != nil {
			return nil, 0, err
		}
		if total++; len(list) == limit {
			continue
		}
		c, err := v.checkinInfo(ctx, hash)
		if err != nil {
			return nil, 0, err
		}
		list = append(list, c)
	}
	return list, total, err
}

// Checkin returns the check-in that name means: a branch's tip, a hash or its prefix, or a URL that holds one.
func (r *Record) Checkin(ctx context.Context, name string) (string, error) {
	hash, err := r.Repo.Checkin(ctx, name)
	if prefix, notHash := protocol.Prefix(name); errors.Is(err, fossil.ErrNotFound) && notHash == nil {
		hash, err = r.Repo.Checkin(ctx, prefix)
	}
	switch {
	case errors.Is(err, fossil.ErrNotFound):
		return "", tool.Errorf(tool.NotFound, "%.80q is no branch or check-in of this project", name)
	case errors.Is(err, fossil.ErrAmbiguous):
		return "", tool.Errorf(tool.Invalid, "several check-ins begin with %s; give more of the hash", name)
	}
	return hash, err
}
