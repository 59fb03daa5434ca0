package runs

import (
	"cmp"
	"context"
	"time"

	"ocx/internal/authority"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Activity says whether anything is happening in a thread. Other programs poll it, so its result
// stays as it is.
var Activity = tool.Define(tool.Spec{
	Name: "activity", Group: group, Needs: "2r",
	Doc: "Say whether a thread's run is working or idle, and since when.",
}, activity)

type activityInput struct {
	Post string `json:"post" doc:"a run, or any post of its thread or ticket, by its hash or a prefix"`
}

type activityResult struct {
	Run      string            `json:"run" doc:"of several, an open one before one that is over, then the one named, then the newest"`
	State    protocol.Phase    `json:"state" doc:"waiting, running, paused or over"`
	Activity protocol.Activity `json:"activity" doc:"working, idle or blocked; idle unless it is running"`
	Since    time.Time         `json:"since" doc:"when its state or activity last changed"`
}

func activity(ctx context.Context, call *tool.Call, in activityInput) (result activityResult, err error) {
	r, caller, err := record.For(ctx, call)
	if err != nil {
		return result, err
	}
	post, err := r.Post(ctx, in.Post)
	if err != nil {
		return result, err
	}
	if err := authority.MayRead(caller, post.Place.Ticket); err != nil {
		return result, record.Refusal(err)
	}
	run, err := r.RunNear(ctx, post)
	if err != nil {
		return result, err
	}
	s, err := statusOf(ctx, r, run)
	if s.State != protocol.Running {
		s.Activity = ""
	}
	return activityResult{Run: s.Run, State: s.State, Activity: cmp.Or(s.Activity, protocol.Idle), Since: s.Since}, err
}

func (r activityResult) Show(p *tool.Page) {
	standing := string(r.State)
	if r.State == protocol.Running {
		standing = string(r.Activity)
	}
	p.Line("Run %s has been %s for %s.", protocol.Short(r.Run), standing, tool.Age(r.Since))
}
