package battery

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"ocx/internal/protocol"
	"ocx/internal/record"
)

func TestWilson(t *testing.T) {
	for _, c := range []struct {
		passed, scored int
		want           Rate
	}{
		{10, 10, Rate{1, 0.7225, 1}},
		{0, 20, Rate{0, 0, 0.1611}},
		{81, 263, Rate{0.3080, 0.2553, 0.3662}},
	} {
		if diff := cmp.Diff(c.want, wilson(c.passed, c.scored), cmpopts.EquateApprox(0, 0.0001)); diff != "" {
			t.Errorf("%d of %d (-want +got):\n%s", c.passed, c.scored, diff)
		}
	}
}

func TestOnlyScoredTrialsCount(t *testing.T) {
	b := &Battery{plan: plan{Entrants: []Entrant{{Name: "a|b"}, {Name: "uncounted"}, {Name: "gone"}}}}
	r := b.report([]standing{
		{Trial: Trial{Model: "a|b", Outcome: Pass, Cost: Cost{2, 1, new(100.0)}}},
		{Trial: Trial{Model: "a|b", Outcome: Fail, Cost: Cost{5, 2, new(300.0)}}},
		{Trial: Trial{Model: "a|b", Outcome: NotRun}},
		{Trial: Trial{Model: "a|b", Outcome: Pending, Cost: Cost{90, 90, nil}}},
		{Trial: Trial{Model: "uncounted", Outcome: Pass, Cost: Cost{1, 1, nil}}},
		{Trial: Trial{Model: "uncounted", Outcome: Pass, Cost: Cost{1, 1, new(100.0)}}},
		{Trial: Trial{Model: "gone", Outcome: NotRun}},
	}, 0)
	const want = `| model | passed | rate | 95% interval | not run | steps | time | tokens |
|---|---|---|---|---|---|---|---|
| a&#124;b | 1 of 2 | 50% | 9% to 91% | 1 | 3.5 | 1.5s | 200 |
| uncounted | 2 of 2 | 100% | 34% to 100% | 0 | 1 | 1.0s | not metered |
| gone | - | - | - | 1 | - | - | - |
`
	if diff := cmp.Diff(want, r.ByModel().markdown()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestWhatIsNotTheModelsDoing(t *testing.T) {
	type ended = protocol.Ended
	layers := protocol.Layers{Process: protocol.Process{Services: map[string]protocol.Service{"model": {}}}}
	answered, cut := []protocol.Usage{{Calls: 3}}, []protocol.Usage{{Calls: 1, Unmetered: 1}}
	for what, c := range map[string]struct {
		end              ending
		excused, noModel bool
	}{
		"it gave up":              {end: ending{Ended: ended{Outcome: protocol.Exited, Exit: new(1), Usage: answered}}},
		"it says that it is down": {end: ending{Ended: ended{Outcome: protocol.Exited, Usage: answered}, Output: protocol.Output{Stderr: "Ollama is down"}}},
		"it took too long":        {end: ending{Ended: ended{Outcome: protocol.AtLimit, Why: "20m", Usage: answered}}},
		"it wrote broken calls":   {end: ending{Ended: ended{Outcome: protocol.Exited, Why: "HTTP 500: error parsing tool call"}}},
		"it rambled on":           {end: ending{Ended: ended{Outcome: protocol.AtLimit, Usage: []protocol.Usage{{Model: "m", Calls: 1, Unmetered: 1}}}}},
		"it never answered":       {ending{Ended: ended{Outcome: protocol.Exited, Exit: new(1)}}, true, true},
		"its first call hung":     {ending{Ended: ended{Outcome: protocol.AtLimit, Usage: cut}}, true, true},
		"its server went away":    {ending{Ended: ended{Outcome: protocol.Exited, Why: "a call failed", Usage: answered}}, true, false},
		"a person stopped it":     {ending{Ended: ended{Outcome: protocol.Stopped, Usage: answered}}, true, false},
		"it had a second go":      {ending{Ended: ended{Outcome: protocol.Exited, Usage: answered}, interrupted: true}, true, false},
	} {
		if why, noModel := c.end.excuse(layers); (why != "") != c.excused || noModel != c.noModel {
			t.Errorf("%s: got %q, %t", what, why, noModel)
		}
	}
}

func TestARoundTriesEachTrialOnce(t *testing.T) {
	const since = 10
	trial := func(model, task string, outcome Outcome, seq int64, noModel bool) standing {
		return standing{Trial: Trial{Model: model, Task: task, Outcome: outcome}, latest: record.Run{Seq: seq}, due: &dispatch{}, noModel: noModel}
	}
	all := []standing{
		trial("a", "x", NotRun, since, true), // in an earlier round
		trial("a", "y", NotRun, since+1, false),
		trial("a", "x", Pending, 0, false),
		trial("a", "y", Pending, 0, false),
		trial("b", "x", NotRun, since+2, true),
		trial("b", "y", NotRun, since-1, true),
		trial("c", "y", Pending, 0, false),
	}
	inRound(all, since)
	var got []string
	for _, s := range all {
		switch {
		case s.due != nil && s.Outcome == Pending:
			got = append(got, "due")
		case s.HeldBack():
			got = append(got, "held")
		default:
			got = append(got, string(s.Outcome))
		}
	}
	if diff := cmp.Diff([]string{"due", "not run", "due", "held", "not run", "held", "due"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnEntrantTakesOneTurnOffTrunk(t *testing.T) {
	const page = `{"environment": true, "sandbox": {},
		"parameters": {"mode": {"default": "long", "choices": [{"name": "long", "set": {"process.session": true, "limits.wall": "30d"}}]}},
		"workspace": [{"step": "password"}, {"step": "clone", "into": "$$workspace$$/c"}, {"step": "checkout", "into": "$$workspace$$/t"}],
		"process": {"command": ["agent"], "user": "bot", "hears": ["*"]}}`
	compose := func(sets ...string) (Entrant, error) {
		environment := protocol.Environment{Setup: "make deps", Test: "make test", Caches: map[string]string{"go": "/cache"}}
		return NewEntrant(protocol.Run{Pattern: &protocol.PatternRef{Name: "run/agent"}}, page, environment, sets)
	}
	e, err := compose()
	if err != nil {
		t.Fatal(err)
	}
	body, err := json.Marshal(e.Run)
	if err != nil {
		t.Fatal(err)
	}
	run, err := protocol.ParseRun(body) // as a node reads it
	want := protocol.Process{Command: []string{"agent"}, Branches: []string{"$$process_user$$*"}}
	if diff := cmp.Diff(want, run.Process); err != nil || diff != "" || run.Limits.Wall != defaultWall || len(run.Workspace) != 3 {
		t.Errorf("%v: %s (-want +got):\n%s", err, body, diff)
	}
	for set, says := range map[string]string{"process.terminal=true": "terminal", "process.branches=[]": "cannot commit", "sandbox=null": "sandbox"} {
		if _, err := compose(set); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("with %s: got %v, want %q", set, err, says)
		}
	}
}
