package runs

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"ocx/internal/authority"
	"ocx/internal/merge"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/tools/land"
)

// Comparison shows how the runs of a comparison did.
var Comparison = tool.Define(tool.Spec{
	Name: "comparison", Group: group, Needs: "2",
	Doc: "Show how the runs that compare sent have done: outcome, tests, size of the diff, time and tokens.",
}, comparison)

// ciPattern is the standing session that sends a build for each check-in.
const ciPattern = "run/ci"

// What is known of the tests of a check-in that has no verdict.
const (
	pending  = "pending"  // something is building it, or will
	untested = "untested" // a build would give one
	noBuild  = "no " + land.BuildPattern
)

type comparisonInput struct {
	Thread string `json:"thread" doc:"the comparison's thread, or any run in it"`
}

type comparisonResult struct {
	Thread  string    `json:"thread"`
	URL     string    `json:"url"`
	Checkin string    `json:"checkin" doc:"what every run started from"`
	Runs    []entrant `json:"runs"`
}

// An entrant is one run of a comparison.
type entrant struct {
	Run     string            `json:"run"`
	Pattern string            `json:"pattern"`
	With    map[string]string `json:"with,omitempty" doc:"the values of its parameters"`
	Node    string            `json:"node"`
	Session bool              `json:"session,omitempty"`
	Outcome string            `json:"outcome" doc:"replied or turn failed, for a session's first turn; else how it ended, or its state"`
	Seconds *float64          `json:"seconds,omitempty" doc:"from its start to that outcome"`
	Tip     string            `json:"tip,omitempty" doc:"its last check-in"`
	Tests   string            `json:"tests,omitempty" doc:"of the tip: pass, fail, pending, untested, or no run/build"`
	Build   string            `json:"build,omitempty" doc:"the run that is testing the tip"`
	Diff    *merge.Size       `json:"diff,omitempty" doc:"of its check-ins, or else of the patch that it shared"`
	Tokens  *Tokens           `json:"tokens,omitempty" doc:"absent if it can have reached no model"`
}

func comparison(ctx context.Context, call *tool.Call, in comparisonInput) (comparisonResult, error) {
	r := record.Of(call)
	of, err := r.Post(ctx, in.Thread)
	if err != nil {
		return comparisonResult{}, err
	}
	if is, err := r.IsComparison(ctx, of.Place); err != nil {
		return comparisonResult{}, err
	} else if !is {
		return comparisonResult{}, tool.Errorf(tool.Invalid, "%s is not in a thread that ocx compare started", protocol.Short(of.Hash))
	}
	posts, err := r.Thread(ctx, of.Place, 0, math.MaxInt, 0)
	if err != nil {
		return comparisonResult{}, err
	}
	result := comparisonResult{Thread: of.Place.ID, URL: comparisonURL(call, of.Place), Runs: []entrant{}}
	for _, p := range posts {
		if p.Kind != protocol.KindRun || !p.Counts || p.ReplyTo != of.Place.ID || p.Sender.Login != posts[0].Sender.Login {
			continue
		}
		run, err := r.Run(ctx, p.Hash)
		if err != nil {
			return result, err
		}
		spec, err := r.Spec(ctx, run)
		if err != nil {
			return result, err
		}
		e := entrant{Run: run.Hash, Pattern: run.Pattern, With: spec.With, Node: run.Node, Session: run.Session}
		if err := e.readOutcome(ctx, r, run, posts); err != nil {
			return result, err
		}
		if e.Tokens, err = spentBy(ctx, r, run); err != nil {
			return result, err
		}
		if call.Caller.Has("o") {
			if err := e.readWork(ctx, r, run); err != nil {
				return result, err
			}
		}
		result.Checkin, result.Runs = cmp.Or(result.Checkin, spec.Checkin), append(result.Runs, e)
	}
	return result, nil
}

func comparisonURL(call *tool.Call, thread record.Place) string {
	return call.URL + protocol.ToolPath + "/comparison?thread=" + thread.ID
}

