package adopt

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
)

// history is what the receipts say happened at a site. Times are receipts' numbers.
type history struct {
	users   map[string]fossil.User
	runs    []*oldRun       // oldest first
	pages   map[string]page // the last version of each under run/
	changed map[string]bool // the pages that have had a version since
	sent    map[string][]int64
	spoke   map[string]string // by login, something that only a person does
}

type page struct {
	*artifact.Artifact
	fossil.Arrival
}

type oldRun struct {
	hash, sender, node, clone string
	spec                      protocol.Run
	user                      string // whom its program acted as, once it has started
	answered                  bool   // its node sent a `started` or an `ended`
	from, until               int64
}

// stillOpen is the end of a run that never had an `ended`.
const stillOpen = math.MaxInt64

type report struct {
	fossil.Arrival
	protocol.Message
}

// readHistory reads a repository up to a receipt.
func readHistory(ctx context.Context, repo *fossil.Repo, last int64) (*history, error) {
	h := &history{
		users: map[string]fossil.User{}, pages: map[string]page{}, changed: map[string]bool{}, sent: map[string][]int64{}, spoke: map[string]string{},
	}
	users, usersErr := repo.Users(ctx)
	arrivals, _, err := repo.Arrivals(ctx, 0)
	if err = errors.Join(usersErr, err); err != nil {
		return nil, err
	}
	for _, u := range users {
		h.users[u.Login] = u
	}
	var reports []report
	for _, arrival := range arrivals {
		a, err := written(ctx, repo, arrival)
		if err != nil {
			return nil, err
		}
		if arrival.Receipt <= last {
			h.sent[arrival.Sender] = append(h.sent[arrival.Sender], arrival.Receipt)
		}
		switch {
		case a == nil:
		case arrival.Receipt > last:
			h.changed[a.Page] = true
		case a.Kind == artifact.Wiki:
			h.enterPage(page{a, arrival})
		case len(a.Parents) == 0: // An edit changes no message.
			reports = append(reports, h.enterPost(a, arrival)...)
		}
	}
	h.answer(reports)
	return h, nil
}

// written returns the post, ticket change or page that an arrival's sender wrote, or nil. A file of
// a check-in can parse as one, and is not.
func written(ctx context.Context, repo *fossil.Repo, arrival fossil.Arrival) (*artifact.Artifact, error) {
	if !slices.Contains([]string{"f", "t", "w"}, arrival.Event) || arrival.Private || arrival.Incomplete {
		return nil, nil
	}
	if listed, err := repo.Listed(ctx, arrival.Hash); listed || err != nil {
		return nil, err
	}
	content, err := repo.Content(ctx, arrival.Hash)
	if err != nil {
		return nil, err
	}
	a, _ := artifact.Parse(content) // What only Fossil's laxer parser takes counts nowhere.
	return a, nil
}

func (h *history) enterPage(p page) {
	before, seen := h.pages[p.Page]
	if strings.HasPrefix(p.Page, protocol.PatternPrefix) && (!seen || p.Receipt > before.Receipt || p.Date.After(before.Date)) {
		h.pages[p.Page] = p
	}
}

// enterPost returns the post's `started` or `ended`, which can arrive before its run.
func (h *history) enterPost(a *artifact.Artifact, arrival fossil.Arrival) []report {
	_, m, _ := protocol.Read(cmp.Or(a.Text, a.Field("icomment")))
	switch kind := m.Kind(); {
	case kind == protocol.KindRun:
		spec, _ := protocol.ParseRun(m.Run) // One that is not valid here still shows who its node was.
		h.runs = append(h.runs, &oldRun{
			hash: arrival.Hash, sender: arrival.Sender, node: m.To, clone: m.Clone, spec: spec, from: arrival.Receipt, until: stillOpen,
		})
	case kind == protocol.KindStarted, kind == protocol.KindEnded:
		return []report{{arrival, m}}
	case kind == protocol.KindQuestion:
		h.spoke[m.To] = "was asked a question"
	case a.Kind == artifact.Forum && a.Thread == "":
		h.spoke[arrival.Sender] = "started a thread"
	}
	return nil
}

func (h *history) answer(reports []report) {
	runs := map[string]*oldRun{}
	for _, run := range h.runs {
		runs[run.hash] = run
	}
	for _, r := range reports {
		run := runs[r.Re]
		if run == nil || r.Sender != run.node {
			continue
		}
		if run.answered = true; r.Started != nil {
			run.user = cmp.Or(run.spec.Process.User, r.Started.Values.ProcessUser)
		} else {
			run.until = r.Receipt
		}
	}
}

// admin goes by today's letters: Fossil does not keep what a sender held at the time.
func (h *history) admin(login string) bool { return h.users[login].Letters.Any("as") }

// personal returns what shows that a person has used a login, or "".
func (h *history) personal(login string) string {
	if did := h.spoke[login]; did != "" {
		return did
	}
	own := slices.DeleteFunc(slices.Clone(h.runs), func(run *oldRun) bool { return run.user != login })
	for _, receipt := range h.sent[login] {
		if !slices.ContainsFunc(own, func(run *oldRun) bool { return run.from <= receipt && receipt <= run.until }) {
			return "wrote while no run acted as it"
		}
	}
	return ""
}
