package gitmirror

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"time"

	"ocx/internal/fossil"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Progress tells a person who is watching how far an import has come.
type Progress func(format string, args ...any)

// A Report says what an import or an update did.
type Report struct {
	Upstream string       `json:"upstream"`
	Commits  int          `json:"commits" doc:"how many became check-ins"`
	Moved    []string     `json:"moved,omitempty" doc:"the branches that are new, or have moved"`
	Diverged []Divergence `json:"diverged,omitempty" doc:"the branches that have moved both here and upstream"`
	Notes    []string     `json:"notes,omitempty" doc:"what did not come along as it is"`
}

// A Divergence is a branch that has work of its own, and so was not moved.
type Divergence struct {
	Branch string `json:"branch"`
	Aside  string `json:"aside" doc:"the branch that has upstream's commits"`
}

// Fix returns the command that brings the two sides together.
func (d Divergence) Fix() string {
	if d.Branch == fossil.Trunk {
		return "ocx land " + tool.Quote(d.Aside) + " --force --push"
	}
	return "fossil update " + tool.Quote(d.Branch) + " && fossil merge " + tool.Quote(d.Aside) + " && fossil commit"
}

// Import makes a repository at path, and its mirror, from a source that it only reads. With a depth,
// it takes that many commits of each branch. If it fails, the caller clears away what it left.
func Import(ctx context.Context, source Source, depth int, path, admin string, progress Progress) (report Report, err error) {
	if err := fossil.InitBare(ctx, path, admin); err != nil {
		return report, err
	}
	repo, err := fossil.Open(path)
	if err != nil {
		return report, err
	}
	progress("Fetching %s.", source)
	err = With(ctx, repo, func(m *Mirror) (err error) {
		const sha3 = "2" // Fossil's number for the way that a new repository names its artifacts.
		if err := cmp.Or(repo.SetConfig(ctx, map[string]string{"hash-policy": sha3}), m.fetch(ctx, source, depth)); err != nil {
			return err
		}
		if err := m.Change(ctx, func(s *State) { s.Upstream = source.Location }); err != nil {
			return err
		}
		report, err = m.bringIn(ctx, nil, progress)
		return err
	})
	if err := errors.Join(err, repo.Close()); err != nil || report.Commits > 0 {
		return report, err
	}
	// Git has no commit yet, and a run needs a check-in to start from.
	return report, cmp.Or(os.Remove(path), fossil.Init(ctx, path, admin))
}

// Remember keeps a source's login in the vault, for updates.
func Remember(ctx context.Context, r *record.Record, source Source) error {
	return r.Vault.SetUpstreamLogin(ctx, source.login.String())
}

// ErrNoUpstream is the error of a project that does not come from git.
var ErrNoUpstream = &tool.Error{Kind: tool.Conflict, Why: "this project has no upstream in git", Fix: "on its server: ocx project NAME --update --from URL"}

// fetchPatience bounds the fetch of an update, which nobody may be watching.
const fetchPatience = time.Hour

// Update brings in what upstream has gained. A source that is not zero becomes the upstream, if it can be fetched.
func Update(ctx context.Context, r *record.Record, source Source, progress Progress) (report Report, err error) {
	given := source.Location != ""
	if !given && !Exists(r.Repo) {
		return report, ErrNoUpstream
	}
	err = With(ctx, r.Repo, func(m *Mirror) error {
		return m.locked(ctx, upstreamLock, func() (err error) {
			// Read any sooner, it could undo a change of upstream, and leave the new token with the old host.
			if !given {
				if source, err = upstreamOf(ctx, r); err != nil {
					return err
				}
			}
			// A webhook that comes from now on is about something that this fetch may miss.
			if err := m.Change(ctx, func(s *State) { s.Due, s.Owed, s.Tried = false, s.Due || s.Owed, time.Now() }); err != nil {
				return err
			}
			progress("Fetching %s.", source)
			bounded, cancel := context.WithTimeout(ctx, fetchPatience)
			defer cancel()
			err = m.fetch(bounded, source, 0)
			if err != nil && given {
				return err
			}
			if given {
				err = m.moveTo(context.WithoutCancel(ctx), r, source)
			}
			if err == nil {
				err = m.locked(ctx, mapLock, func() (err error) {
					report, err = m.bringIn(ctx, r.Vault, progress)
					return err
				})
			}
			return cmp.Or(err, m.Change(ctx, func(s *State) { s.note(report, err) }))
		})
	})
	return report, cmp.Or(err, r.CatchUp(ctx))
}

// moveTo makes a source the upstream. Wherever it is cut off, no host is left with the other's token.
func (m *Mirror) moveTo(ctx context.Context, r *record.Record, source Source) error {
	if err := Remember(ctx, r, Source{}); err != nil {
		return err
	}
	if err := m.Change(ctx, func(s *State) { s.Upstream = source.Location }); err != nil {
		return err
	}
	if err := m.db.Flush(ctx); err != nil { // Or a power cut could leave the new token with the old host.
		return err
	}
	return Remember(ctx, r, source)
}

// note keeps how an update ended.
func (s *State) note(report Report, err error) {
	if s.Owed = false; err != nil {
		s.Trouble = err.Error()
		return
	}
	s.Trouble, s.Diverged = "", report.Diverged
}

func upstreamOf(ctx context.Context, r *record.Record) (Source, error) {
	state, err := StateOf(ctx, r.Repo)
	if err != nil || state.Upstream == "" {
		return Source{}, cmp.Or[error](err, ErrNoUpstream)
	}
	userinfo, err := r.Vault.UpstreamLogin(ctx)
	source := Source{Location: state.Upstream}
	if u, _ := url.Parse("//" + userinfo + "@host"); u != nil && userinfo != "" {
		source.login = u.User
	}
	return source, err
}
