package lookup

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"ocx/internal/authority"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

var tagMessagesTool = tool.Define(tool.Spec{
	Name: "tag_messages", Group: group, Needs: "i", Changes: true,
	Doc: "Tag each message that lacks its ocx-message tag, or has a wrong value in it. " +
		"Cards find messages by that tag, and other clients write none. It decides nothing about any run, and is safe to repeat.",
}, tagMessages)

// maxLead is how far ahead the tags may be dated, to outrank wrong ones from a clock that is fast.
const maxLead = 5 * time.Minute

type tagResult struct {
	Tagged   int                   `json:"tagged" doc:"how many messages"`
	Kinds    map[protocol.Kind]int `json:"kinds" doc:"how many of each kind"`
	Artifact string                `json:"artifact,omitempty" doc:"the one artifact that holds the tags"`
	Stuck    []string              `json:"stuck,omitempty" doc:"messages whose wrong tag is dated in the future, so that no tag of today can replace it"`
}

func tagMessages(ctx context.Context, call *tool.Call, _ struct{}) (tagResult, error) {
	result := tagResult{Kinds: map[protocol.Kind]int{}}
	r, sender, err := record.For(ctx, call)
	if err != nil {
		return result, err
	}
	if sender.Party == authority.Process {
		return result, tool.Errorf(tool.Refused, "a run may not tag messages")
	}
	kinds, err := r.MessageKinds(ctx)
	if err != nil {
		return result, err
	}
	states, err := r.Repo.TagStates(ctx, protocol.MessageTag)
	if err != nil {
		return result, err
	}
	control := r.NewTags(sender)
	for _, state := range states {
		kind := kinds[state.Hash]
		if kind == "" || state.Value == string(kind) {
			continue
		}
		if time.Until(state.Time) > maxLead {
			result.Stuck = append(result.Stuck, state.Hash)
			continue
		}
		if !control.Date.After(state.Time) {
			control.Date = state.Time.Add(time.Millisecond)
		}
		control.Tags = append(control.Tags, artifact.Tag{Op: '+', Name: protocol.MessageTag, Target: state.Hash, Value: string(kind)})
		result.Kinds[kind]++
	}
	if result.Tagged = len(control.Tags); result.Tagged > 0 {
		result.Artifact, err = r.Send(ctx, call, sender, "tag "+messages(result.Tagged), control)
	}
	return result, err
}

func messages(n int) string {
	if n == 1 {
		return "1 message"
	}
	return fmt.Sprintf("%d messages", n)
}

func (r tagResult) Show(p *tool.Page) {
	if r.Tagged > 0 {
		p.Good("Tagged %s.", messages(r.Tagged))
	} else if r.Stuck == nil {
		p.Good("Every message has its tag.")
	}
	for _, kind := range slices.Sorted(maps.Keys(r.Kinds)) {
		p.Field(string(kind), r.Kinds[kind])
	}
	for _, hash := range r.Stuck {
		p.Bad("The tag of %s is wrong, and dated in the future, so it cannot be replaced yet.", protocol.Short(hash))
	}
}
