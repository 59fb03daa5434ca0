package runs

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"ocx/internal/battery"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Battery measures models on saved tasks.
var Battery = tool.Define(tool.Spec{
	Name: "battery", Group: group, Needs: "a", Changes: true,
	Doc: "Measure models on saved tasks. Each trial is a run, scored by tests on what it committed, and the results are saved as a tech-note. " +
		"If it is cut short, or a trial could not be run, the same command goes on from there.",
}, runBattery)

const (
	batteryPattern = "run/ollama"
	batteryTrials  = 3
)

type batteryInput struct {
	Model       []string `json:"model,omitempty" doc:"a value for the pattern's parameter model; may be repeated"`
	Task        []string `json:"task,omitempty" doc:"a shipped task's name, a task's file, or a folder of them; by default, all shipped tasks"`
	TaskText    []string `json:"task_text,omitempty" arg:"hidden"`
	Trials      int      `json:"trials,omitempty" doc:"how often each model tries each task; by default 3"`
	Pattern     string   `json:"pattern,omitempty" doc:"a page, a file or a URL; by default, run/ollama"`
	PatternText string   `json:"pattern_text,omitempty" arg:"hidden"`
	With        []string `json:"with,omitempty" doc:"NAME=VALUE for another of the pattern's parameters, such as steps=60"`
	Set         []string `json:"set,omitempty" doc:"PATH=JSON to change a key of the pattern; limits.wall is 20m unless this sets it"`
	Login       string   `json:"login,omitempty" alias:"node" doc:"the node to run them; by default, the project's only one"`
	New         bool     `json:"new,omitempty" doc:"begin another battery, even if the same one is unfinished"`
	Resume      string   `json:"resume,omitempty" doc:"go on with this battery as it was planned or, if it is finished, show it"`
	Check       bool     `json:"check,omitempty" doc:"use no model: see that each task's solution passes, and that its untouched files fail"`
	List        bool     `json:"list,omitempty" doc:"only read the tasks, and list them"`

	Step  bool `json:"step,omitempty" arg:"hidden"` // with Resume: make one step of Round, for Follow
	Round int  `json:"round,omitempty" arg:"hidden"`
}

func runBattery(ctx context.Context, call *tool.Call, in batteryInput) (result batteryResult, err error) {
	if in.List {
		return in.list()
	}
	b, err := in.battery(ctx, call)
	if err != nil {
		return result, err
	}
	var report battery.Report
	if in.Step {
		report, err = b.Step(ctx, int64(in.Round))
	} else {
		report, err = b.NewRound(ctx)
	}
	return batteryResult{Report: &report}, err
}

func (in batteryInput) battery(ctx context.Context, call *tool.Call) (_ *battery.Battery, err error) {
	ofModels := len(in.Model)+len(in.With)+len(in.Set)+len(in.Pattern) > 0 || in.Trials != 0
	switch {
	case in.Resume != "" && (ofModels || len(in.Task)+len(in.Login) > 0 || in.New || in.Check):
		return nil, tool.Errorf(tool.Invalid, "a battery's plan never changes, so give --resume alone")
	case in.Resume != "":
		return battery.Open(ctx, call, in.Resume)
	case in.Check && ofModels:
		return nil, tool.Errorf(tool.Invalid, "--check uses no model, so it takes none of --model, --trials, --pattern, --with and --set")
	}
	r := record.Of(call)
	order := battery.Order{Trials: 1, Anew: in.New}
	if order.Tasks, err = in.tasks(); err != nil {
		return nil, err
	}
	if order.Node, err = chooseNode(ctx, r, in.Login); err != nil {
		return nil, err
	}
	if !in.Check {
		order.Trials = cmp.Or(in.Trials, batteryTrials)
		if order.Entrants, err = in.entrants(ctx, r); err != nil {
			return nil, err
		}
	}
	return battery.Begin(ctx, call, order)
}

func (in batteryInput) entrants(ctx context.Context, r *record.Record) (entrants []battery.Entrant, err error) {
	page, ref, err := patternText(ctx, r, cmp.Or(in.Pattern, batteryPattern), in.PatternText)
	if err != nil {
		return nil, err
	}
	pattern, err := parsePattern(ref.Name, page)
	if err != nil {
		return nil, err
	}
	var environment protocol.Environment
	if pattern.NeedsEnvironment() {
		if environment, err = r.Environment(ctx); err != nil {
			return nil, err
		}
	}
	shared := map[string]string{}
	for _, with := range in.With {
		name, value, ok := strings.Cut(with, "=")
		if shared[name] = value; !ok || name == "model" {
			return nil, tool.Errorf(tool.Invalid, "--with %.80s: write NAME=VALUE, and give models with --model", with)
		}
	}
	if model, has := pattern.Parameters["model"]; has && model.Default == nil && len(in.Model) == 0 {
		return nil, tool.Errorf(tool.Invalid, "say which model to measure, with --model")
	}
	for i := range max(1, len(in.Model)) { // With none, the pattern chooses.
		spec := protocol.Run{Pattern: &ref, With: maps.Clone(shared)}
		if len(in.Model) > 0 {
			spec.With["model"] = in.Model[i]
		}
		e, err := battery.NewEntrant(spec, page, environment, in.Set)
		if err != nil {
			return nil, tool.Errorf(tool.Invalid, "%s: %w", ref.Name, err)
		}
		entrants = append(entrants, e)
	}
	return entrants, nil
}
