package checkout

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/runsync"
	"ocx/internal/tool"
)

const outsideGroup = "Outside agents"

// OutsideTools returns the tools of an agent that has its own clone, and no Fossil password.
func OutsideTools() []*tool.Tool { return []*tool.Tool{guideTool, commitAndSyncTool, syncTool} }

var syncTool = tool.Define(tool.Spec{
	Name: "sync", Group: outsideGroup, Needs: "i", Changes: true,
	Doc: "Push check-ins from your own clone as a bundle, and get later ones back, with no Fossil password. " +
		"Each must be yours, on a working branch, with Intent, Expression and Demonstrates lines; if one is not, none is taken. " +
		"commit_and_sync_guide gives the commands. In a run's checkout, use fossil push instead.",
}, syncBundle)

type syncInput struct {
	Bundle string `json:"bundle,omitempty" text:"true" doc:"a file of fossil bundle export, of up to 5 MiB, in base64"`
	Have   string `json:"have,omitempty" doc:"the hash of a check-in that you hold, to get trunk's and all later ones"`
}

type syncResult struct {
	Pushed []runsync.Checkin `json:"pushed" doc:"the check-ins that were new to the server"`
	Later  []string          `json:"later,omitempty" doc:"with have: the check-ins in bundle"`
	Bundle string            `json:"bundle,omitempty" doc:"in base64, for fossil bundle import FILE --publish; absent if nothing is later"`
}

func syncBundle(ctx context.Context, call *tool.Call, in syncInput) (result syncResult, err error) {
	r, sender, err := record.For(ctx, call)
	if err != nil {
		return result, err
	}
	if in.Bundle == "" && in.Have == "" {
		return result, tool.Errorf(tool.Invalid, "give a bundle to push, a check-in that you have, or both").WithFix("ocx commit-and-sync-guide BRANCH")
	}
	var parcels []record.Parcel
	var pushed []runsync.Checkin
	if in.Bundle != "" {
		file, err := base64.StdEncoding.DecodeString(in.Bundle)
		if err != nil {
			return result, tool.Errorf(tool.Invalid, "the bundle is not base64: %w", err).WithFix("base64 < FILE | ocx sync --bundle -")
		}
		if parcels, pushed, err = runsync.WeighBundle(ctx, r, sender, file); err != nil {
			return result, err
		}
	}
	have, bundled, err := resolveHave(ctx, r, in.Have, pushed)
	if err != nil {
		return result, err
	}
	if len(pushed) > 0 {
		what := fmt.Sprintf("push the bundle (check-ins: %d)", len(pushed))
		if err := call.Change(what, func() error { return r.Push(ctx, sender, parcels...) }); err != nil {
			return result, err
		}
	}
	result.Pushed = append([]runsync.Checkin{}, pushed...)
	if have == "" || bundled && call.DryRun {
		return result, nil
	}
	file, later, err := runsync.Later(ctx, r, have, pushed)
	result.Bundle, result.Later = base64.StdEncoding.EncodeToString(file), later
	return result, err
}

// resolveHave returns the full hash of a check-in of the server's or, if bundled, of the bundle's.
func resolveHave(ctx context.Context, r *record.Record, name string, pushed []runsync.Checkin) (hash string, bundled bool, err error) {
	if name == "" {
		return "", false, nil
	}
	prefix, err := protocol.Prefix(name) // A branch's name would mean the server's tip, not the clone's.
	if err != nil {
		return "", false, tool.Errorf(tool.Invalid, "have: %w", err)
	}
	if i := slices.IndexFunc(pushed, func(c runsync.Checkin) bool { return strings.HasPrefix(c.Hash, prefix) }); i >= 0 {
		return pushed[i].Hash, true, nil
	}
	hash, err = r.Checkin(ctx, prefix)
	return hash, false, err
}

func (r syncResult) Show(p *tool.Page) {
	for _, c := range r.Pushed {
		p.Good("Pushed %s on %s.", protocol.Short(c.Hash), c.Branch)
	}
	if len(r.Pushed) == 0 {
		p.Line("Nothing was new to the server.")
	}
	if len(r.Later) > 0 {
		p.Line("Later check-ins: %d. With --json, the answer holds them as a bundle.", len(r.Later))
	}
}
