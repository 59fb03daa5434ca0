package runs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Details is what status adds about a run that was named.
type Details struct {
	Sent       time.Time         `json:"sent"`
	Thread     string            `json:"thread" doc:"the URL of its thread or ticket"`
	Comparison string            `json:"comparison,omitempty" doc:"that thread, if compare started it"`
	With       map[string]string `json:"with,omitempty" doc:"the values of its parameters"`
	Session    bool              `json:"session,omitempty"`
	Terminal   bool              `json:"terminal,omitempty"`
	MayStop    bool              `json:"may_stop" doc:"whether you may stop, pause and resume it"`
	Parent     string            `json:"parent,omitempty" doc:"the run that sent it"`
	Children   []RunStatus       `json:"children,omitempty" doc:"the runs that it sent; at most the newest 50"`
	Bounds     *Bounds           `json:"bounds,omitempty" doc:"absent if its layers cannot be read"`
}

// Bounds says in sentences what a run can reach, and how far it may go.
type Bounds struct {
	Sandbox []string `json:"sandbox"`
	Limits  []string `json:"limits"`
}

func detailsOf(ctx context.Context, call *tool.Call, caller authority.Sender, outlook record.Outlook, run record.Run) (*Details, error) {
	r := record.Of(call)
	d := &Details{
		Sent: run.Sent, Thread: run.Place.URL(call.URL), Session: run.Session, Parent: run.Sender.Run,
		MayStop: authority.MayStop(caller, run.Run) == nil,
	}
	if is, err := r.IsComparison(ctx, run.Place); err != nil {
		return nil, err
	} else if is {
		d.Comparison = run.Place.ID
	}
	if run.Refusal == "" {
		spec, err := r.Spec(ctx, run)
		if err != nil {
			return nil, err
		}
		d.With, d.Terminal, d.Bounds = spec.With, spec.Process.Terminal, boundsOf(spec, run.State.User)
	}
	children, err := r.Children(ctx, run.Hash)
	for _, child := range children[max(0, len(children)-recentRuns):] {
		if authority.MayRead(caller, child.Place.Ticket) != nil {
			continue
		}
		s, err := statusOf(ctx, r, child)
		if err != nil {
			return nil, err
		}
		if s.Attention, err = outlook.Attention(ctx, child); err != nil {
			return nil, err
		}
		s.URL, s.Output = protocol.RunURL(call.URL, child.Hash), nil
		d.Children = append(d.Children, s)
	}
	return d, err
}

// sentences collects those that hold.
type sentences []string

func (s *sentences) add(holds bool, format string, args ...any) {
	if holds {
		*s = append(*s, fmt.Sprintf(format, args...))
	}
}

func boundsOf(spec protocol.Run, user string) *Bounds {
	var reach, limits sentences
	plain := strings.NewReplacer("$$process_user$$", cmp.Or(user, "run-ID"), "$$", "")
	list := func(names []string) string { return plain.Replace(strings.Join(names, ", ")) }
	if box := spec.Sandbox; box == nil {
		reach.add(true, "None: it can do all that its node's user can.")
	} else {
		network := box.Network
		reach.add(network.Host, "It has its node's whole network.")
		reach.add(len(network.Allow) > 0, "It can reach only this project and %s.", list(network.Allow))
		reach.add(!network.Host && len(network.Allow) == 0, "It has no network, apart from its gate.")
		outside := slices.DeleteFunc(slices.Concat(box.ReadWrite, box.Homes), inWorkspace)
		reach.add(len(outside) == 0, "It can change only its own workspace.")
		reach.add(len(outside) > 0, "Beyond its workspace, it can change %s.", list(outside))
		readable := slices.DeleteFunc(slices.Clone(box.ReadOnly), inWorkspace)
		reach.add(len(readable) > 0, "It can read %s.", list(readable))
		reach.add(len(box.LinuxCapabilities) > 0, "It holds the Linux capabilities %s.", list(box.LinuxCapabilities))
	}
	services := slices.Sorted(maps.Keys(spec.Process.Services))
	reach.add(len(services) > 0, "It can call %s through its gate, which holds the keys.", list(services))
	reach.add(!spec.Has(protocol.StepPassword), "It is not signed in to this project.")
	reach.add(spec.Has(protocol.StepPassword) && len(spec.Process.Branches) > 0, "It may commit only to the branches %s.", list(spec.Process.Branches))

	l := spec.Limits
	limits.add(spec.Wall() > 0, "It is ended after %s.", protocol.Duration(spec.Wall()))
	limits.add(spec.Wall() == 0, "It may run for ever.")
	limits.add(l.Stall > 0, "A turn in which nothing happens for %s is ended, and tried once more.", l.Stall)
	limits.add(l.Tokens > 0, "It may spend %s tokens.", grouped(l.Tokens))
	limits.add(l.CostPerDay > 0, "It may spend %s a day.", l.CostPerDay)
	limits.add(l.TokensPerDay > 0, "It may spend %s tokens a day.", grouped(l.TokensPerDay))
	limits.add(l.Memory > 0, "It may use %s of memory.", l.Memory)
	limits.add(l.CPU > 0, "It may use %d seconds of CPU.", l.CPU)
	limits.add(l.Processes > 0, "It may have %d processes.", l.Processes)
	limits.add(l.FileSize > 0, "No file may pass %s.", l.FileSize)
	limits.add(spec.Process.Session, "After %d turns with no word from a person, it waits for one.", l.MaxTurnsWithoutPerson())
	return &Bounds{Sandbox: reach, Limits: limits}
}

func inWorkspace(path string) bool { return strings.HasPrefix(path, "$$workspace$$") }

// grouped writes a number as 2,000,000.
func grouped(n int64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}
