package upkeep

import (
	"context"
	"errors"
	"slices"
	"strings"

	"ocx/internal/pool"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Forget tells the server that something which `health` finds is as it should be.
var Forget = tool.Define(tool.Spec{
	Name: "forget", Group: group, Needs: "a", Changes: true,
	Doc: "Tell the server that something which health finds was meant: a machine has gone for good, a letter was taken away, or the repository was put back.",
}, forget)

type forgetInput struct {
	Machine string `json:"machine,omitempty" doc:"a quiet machine, by its clone code or a prefix; no run then waits for its word"`
	Letters string `json:"letters,omitempty" doc:"a login, whose lost letters were taken on purpose"`
	Rewind  bool   `json:"rewind,omitempty" doc:"the repository was replaced by an older copy on purpose"`
}

type forgetResult struct{}

func forget(ctx context.Context, call *tool.Call, in forgetInput) (forgetResult, error) {
	r := record.Of(call)
	switch in {
	case forgetInput{}:
	case forgetInput{Machine: in.Machine}:
		return forgetResult{}, forgetMachine(ctx, call, r, in.Machine)
	case forgetInput{Letters: in.Letters}:
		return forgetResult{}, forgetLetters(ctx, call, r, in.Letters)
	case forgetInput{Rewind: true}:
		return forgetResult{}, call.Change("accept the repository as it is", func() error { return r.Vault.AcceptRestored(ctx) })
	}
	return forgetResult{}, tool.Errorf(tool.Invalid, "give one of --machine, --letters and --rewind").WithFix("ocx health")
}

func forgetMachine(ctx context.Context, call *tool.Call, r *record.Record, prefix string) error {
	placement, err := r.Placement(ctx)
	if err != nil {
		return err
	}
	found := slices.DeleteFunc(placement.Machines, func(m pool.Machine) bool { return !m.Quiet || !strings.HasPrefix(m.Clone, strings.ToLower(prefix)) })
	if len(found) == 0 {
		return tool.Errorf(tool.NotFound, "no quiet machine's clone code begins with %.64q", prefix).WithFix("ocx status")
	}
	if slices.ContainsFunc(found, func(m pool.Machine) bool { return m.Clone != found[0].Clone }) {
		return tool.Errorf(tool.Invalid, "several machines' clone codes begin with %s; give more digits", prefix)
	}
	for _, m := range found {
		err = errors.Join(err, call.Change("forget "+m.Label()+" of "+m.Login, func() error { return r.ForgetMachine(ctx, m) }))
	}
	return err
}

func forgetLetters(ctx context.Context, call *tool.Call, r *record.Record, login string) error {
	lost, err := r.LostLetters(ctx)
	if lost = slices.DeleteFunc(lost, func(l record.LostLetter) bool { return l.Login != login }); err == nil && len(lost) == 0 {
		return tool.Errorf(tool.NotFound, "%.64q has lost no letter", login).WithFix("ocx health")
	}
	for _, l := range lost {
		err = errors.Join(err, call.Change("forget that "+login+" held "+l.Letter.Letter, func() error { return r.Vault.ForgetLetter(ctx, l.Letter) }))
	}
	return err
}

func (forgetResult) Show(p *tool.Page) { p.Good("Forgotten.") }
