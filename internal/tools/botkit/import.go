package botkit

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ocx/internal/fleet"
	"ocx/internal/fleet/orca"
	"ocx/internal/record"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/tool"
	"ocx/internal/workspace"
)

var fleetImport = tool.Define(tool.Spec{
	Name: "fleet_import", Group: group, Needs: "a", Changes: true,
	Doc: "Bring in the bots, rules, skills, memory and conversations of an orca-bot-kit folder, and name what is left out. It only adds, and starts nothing.",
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

	Pasts   map[string]past `json:"pasts,omitempty" doc:"by bot: where its memory and conversations come from, and go"`
	Brought []string        `json:"brought,omitempty" doc:"the caches, BOT/NAME, that were filled on this machine"`
}

type past struct {
	Home string `json:"home"`
	fleet.Lodging
}

func importFleet(ctx context.Context, call *tool.Call, in importInput) (importResult, error) {
	var im fleet.Import
	err := unpack(in.Read, &im, "fleet import "+tool.Quote(in.Folder))
	if err == nil {
		err = im.Bring(ctx, call)
	}
	pasts := map[string]past{}
	for _, name := range sortedKeys(im.Homes) {
		if b, missing := fleet.Read(ctx, record.Of(call), name); err == nil && missing == nil && !b.Retired {
			if lodging, err := fleet.LodgingOf(ctx, record.Of(call), b); err != nil {
				im.LeaveOut("the memory and conversations of %s: %v", name, err)
			} else {
				pasts[name] = past{im.Homes[name], lodging}
			}
		}
	}
	return importResult{Bots: sortedKeys(im.Bots), Rules: sortedKeys(im.Rules), LeftOut: append([]string{}, im.LeftOut...), Pasts: pasts}, err
}

// Follow brings in memory and conversations. They never pass through the server, so that works only on the bots' node.
func (r *importResult) Follow(_ context.Context, call *tool.Call, _ tool.Remote, in importInput) error {
	home, err := os.UserHomeDir()
	if call.Door != tool.DoorCLI || err != nil {
		return err
	}
	node := root.Dir(call.Root)
	for _, bot := range sortedKeys(r.Pasts) {
		found, err := orca.ReadPast(in.Folder, r.Pasts[bot].Home, os.DirFS(home), r.Pasts[bot].Talks)
		if r.LeftOut = append(r.LeftOut, found.LeftOut...); err != nil {
			return err
		}
		if !runstate.IsNode(node) && len(found.Caches) > 0 {
			r.LeftOut = append(r.LeftOut, "the memory and conversations of "+bot+": this machine is no node. Before they start, import again on theirs")
			continue
		}
		for _, cache := range sortedKeys(found.Caches) {
			switch err := workspace.SeedCache(node, r.Pasts[bot].Owner, cache, found.Caches[cache]); {
			case errors.Is(err, fs.ErrExist):
				r.LeftOut = append(r.LeftOut, bot+"/"+cache+": the bot has that already, and it stays as it is")
			case err != nil:
				return err
			default:
				r.Brought = append(r.Brought, bot+"/"+cache)
			}
		}
	}
	return nil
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
	if len(r.Brought) > 0 {
		p.Line("Memory and conversations, now on this machine: %s.", strings.Join(r.Brought, ", "))
	}
	if len(r.LeftOut) > 0 {
		p.Heading("Left out")
		p.Text(strings.Join(r.LeftOut, "\n"))
	}
	p.Next("ocx roster", "look them over")
	p.Next("ocx fleet up", "start them")
}
