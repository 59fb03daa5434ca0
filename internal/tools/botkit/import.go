package botkit

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"ocx/internal/fleet"
	"ocx/internal/fleet/orca"
	"ocx/internal/tool"
)

var fleetImport = tool.Define(tool.Spec{
	Name: "fleet_import", Group: group, Needs: "a", Changes: true,
	Doc: "Bring in the bots, rules and skills of an orca-bot-kit folder, and name what is left out. It only adds, and starts nothing.",
}, importFleet)

type importInput struct {
	Folder string `json:"folder" doc:"the one that holds defaults.yaml and bots"`
	Read   string `json:"read,omitempty" arg:"hidden"`
}

func (in *importInput) Prepare(ctx context.Context, dir string) error {
	if !filepath.IsAbs(in.Folder) {
		in.Folder = filepath.Join(dir, in.Folder)
	}
	im, err := orca.Read(ctx, in.Folder)
	if err == nil {
		in.Read, err = pack(im)
	}
	return err
}

type importResult struct {
	Bots    []string `json:"bots" doc:"those that are new"`
	Rules   []string `json:"rules" doc:"those that are new"`
	LeftOut []string `json:"left_out" doc:"each with its reason"`
}

func importFleet(ctx context.Context, call *tool.Call, in importInput) (importResult, error) {
	var im fleet.Import
	err := unpack(in.Read, &im, "fleet import "+tool.Quote(in.Folder))
	if err == nil {
		err = im.Bring(ctx, call)
	}
	return importResult{sortedKeys(im.Bots), sortedKeys(im.Rules), append([]string{}, im.LeftOut...)}, err
}

func sortedKeys[V any](m map[string]V) []string {
	return append([]string{}, slices.Sorted(maps.Keys(m))...)
}

func (r importResult) Show(p *tool.Page) {
	if len(r.Bots) == 0 {
		p.Line("No bot is new.")
	} else {
		p.Good("Brought in %s.", strings.Join(r.Bots, ", "))
	}
	if len(r.Rules) > 0 {
		p.Line("New rules: %s.", strings.Join(r.Rules, ", "))
	}
	if len(r.LeftOut) > 0 {
		p.Heading("Left out")
		p.Text(strings.Join(r.LeftOut, "\n"))
	}
	p.Next("ocx roster", "look them over")
	p.Next("ocx fleet up", "start them")
}
