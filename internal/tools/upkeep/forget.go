package upkeep

import (
	"context"
	"errors"
	"slices"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Forget tells the server that something which `health` finds is as it should be.
var Forget = tool.Define(tool.Spec{
	Name: "forget", Group: group, Needs: "a", Changes: true,
	Doc: "Tell the server that something which health finds was meant: a machine has gone for good, a letter was taken away, or the repository was put back.",
}, forget)

type forgetInput struct {
	Machine string `json:"machine,omitempty" doc:"a quiet machine, by its clone code or a prefix; its sessions and builds then go on elsewhere, in new workspaces"`
	Letters string `json:"letters,omitempty" doc:"a login, whose lost letters were taken on purpose"`
	Rewind  bool   `json:"rewind,omitempty" doc:"the repository was replaced by an older copy on purpose"`
}

type forgetResult struct {
	Runs []freedRun `json:"runs,omitempty" doc:"those that were bound to the machine"`
}

type freedRun struct {
	Run   string         `json:"run"`
	State protocol.Phase `json:"state" doc:"where it stands now"`
}

func forget(ctx context.Context, call *tool.Call, in forgetInput) (forgetResult, error) {
	r := record.Of(call)
	switch in {
	case forgetInput{}:
	case forgetInput{Machine: in.Machine}:
		return forgetMachine(ctx, call, in.Machine)
	case forgetInput{Letters: in.Letters}:
		return forgetResult{}, forgetLetters(ctx, call, r, in.Letters)
	case forgetInput{Rewind: true}:
		return forgetResult{}, call.Change("accept the repository as it is", func() error { return r.Vault.AcceptRestored(ctx) })
	}
	return forgetResult{}, tool.Errorf(tool.Invalid, "give one of --machine, --letters and --rewind").WithFix("ocx health")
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

func (r forgetResult) Show(p *tool.Page) {
	p.Good("Forgotten.")
	for _, freed := range r.Runs {
		switch run := protocol.Short(freed.Run); freed.State {
		case protocol.Paused:
			p.Line("Run %s is paused.", run)
			p.Next("ocx resume "+run, "start it again, in a new workspace")
		case protocol.Over:
			p.Line("Run %s is over.", run)
		default:
			p.Line("Run %s goes on, in a new workspace.", run)
		}
	}
}
