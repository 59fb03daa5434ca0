package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"ocx/internal/authority"
	"ocx/internal/fossil/artifact"
	"ocx/internal/merge"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Land merges a run's work into trunk.
var Land = tool.Define(tool.Spec{
	Name: "land", Group: group, Needs: "i", Changes: true,
	Doc: "Merge a run's work into trunk, as you. It needs a passing CI verdict and audit. On a conflict, nothing changes.",
}, land)

// maxTries bounds how often a landing starts again because trunk has moved.
const maxTries = 10

var errTrunkMoved = errors.New("trunk has moved")

type landInput struct {
	Run     string `json:"run" doc:"the run; or a branch or a check-in"`
	Force   bool   `json:"force,omitempty" doc:"land it without a passing CI verdict and audit"`
	Close   bool   `json:"close,omitempty" doc:"also stop the run, and close the ticket that it is on"`
	Push    bool   `json:"push,omitempty" doc:"at a command line: then send trunk to the project's upstream in git, with your own git credentials"`
	CanPush bool   `json:"can_push,omitempty" arg:"hidden"`
}

type landResult struct {
	Checkin string `json:"checkin" doc:"the merge, on trunk"`
	URL     string `json:"url"`
	Already bool   `json:"already,omitempty" doc:"it had landed before"`
	review
	Forced  []gap  `json:"forced,omitempty" doc:"the verdicts that it landed without"`
	Closed  string `json:"closed,omitempty" doc:"the ticket that was closed"`
	Stopped bool   `json:"stopped,omitempty" doc:"the run was asked to stop"`
	Pushed  string `json:"pushed,omitempty" doc:"the git repository that now has trunk"`
}

// A landing is one call of the tool.
type landing struct {
	landInput
	call   *tool.Call
	record *record.Record
	caller authority.Sender
	work   Work
	result landResult
}

func land(ctx context.Context, call *tool.Call, in landInput) (_ landResult, err error) {
	l := landing{landInput: in, call: call}
	if l.record, l.caller, err = record.For(ctx, call); err != nil {
		return landResult{}, err
	}
	if l.work, err = find(ctx, l.record, l.caller, in.Run); err != nil {
		return landResult{}, err
	}
	if l.work.Tip == "" {
		return landResult{}, tool.Errorf(tool.Conflict, "run %s has committed nothing, so there is nothing to merge", l.work.name).WithFix("ocx diff %s", l.work.name)
	}
	if err := cmp.Or(l.mayClose(), l.mayPush(ctx)); err != nil {
		return landResult{}, err
	}
	for tries := 1; ; tries++ {
		if err = l.try(ctx); !errors.Is(err, errTrunkMoved) {
			break
		}
		if tries == maxTries {
			return landResult{}, tool.Errorf(tool.Conflict, "trunk moved %d times while %s was being merged; try again", tries, l.work.name)
		}
		if err := l.work.locate(ctx, l.record); err != nil {
			return landResult{}, err
		}
	}
	if err != nil {
		return landResult{}, err
	}
	l.result.URL = call.URL + "/info/" + l.result.Checkin
	err = l.wrapUp(context.WithoutCancel(ctx)) // Trunk has the work, whether or not the caller stays to hear.
	return l.result, err
}

// try merges the work into trunk as it was last seen.
func (l *landing) try(ctx context.Context) error {
	r, w := l.record, l.work
	brought, err := w.checkins(ctx, r)
	if err != nil {
		return err
	}
	l.result = landResult{Checkin: w.Landing, Already: w.Landing != ""}
	if l.result.review, err = w.review(ctx, r, brought); err != nil || l.result.Already {
		return err
	}
	// A conflict is reported first, since mending it makes a new tip, which needs verdicts of its own.
	merged, err := merge.Merge(ctx, r.Repo, w.Trunk, w.Tip)
	if err != nil {
		return w.explain(err)
	}
	if len(merged.Conflicts) > 0 {
		return w.conflict(merged.Conflicts)
	}
	gaps := w.gaps(brought)
	checked, err := r.CheckLanding(ctx, l.caller, &artifact.Artifact{
		Kind: artifact.Checkin, Parents: []string{w.Trunk, w.Tip}, Files: merged.Files, Comment: w.comment(brought, gaps),
	}, merged.Blobs)
	if err != nil {
		return err
	}
	if l.result.Forced = gaps; len(gaps) > 0 && !l.Force {
		return w.refusal(gaps)
	}
	return l.call.Change(fmt.Sprintf("merge %s into trunk as %s", protocol.Short(w.Tip), l.caller.Login), func() (err error) {
		if l.result.Checkin, err = r.Land(ctx, checked); err == nil && l.result.Checkin == "" {
			return errTrunkMoved
		}
		return err
	})
}

func (w Work) conflict(conflicts []merge.Conflict) error {
	var files []string
	for _, c := range conflicts[:min(len(conflicts), maxNamed)] {
		files = append(files, fmt.Sprintf("%q (%s)", c.Path, c.Clash))
	}
	if more := len(conflicts) - len(files); more > 0 {
		files = append(files, fmt.Sprintf("and %d more", more))
	}
	return tool.Errorf(tool.Conflict, "%s conflicts with trunk in %s", w.name, strings.Join(files, ", ")).
		WithFix("%s", w.ask(`Your work conflicts with trunk. Please run: fossil pull && fossil merge --binary "" trunk; then resolve the conflicts, test and commit.`))
}

// comment says what the work is: in its own words if it is one check-in, and else by their titles.
func (w Work) comment(brought []record.Checkin, gaps []gap) string {
	tip := brought[len(brought)-1]
	text := strings.TrimSpace(tip.Comment)
	if len(brought) > 1 {
		text = cmp.Or(w.Run.Title, "Merge "+tip.Branch) + "\n"
		for _, c := range brought[:min(len(brought), maxNamed)] {
			text += "\n- " + record.Title(c.Comment)
		}
		if more := len(brought) - maxNamed; more > 0 {
			text += fmt.Sprintf("\n- and %d more", more)
		}
	}
	text += "\n\n"
	if len(gaps) > 0 {
		text += "Forced: " + reasons(gaps) + "\n"
	}
	return strings.TrimSpace(text + "Landed: " + cmp.Or(w.Run.Hash, w.Tip))
}

func (r landResult) Show(p *tool.Page) {
	r.show(p)
	if len(r.Forced) > 0 {
		p.Bad("Forced: %s.", reasons(r.Forced))
	}
	if r.Already {
		p.Good("%s has already landed, as %s.", protocol.Short(r.Tip), protocol.Short(r.Checkin))
	} else {
		p.Good("Landed %s on trunk, as %s.", protocol.Short(r.Tip), protocol.Short(r.Checkin))
	}
	if r.Closed != "" {
		p.Line("Closed ticket %s.", protocol.Short(r.Closed))
	}
	if r.Stopped {
		p.Line("Asked run %s to stop.", protocol.Short(r.Run))
	}
	if r.Pushed != "" {
		p.Good("Pushed trunk to %s.", r.Pushed)
	}
	p.Link(r.URL)
}
