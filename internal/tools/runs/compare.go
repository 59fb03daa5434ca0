package runs

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/tools/land"
	"ocx/internal/tools/talk"
)

// Compare sends one objective to several patterns.
var Compare = tool.Define(tool.Spec{
	Name: "compare", Group: group, Needs: "aR", Changes: true,
	Doc: "Send one objective to several patterns, from one check-in and in one thread. The runs do not hear each other. All are checked before any is sent.",
}, compare)

const maxCompared = 8

type compareInput struct {
	Objective   string   `json:"objective" text:"true" doc:"what each run is for"`
	Pattern     []string `json:"pattern" arg:"flag" doc:"a page such as run/claude, a file or a URL; give two or more"`
	PatternText []string `json:"pattern_text,omitempty" arg:"hidden"`
	With        []string `json:"with,omitempty" doc:"NAME=VALUE for each pattern that has the parameter, or N:NAME=VALUE for the Nth alone"`
	Of          string   `json:"of,omitempty" doc:"the check-in or branch to work on; by default, trunk"`
	Title       string   `json:"title,omitempty" doc:"the title of the thread"`
	Login       string   `json:"login,omitempty" alias:"node" doc:"the node to run them; by default, the project's only one"`
	Wait        bool     `json:"wait,omitempty" doc:"wait until each ends or, for a session, first replies; then test its work, and show the table"`
}

func (in *compareInput) Prepare(ctx context.Context, dir string) (err error) {
	in.PatternText = make([]string, len(in.Pattern))
	for i, name := range in.Pattern {
		if in.Pattern[i], in.PatternText[i], err = readPattern(ctx, dir, name); err != nil {
			return err
		}
	}
	return nil
}

type compareResult struct{ comparisonResult }

func compare(ctx context.Context, call *tool.Call, in compareInput) (compareResult, error) {
	r, sender, err := record.For(ctx, call)
	if err != nil {
		return compareResult{}, err
	}
	dispatches, err := in.dispatches(ctx, r)
	if err != nil {
		return compareResult{}, err
	}
	title, err := record.Line("title", cmp.Or(in.Title, "Compare: "+record.Title(in.Objective)))
	if err != nil {
		return compareResult{}, err
	}
	checkin := dispatches[0].spec.Checkin
	words := fmt.Sprintf("%s %d of them, from check-in %s. They hear people here, and not each other.", record.Comparison, len(dispatches), protocol.Short(checkin))
	head, err := r.Check(ctx, sender, r.NewThread(sender, title, words))
	if err != nil {
		return compareResult{}, err
	}
	place := record.Place{ID: head.Hash()}
	rehearsal := &tool.Call{Caller: call.Caller, Env: call.Env, DryRun: true}
	for i := range dispatches {
		dispatches[i].place, dispatches[i].replyTo = place, place.ID
		if _, err := dispatches[i].send(ctx, rehearsal); err != nil {
			return compareResult{}, fmt.Errorf("%s: %w", dispatches[i].patternName(), err)
		}
	}
	if err := call.Change("start a thread", func() error { return r.Push(ctx, sender, head) }); err != nil {
		return compareResult{}, err
	}
	result := compareResult{comparisonResult{Thread: place.ID, URL: comparisonURL(call, place), Checkin: checkin}}
	for _, d := range dispatches {
		s, err := d.send(context.WithoutCancel(ctx), call) // Half a comparison is of no use.
		if err != nil {
			return result, err
		}
		result.Runs = append(result.Runs, entrant{Run: s.Run, Pattern: d.patternName(), Node: s.Node, Session: s.Session, Outcome: string(protocol.Waiting)})
	}
	return result, nil
}

func (in compareInput) dispatches(ctx context.Context, r *record.Record) ([]dispatch, error) {
	if len(in.Pattern) < 2 || len(in.Pattern) > maxCompared {
		return nil, tool.Errorf(tool.Invalid, "give --pattern from 2 to %d times", maxCompared)
	}
	checkin, err := r.Checkin(ctx, cmp.Or(in.Of, fossil.Trunk))
	if err != nil {
		return nil, err
	}
	var dispatches []dispatch
	used := map[string]bool{}
	for i, name := range in.Pattern {
		one := createInput{Objective: in.Objective, Pattern: name, Of: checkin}
		if i < len(in.PatternText) {
			one.PatternText = in.PatternText[i]
		}
		pattern, _, err := loadPattern(ctx, r, one.Pattern, one.PatternText)
		if err != nil {
			return nil, err
		}
		var own []string
		for _, with := range in.With {
			parameter, _, _ := strings.Cut(with, "=")
			if rest, isOwn := strings.CutPrefix(with, strconv.Itoa(i+1)+":"); isOwn {
				own, used[with] = append(own, rest), true
			} else if _, has := pattern.Parameters[parameter]; has {
				one.With, used[with] = append(one.With, with), true
			}
		}
		one.With = append(one.With, own...) // The last value wins.
		spec, err := one.spec(ctx, r)
		if err != nil {
			return nil, err
		}
		dispatches = append(dispatches, dispatch{spec: spec, node: in.Login})
	}
	for _, with := range in.With {
		if !used[with] {
			return nil, tool.Errorf(tool.Invalid, "--with %.80s fits none of the patterns; write NAME=VALUE, or N:NAME=VALUE for the Nth", with).WithFix("ocx patterns")
		}
	}
	return dispatches, nil
}

// Follow waits for each run, and then for a build of each one's work that nothing else will test.
func (r *compareResult) Follow(ctx context.Context, call *tool.Call, remote tool.Remote, in compareInput) error {
	if !in.Wait {
		return nil
	}
	for _, e := range r.Runs {
		call.Progress("Waiting for run %s, of %s.", protocol.Short(e.Run), e.Pattern)
		if _, err := talk.Await(ctx, call, remote, e.Run, []string{e.Run}, e.Session); err != nil {
			return err
		}
	}
	if err := r.refresh(ctx, remote); err != nil {
		return err
	}
	var builds []string
	for _, e := range r.Runs {
		if e.Tests == untested {
			var build createResult
			err := remote.Call(ctx, "create", createInput{Objective: "Build it", Pattern: land.BuildPattern, Of: e.Tip, To: e.Run, Login: e.Node}, &build)
			if err != nil {
				return err
			}
			e.Build = build.Run
		}
		if e.Build != "" {
			builds = append(builds, e.Build)
		}
	}
	for _, build := range builds {
		call.Progress("Waiting for the tests, in run %s.", protocol.Short(build))
		if _, err := talk.Await(ctx, call, remote, build, []string{build}, false); err != nil {
			return err
		}
	}
	return r.refresh(ctx, remote)
}

func (r *compareResult) refresh(ctx context.Context, remote tool.Remote) error {
	var now comparisonResult
	err := remote.Call(ctx, Comparison.Name, comparisonInput{Thread: r.Thread}, &now)
	if err == nil {
		r.comparisonResult = now
	}
	return err
}