// readOutcome finds the run's first end or, for a session, the end of its first turn.
func (e *entrant) readOutcome(ctx context.Context, r *record.Record, run record.Run, posts []record.Post) error {
	var started time.Time
	for _, p := range posts {
		switch report := p.Counts && p.Re == run.Hash; {
		case report && p.Kind == protocol.KindStarted:
			started = p.Time
		case report && p.Kind == protocol.KindEnded:
			_, m, err := r.Message(ctx, p.Hash)
			if m.Ended == nil {
				return err
			}
			e.Outcome = m.Ended.Summary()
		case run.Session && p.Sender.Run == run.Hash && p.Kind != protocol.KindRun:
			e.Outcome = "replied"
		case run.Session && p.Sender.Party == authority.Node && p.Kind == "" && p.ReplyTo == run.Hash:
			e.Outcome = "turn failed"
		}
		if e.Outcome != "" {
			if !started.IsZero() {
				e.Seconds = new(p.Time.Sub(started).Seconds())
			}
			return nil
		}
	}
	e.Outcome = string(run.State.Phase)
	return nil
}

func (e *entrant) readWork(ctx context.Context, r *record.Record, run record.Run) error {
	work, err := land.WorkOf(ctx, r, run)
	if err != nil {
		return err
	}
	if e.Tip = work.Tip; e.Tip == "" {
		return e.readPatch(ctx, r, run)
	}
	d, _, err := work.Diff(ctx, r, merge.Options{})
	if err != nil {
		return err
	}
	e.Diff = &d.Size
	return e.readTests(ctx, r)
}

// readPatch measures the patch that a run shared, if it is still there.
func (e *entrant) readPatch(ctx context.Context, r *record.Record, run record.Run) error {
	shared, err := land.Shared(ctx, r, run)
	for _, f := range shared {
		file, err := r.Repo.Unversioned(ctx, f.Name)
		if err != nil {
			return err
		}
		if file.Hash == f.Hash && file.Size <= merge.MaxText && strings.HasSuffix(f.Name, ".patch") {
			patch, err := r.Repo.UnversionedContent(ctx, file)
			e.Diff = new(merge.Measure(string(patch)))
			return err
		}
	}
	return err
}

func (e *entrant) readTests(ctx context.Context, r *record.Record) error {
	// Builds are read before the verdict, so that one which ends meanwhile is seen one way or the other.
	open, err := r.OpenRuns(ctx)
	if err != nil {
		return err
	}
	e.Tests = untested
	for _, run := range open {
		if run.Builds == e.Tip {
			e.Tests, e.Build = pending, run.Hash
		} else if run.Pattern == ciPattern && run.State.Phase != protocol.Paused {
			e.Tests = pending
		}
	}
	tip, err := r.CheckinInfo(ctx, e.Tip)
	switch {
	case err != nil:
	case tip.CI != nil:
		e.Tests, e.Build = tip.CI.Word(), ""
	case e.Tests == untested:
		var page record.Page
		if page, err = r.TrustedPage(ctx, land.BuildPattern); strings.TrimSpace(page.Text) == "" {
			e.Tests = noBuild
		}
	}
	return err
}

func (r comparisonResult) Show(p *tool.Page) {
	var rows [][]string
	for _, e := range r.Runs {
		size, took, tokens := "-", "-", "-"
		if e.Diff != nil {
			size = e.Diff.String()
		}
		if e.Seconds != nil {
			took = time.Duration(*e.Seconds * float64(time.Second)).Round(time.Second).String()
		}
		if e.Tokens != nil {
			tokens = e.Tokens.String()
		}
		rows = append(rows, []string{protocol.Short(e.Run), r.label(e), e.Outcome, cmp.Or(e.Tests, "-"), size, took, tokens})
	}
	p.Table([]string{"run", "pattern", "outcome", "tests", "diff", "time", "tokens"}, rows)
	p.Link(r.URL)
	for _, e := range r.Runs {
		if e.Diff != nil {
			p.Next("ocx diff "+protocol.Short(e.Run), "read its work")
		}
		if e.Tests == untested {
			p.Next(land.BuildCommand(e.Tip), "test it")
		}
	}
	p.Next("ocx comparison "+protocol.Short(r.Thread), "see this table as it then stands")
}

// label is a run's pattern, with the parameters that tell it from other runs of that pattern.
func (r comparisonResult) label(e entrant) string {
	label := e.Pattern
	for _, name := range slices.Sorted(maps.Keys(e.With)) {
		if slices.ContainsFunc(r.Runs, func(o entrant) bool { return o.Pattern == e.Pattern && o.With[name] != e.With[name] }) {
			label += " " + name + "=" + record.Title(e.With[name])
		}
	}
	return label
}
