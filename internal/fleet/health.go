package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"ocx/internal/attention"
	"ocx/internal/fleet/grant"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/vault"
)

const (
	// longWait is how long mail may wait for an idle session.
	longWait = time.Hour
	// longStart is how long a session may wait for its node.
	longStart = 5 * time.Minute
)

// Finding is something wrong with a bot, and how to mend it.
type Finding struct {
	What string `json:"what"`
	Fix  string `json:"fix,omitempty"`
}

type findings []Finding

func (f *findings) add(fix, format string, args ...any) {
	*f = append(*f, Finding{fmt.Sprintf(format, args...), fix})
}

// fault adds an error, with its own fix if it has one.
func (f *findings) fault(what string, err error, fix string) {
	if err != nil {
		f.add(cmp.Or(tool.FixOf(err), fix), "%s: %v", what, err)
	}
}

// Health returns what is wrong with the fleet at a time. It writes nothing. Whatever keeps it from
// looking at one bot is a finding too, so that no bot hides another.
func Health(ctx context.Context, r *record.Record, now time.Time) ([]Finding, error) {
	outlook, err := r.Outlook(ctx)
	if err != nil {
		return nil, err
	}
	names, err := Names(ctx, r)
	found := findings{}
	for _, name := range names {
		b, err := Read(ctx, r, name)
		if found.fault("the bot "+name+" cannot be read", err, "ocx wiki-read "+PagePrefix+name); err == nil && !b.Retired {
			found.ofBot(ctx, r, outlook, b, now)
		}
	}
	return found, err
}

// RetiredCaches returns whose caches the runs of retired bots had, once those runs are over.
func RetiredCaches(ctx context.Context, r *record.Record) (owners []protocol.CacheOwner, err error) {
	names, err := Names(ctx, r)
	for _, name := range names {
		b, err := Read(ctx, r, name)
		if err != nil || !b.Retired {
			continue // Health tells of a page that is broken.
		}
		for session := range b.Sessions {
			run, found, err := r.Holder(ctx, b.Seat(session))
			if err != nil {
				return nil, err
			} else if !found || run.State.Phase != protocol.Over {
				continue
			}
			if owner, err := r.CacheOwner(ctx, run); err == nil && !slices.Contains(owners, owner) {
				owners = append(owners, owner)
			}
		}
	}
	return owners, err
}

func (f *findings) ofBot(ctx context.Context, r *record.Record, outlook record.Outlook, b Bot, now time.Time) {
	for _, rule := range b.Allow {
		if err := grant.Check(rule); err != nil {
			f.add(fmt.Sprintf("ocx permission disallow %s --rule %s", b.Name, tool.Quote(rule)), "%s holds a broad grant: %v", b.Name, err)
		}
	}
	kit, kitErr := KitOf(ctx, r, b)
	f.fault("no session of "+b.Name+" can start", kitErr, "ocx rules build "+b.Name)
	if warning := kit.Warning(); warning != "" {
		f.add("ocx rules build "+b.Name+" --show", "%s: %s", b.Name, warning)
	}
	for _, session := range b.SessionNames() {
		if !b.Wanted(session) {
			continue
		}
		s, err := sightOf(ctx, r, outlook, b, session)
		if f.fault("cannot look at "+s.seat, err, "ocx roster"); err != nil {
			continue
		}
		if kitErr == nil {
			f.fault(s.seat+" would be refused", s.refusal, fmt.Sprintf("ocx session change %s %s", b.Name, session))
		}
		f.ofSession(s, now)
	}
}

// A sight is what can be seen of a session that is wanted.
type sight struct {
	bot, session, seat string

	refusal   error      // why it could not be started now
	run       record.Run // the zero Run if it never was
	lastEnd   string     // how its last attempt ended
	stale     bool
	attention attention.Attention
	progress  vault.Progress
	mail      []record.Post
	spent     protocol.Spent // by all the runs that share each limit
	tokens    int64          // its pattern's limit
}

func sightOf(ctx context.Context, r *record.Record, outlook record.Outlook, b Bot, session string) (s sight, err error) {
	s = sight{bot: b.Name, session: session, seat: b.Seat(session), refusal: Startable(ctx, r, b, session)}
	if s.run, _, err = r.Holder(ctx, s.seat); s.run.Hash == "" {
		return s, err
	}
	if current, err := Compose(ctx, r, b, session, s.run.Seat.Number); err == nil {
		s.stale, s.tokens = current.Seat.Digest != s.run.Seat.Digest, current.Limits.Tokens
	}
	if s.run.State.Ended != "" {
		_, m, err := r.Message(ctx, s.run.State.Ended)
		if err != nil {
			return s, err
		}
		if m.Ended != nil {
			s.lastEnd = fmt.Sprintf("; its last end: %.300s", m.Ended.Summary())
		}
	}
	if s.attention, err = outlook.Attention(ctx, s.run); err != nil {
		return s, err
	}
	var progressErr, mailErr, spentErr error
	s.progress, progressErr = r.Vault.Progress(ctx, s.run.Hash)
	s.mail, mailErr = r.Unanswered(ctx, s.run)
	s.spent, spentErr = r.Spent(ctx, s.run.Hash)
	s.spent.Total, err = spentSinceRenewal(ctx, r, b, session)
	return s, cmp.Or(progressErr, mailErr, spentErr, err)
}

func (f *findings) ofSession(s sight, now time.Time) {
	state, restart, status := s.run.State, "ocx restart "+s.seat, "ocx status "+protocol.Short(s.run.Hash)
	switch {
	case s.run.Hash == "" || state.Phase == protocol.Over || state.Phase == protocol.Paused:
		if s.refusal == nil {
			f.add(fmt.Sprintf("ocx fleet up --bot %s --session %s", s.bot, s.session), "%s is wanted, but is not running%s", s.seat, s.lastEnd)
		}
		return
	case s.attention.Need == attention.Stuck && state.Strikes > 0:
		f.add(s.attention.Fix, "%s %s%s", s.seat, s.attention.Words(), s.lastEnd)
	case s.attention.Need == attention.Stuck:
		f.add(s.attention.Fix, "%s %s", s.seat, s.attention.Words())
	case state.Claimable() && now.Sub(state.Since) > longStart:
		f.add("on its machine: ocx daemon", "%s has waited for the node %s since %s", s.seat, s.run.Node, stamp(state.Since))
	case state.Phase != protocol.Running, !s.attention.Until.IsZero():
	case s.progress.Activity == protocol.Blocked:
		f.add(status, "%s is blocked: %s", s.seat, s.progress.Detail)
	case s.progress.Activity == protocol.Idle && slices.ContainsFunc(s.mail, func(p record.Post) bool { return now.Sub(p.Time) > longWait }):
		f.add(restart, "%s is idle, but mail waits for it: %d in all, the oldest since %s", s.seat, len(s.mail), stamp(s.mail[0].Time))
	}
	if s.stale && s.refusal == nil {
		f.add(restart, "%s runs on older settings, rules or skills", s.seat)
	}
	if usage := "ocx usage " + protocol.Short(s.run.Hash); nearly(s.spent.Total, s.tokens) {
		f.add(restart, "%s has spent %d of the %d tokens at which its run ends", s.seat, s.spent.Total, s.tokens)
	} else if nearly(s.spent.Today, s.run.TokensPerDay) {
		f.add(usage, "%s has spent %d of its %d tokens for the day", s.seat, s.spent.Today, s.run.TokensPerDay)
	}
}

func nearly(spent, limit int64) bool { return limit > 0 && spent >= limit-limit/10 }

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
