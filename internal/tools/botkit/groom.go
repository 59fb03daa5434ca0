package botkit

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"ocx/internal/fleet"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

var groomTool = tool.Define(tool.Spec{
	Name: "groom", Group: group, Needs: "aM", Changes: true,
	Doc: "Have the fleet looked over each day, with one short report to the manager. With no flag, say whether that is on.",
}, groom)

// Grooming is a session of the manager's with a schedule. That is on the manager's page, and in no
// conversation, so no clear or restart can lose it.
const (
	groomSession = "grooming"
	groomDuty    = "You groom the fleet. At each tick, and when mail asks for it, make one pass as your skill named grooming describes, " +
		"and mail the report to " + fleet.Manager + "/" + fleet.Main + ". This line is neither, so for now only say that you are ready."
	clockTime = "15:04"
)

type groomInput struct {
	On    bool   `json:"on,omitempty" doc:"switch the daily pass on"`
	At    string `json:"at,omitempty" doc:"its time, as HH:MM; at first, 04:00"`
	Zone  string `json:"zone,omitempty" doc:"whose clocks that is by, such as Europe/Berlin; at first, UTC"`
	Off   bool   `json:"off,omitempty" doc:"switch it off"`
	Now   bool   `json:"now,omitempty" doc:"ask for one pass now"`
	RunOn string `json:"run_on,omitempty" doc:"the harness to groom on; at first, the manager's"`
}

type groomResult struct {
	On      bool         `json:"on"`
	Next    time.Time    `json:"next,omitzero" doc:"the next pass"`
	Zone    string       `json:"zone,omitempty"`
	Harness string       `json:"harness,omitempty"`
	Asked   bool         `json:"asked,omitempty" doc:"a pass was asked for now"`
	Moves   []fleet.Move `json:"moves,omitempty" doc:"what was done about its session"`
}

func groom(ctx context.Context, call *tool.Call, in groomInput) (result groomResult, err error) {
	manager, err := fleet.Read(ctx, record.Of(call), fleet.Manager)
	if tool.KindOf(err) == tool.NotFound {
		err = tool.Errorf(tool.NotFound, "there is no manager to report to").WithFix("ocx fleet init --harness HARNESS")
	}
	if err != nil {
		return result, err
	}
	if in != (groomInput{}) {
		out, err := fleet.Apply(ctx, call, fleet.Manager, func(b *fleet.Bot) error {
			err := in.edit(b)
			manager = *b
			return err
		})
		if result.Moves = out.Moves; err != nil {
			return result, err
		}
	}
	if result.Asked = in.Now; in.Now {
		if err := call.Change("ask for a pass now", func() error {
			mail := map[string]string{"to": manager.Seat(groomSession), "text": "Make a grooming pass now."}
			return tool.Local(call).Call(ctx, "message_send", mail, nil)
		}); err != nil {
			return result, err
		}
	}
	s, _ := manager.Session(groomSession) // Without one, it is off.
	if result.Harness, result.On = s.Harness, s.Schedule != nil && !s.Paused; result.On {
		timetable, err := s.Schedule.Timetable()
		if err != nil {
			return result, tool.Errorf(tool.Invalid, "the schedule of %s: %w", manager.Seat(groomSession), err).WithFix("ocx groom --off")
		}
		result.Next, result.Zone = timetable.Next(time.Now()), cmp.Or(s.Schedule.Zone, "UTC")
	}
	return result, nil
}

func (in groomInput) edit(b *fleet.Bot) (err error) {
	old, exists := b.Sessions[groomSession]
	s := old
	switch {
	case in.Off && in != groomInput{Off: true}:
		return tool.Errorf(tool.Invalid, "give --off alone")
	case in.Off:
		if s.Schedule, s.Paused = nil, true; exists {
			b.Sessions[groomSession] = s
		}
		return nil
	case !in.On && s.Schedule == nil && (in.At != "" || in.Zone != "" || !in.Now):
		return tool.Errorf(tool.Invalid, "grooming is off").WithFix("add --on")
	case in.On || s.Schedule != nil:
		if s.Schedule, err = in.schedule(s.Schedule); err != nil {
			return err
		}
	}
	if in.RunOn != "" && in.RunOn != cmp.Or(s.Harness, b.Harness) {
		s = s.Afresh()
		s.Harness = in.RunOn
	}
	if s.Prompt, s.Paused, s.Retired = cmp.Or(s.Prompt, groomDuty), false, false; !reflect.DeepEqual(s, old) {
		s.Restarts++ // so that it holds at once
	}
	b.Sessions[groomSession] = s
	return nil
}

func (in groomInput) schedule(old *protocol.Schedule) (*protocol.Schedule, error) {
	s := *cmp.Or(old, &protocol.Schedule{Cron: "0 4 * * *"})
	if s.Zone = cmp.Or(in.Zone, s.Zone); in.At != "" {
		at, err := time.Parse(clockTime, in.At)
		if err != nil {
			return nil, tool.Errorf(tool.Invalid, "write the time as HH:MM, from 00:00 to 23:59").WithFix("ocx groom --on --at 04:00")
		}
		s.Cron = fmt.Sprintf("%d %d * * *", at.Minute(), at.Hour())
	}
	if _, err := s.Timetable(); err != nil {
		return nil, tool.Errorf(tool.Invalid, "%w", err)
	}
	return &s, nil
}

func (r groomResult) Show(p *tool.Page) {
	if r.On {
		p.Good("Grooming is on, on %s. The next pass is on %s, %s.", r.Harness, r.Next.Format("2 January at "+clockTime), r.Zone)
	} else {
		p.Line("Daily grooming is off.")
		p.Next("ocx groom --on --at 04:00", "switch it on")
	}
	if r.Asked {
		p.Good("Asked for a pass now. Its report goes to the manager.")
	}
	for _, m := range r.Moves {
		if m.Why != "" {
			p.Bad("%s is not started: %s", m.Session, m.Why)
			p.Next(cmp.Or(m.Fix, "ocx health"), "mend that")
		}
	}
}
