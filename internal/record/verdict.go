package record

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"ocx/internal/authority"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/store"
	"ocx/internal/vault"
)

// Verdict is a build's or an auditor's word on a check-in.
type Verdict struct {
	Pass    bool      `json:"pass"`
	From    string    `json:"from" doc:"the auditor, or the build's node"`
	Note    string    `json:"note,omitempty"`
	Against string    `json:"against,omitempty" doc:"what the check-in was judged against"`
	Run     string    `json:"run,omitempty" doc:"the build, or the run that audited"`
	Time    time.Time `json:"time"`
}

// Word returns protocol.Pass or protocol.Fail, or "" for no verdict.
func (v *Verdict) Word() string {
	switch {
	case v == nil:
		return ""
	case v.Pass:
		return protocol.Pass
	}
	return protocol.Fail
}

// A claim is one tag of a control artifact.
type claim struct {
	authority.Claim
	Checkin string    `json:"checkin"`
	Run     string    `json:"run,omitempty"`
	Time    time.Time `json:"time"`
}

func (c claim) verdict() *Verdict {
	return &Verdict{Pass: c.Word == protocol.Pass, From: c.By.Sender.Login, Note: c.Note, Against: c.Against, Run: c.Run, Time: c.Time}
}

// voice places a sender by the runs above it.
func (v view) voice(ctx context.Context, s authority.Sender) (authority.Voice, error) {
	var line []authority.Run
	for hash := s.Run; hash != ""; {
		run, _, err := v.run(ctx, hash)
		if err != nil {
			return authority.Voice{}, err
		}
		line, hash = append(line, run.Run), run.Sender.Run
	}
	return authority.VoiceOf(s, line), nil
}

// MayAudit refuses s if its audit of the check-in would not count.
func (r *Record) MayAudit(ctx context.Context, s authority.Sender, c Checkin) error {
	v := r.view()
	auditor, err := v.voice(ctx, s)
	if err != nil {
		return err
	}
	author, err := v.voice(ctx, c.Sender)
	return cmp.Or(err, Refusal(authority.MayAudit(auditor, author)))
}

// enterClaims notes the verdicts among the tags of a control artifact.
func (x *indexer) enterClaims(ctx context.Context, j vault.Judgment, a *artifact.Artifact) error {
	if a == nil || j.Sender.Party == "" || j.Sender.Party == authority.History {
		return nil
	}
	by, err := x.voice(ctx, j.Sender)
	if err != nil {
		return err
	}
	for _, t := range a.Tags {
		said, ok := authority.ClaimOf(t, by)
		c := claim{Claim: said, Checkin: t.Target, Run: j.Sender.Run, Time: j.Time}
		if ok && c.Tag == protocol.TagCI {
			c.Run, err = x.buildBehind(ctx, j.Sender, c.Checkin, a)
			ok = c.Run != ""
		}
		if ok {
			err = x.enterClaim(ctx, j, c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *indexer) enterClaim(ctx context.Context, j vault.Judgment, c claim) error {
	c.Note, c.Against = clip(c.Note, protocol.MaxAudit), clip(c.Against, protocol.MaxAudit)
	if err := store.Exec(ctx, x.db, `INSERT INTO claim VALUES (?, ?, ?)`, c.Checkin, j.Hash, store.JSON{V: c}); err != nil {
		return err
	}
	checkin, found, err := x.checkin(ctx, c.Checkin)
	if !found {
		return err
	}
	maker, err := x.toBeTold(ctx, c, checkin)
	if maker.Hash != "" {
		// Even a person's verdict is no word in the thread, so it adds to turns_without_person.
		err = x.give(ctx, maker, j.Seq, j.Hash, protocol.FromRun)
	}
	return errors.Join(err, x.markAudited(ctx, checkin))
}

// toBeTold returns the open session that made a check-in, if the claim is a fail that counts.
func (v view) toBeTold(ctx context.Context, c claim, checkin Checkin) (Run, error) {
	maker, found, err := v.run(ctx, checkin.Sender.Run)
	if !found || !maker.Session || maker.State.Phase == protocol.Over || c.Word != protocol.Fail {
		return Run{}, err
	}
	author, err := v.voice(ctx, checkin.Sender)
	if err != nil || authority.Standing(c.Tag, author, []authority.Claim{c.Claim}) < 0 {
		return Run{}, err
	}
	return maker, nil
}

func (x *indexer) markAudited(ctx context.Context, c Checkin) error {
	c, err := x.judged(ctx, c)
	if err != nil {
		return err
	}
	return store.Exec(ctx, x.db, `UPDATE checkin SET audited = ? WHERE hash = ?`, c.Audit != nil, c.Hash)
}

// judged returns c with the verdicts that stand on it.
func (v view) judged(ctx context.Context, c Checkin) (Checkin, error) {
	claims, err := store.Objects[claim](ctx, v.db, `SELECT claim FROM claim WHERE checkin = ? ORDER BY rowid`, c.Hash)
	if len(claims) == 0 {
		return c, err
	}
	author, err := v.voice(ctx, c.Sender)
	said := make([]authority.Claim, len(claims))
	for i := range claims {
		said[i] = claims[i].Claim
	}
	if i := authority.Standing(protocol.TagCI, author, said); i >= 0 {
		c.CI = claims[i].verdict()
	}
	if i := authority.Standing(protocol.TagAudited, author, said); i >= 0 {
		c.Audit = claims[i].verdict()
	}
	return c, err
}

func (v view) claimsIn(ctx context.Context, hash string) ([]claim, error) {
	return store.Objects[claim](ctx, v.db, `SELECT claim FROM claim WHERE artifact = ? ORDER BY rowid`, hash)
}

// AuditIn returns the audit of a check-in that the artifact with that hash gave, as the repository
// kept it. It returns nil if there is none.
func (r *Record) AuditIn(ctx context.Context, hash, checkin string) (*Verdict, error) {
	claims, err := r.view().claimsIn(ctx, hash)
	i := slices.IndexFunc(claims, func(c claim) bool { return c.Tag == protocol.TagAudited && c.Checkin == checkin && c.Word != "" })
	if i < 0 {
		return nil, err
	}
	return claims[i].verdict(), nil
}

// codeLine returns the line for a delivery that is no post: a check-in, or a failing verdict. An
// artifact that fails several of the session's check-ins gives a line for each.
func (r *Record) codeLine(ctx context.Context, session, hash string) (string, error) {
	v := r.view()
	if c, found, err := v.checkin(ctx, hash); found || err != nil {
		return protocol.CheckinLine(c.Hash, c.Branch, c.Sender.Login, c.Comment), err
	}
	claims, err := v.claimsIn(ctx, hash)
	var lines []string
	for _, c := range claims {
		checkin, _, err := v.checkin(ctx, c.Checkin)
		if err != nil {
			return "", err
		}
		if maker, err := v.toBeTold(ctx, c, checkin); err != nil {
			return "", err
		} else if maker.Hash != session {
			continue
		}
		if c.Tag == protocol.TagCI {
			if c.Note, err = r.logEnd(ctx, c.Run); err != nil {
				return "", err
			}
		}
		lines = append(lines, protocol.VerdictLine(c.Tag, c.Checkin, c.By.Sender.Login, c.Note))
	}
	return strings.Join(lines, "\n"), err
}
