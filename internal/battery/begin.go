package battery

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// maxTrials bounds a battery, since each step reads all of its trials.
const maxTrials = 1000

// An Order says what a battery is to measure.
type Order struct {
	Node     string
	Tasks    []Task
	Entrants []Entrant // none, to check the tasks themselves
	Trials   int       // of each task, for each entrant
	Anew     bool      // begin another, even if the last with this plan is unfinished
}

// Begin returns the last battery with the order's plan if that is unfinished, and otherwise begins one.
func Begin(ctx context.Context, call *tool.Call, o Order) (*Battery, error) {
	r, sender, err := record.For(ctx, call)
	if err != nil {
		return nil, err
	}
	b := &Battery{record: r, call: call, sender: sender}
	if err := b.draw(ctx, o); err != nil {
		return nil, err
	}
	block, err := json.Marshal(b.plan)
	if err != nil {
		return nil, err
	}
	n := 0
	for ; ; n++ {
		hash, err := b.logged(ctx, planKey(block, n))
		if err != nil {
			return nil, err
		} else if hash == "" {
			break
		}
		b.ID = hash
	}
	if n > 0 && !o.Anew {
		if finished, err := b.finished(ctx); !finished {
			return b, err
		}
	}
	words := protocol.Inline(b.title()) + ".\n\nEach trial has a thread of its own. This is the plan that `ocx battery` follows.\n"
	b.ID, err = b.write(ctx, fmt.Sprintf("begin a battery of %d trials", b.size()), planKey(block, n),
		r.NewThread(sender, record.Title(b.title()), words+planOpens+string(block)+planCloses))
	return b, err
}

// draw makes the plan, and the check-ins that it names. It checks all before it writes any.
func (b *Battery) draw(ctx context.Context, o Order) (err error) {
	b.plan = plan{Version: planVersion, Node: o.Node, Trials: o.Trials, Entrants: o.Entrants, Check: len(o.Entrants) == 0}
	if b.Check {
		b.Entrants = []Entrant{{Name: solution}, {Name: untouched}}
	}
	for i, e := range o.Entrants {
		if slices.ContainsFunc(o.Entrants[:i], func(earlier Entrant) bool { return earlier.Name == e.Name }) {
			return tool.Errorf(tool.Invalid, "the model %.80s is given twice; for more trials, use --trials", e.Name)
		}
		if _, err := b.record.Vet(ctx, e.Run); err != nil {
			return err
		}
		b.Pattern = e.Run.Pattern.Name
	}
	for i, t := range o.Tasks {
		if slices.ContainsFunc(o.Tasks[:i], func(earlier Task) bool { return earlier.Name == t.Name }) {
			return tool.Errorf(tool.Invalid, "two tasks are named %s", t.Name)
		}
		if b.Check && len(t.Solution) == 0 {
			return tool.Errorf(tool.Invalid, `the task %s has no section "## Solution PATH" to check`, t.Name)
		}
		b.Tasks = append(b.Tasks, t.planned())
		if err := b.Tasks[i].scorer("").Check(); err != nil {
			return tool.Errorf(tool.Invalid, "the task %s: %w", t.Name, err)
		}
	}
	if b.Trials < 1 || b.Trials > maxTrials || b.size() > maxTrials {
		return tool.Errorf(tool.Invalid, "tasks times models times trials must come to between 1 and %d", maxTrials)
	}
	for i, t := range o.Tasks {
		if b.Tasks[i].Start, err = b.commit(ctx, t.Name, t.start()); err == nil && b.Check {
			b.Tasks[i].Solved, err = b.commit(ctx, t.Name, t.solved())
		}
		if err != nil {
			return fmt.Errorf("the task %s: %w", t.Name, err)
		}
	}
	return nil
}

// commit returns a check-in of just those files. Every battery that has them uses the same one.
func (b *Battery) commit(ctx context.Context, task string, contents map[string]string) (string, error) {
	door, err := b.record.WriteDoor(ctx, b.sender)
	if err != nil {
		return "", err
	}
	var files []artifact.File
	var parcels []record.Parcel
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		content := []byte(contents[name])
		f := artifact.File{Name: name, Hash: artifact.Hash(content)}
		if strings.HasPrefix(contents[name], "#!") {
			f.Perm = "x"
		}
		parcel, err := door.Check(ctx, fossil.Blob{Hash: f.Hash, Content: content})
		if err != nil {
			return "", err
		}
		files, parcels = append(files, f), append(parcels, parcel)
	}
	branch := fmt.Sprintf("battery/%s-%s", task, protocol.Short(artifact.Hash(fmt.Appendf(nil, "%q", files))))
	if hash, err := b.logged(ctx, branch); hash != "" || err != nil {
		return hash, err
	}
	if !b.call.DryRun {
		if err := b.record.Push(ctx, b.sender, parcels...); err != nil {
			return "", err
		}
	}
	return b.write(ctx, "commit the files of "+branch, branch, b.record.NewTrialStart(b.sender, branch, "The files of the task "+task+".", files))
}

func (p plan) size() int { return len(p.Entrants) * len(p.Tasks) * p.Trials }

func (p plan) title() string {
	if p.Check {
		return "Battery: a check of its tasks"
	}
	var names []string
	for _, e := range p.Entrants {
		names = append(names, e.Name)
	}
	return "Battery: " + strings.Join(names, ", ")
}
