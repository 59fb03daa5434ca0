package checkout

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"ocx/internal/authority"
	"ocx/internal/checkout"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// It needs no letter, since its caller may be known to the server only at another door.
var commitAndSyncTool = define(tool.Spec{
	Name: "commit_and_sync", Group: outsideGroup, Changes: true,
	Doc: "Commit every change in your own clone on a working branch, and answer with the branch's bundle, to give to sync. " +
		"Every test must have passed since your last edit. It asks nothing of the server. " +
		"Without ocx on your machine, use commit_and_sync_guide; in a run's checkout, save.",
}, commitAndSync)

type commitAndSyncInput struct {
	Branch string `json:"branch" doc:"your working branch, never trunk"`
	description
	Login string `json:"login,omitempty" doc:"the login that will call sync; by default, the clone's user"`
}

type commitAndSyncResult struct {
	Checkin   string `json:"checkin"`
	Branch    string `json:"branch"`
	Committed bool   `json:"committed" doc:"false if nothing had changed"`
	Bundle    string `json:"bundle" doc:"the branch, in base64"`
	Note      string `json:"note,omitempty"`
}

func commitAndSync(ctx context.Context, call *tool.Call, c *checkout.Checkout, in commitAndSyncInput) (result commitAndSyncResult, err error) {
	comment, commentErr := in.comment()
	if result.Branch, err = workingBranch(in.Branch); err != nil || commentErr != nil {
		return result, cmp.Or(err, commentErr)
	}
	changes, err := c.Changes(ctx)
	if err != nil {
		return result, err
	}
	tip, err := c.Tip(ctx, result.Branch)
	switch result.Committed = len(changes) > 0; {
	case err != nil:
		return result, err
	case tip != "" && c.Branch != result.Branch:
		return result, tool.Errorf(tool.Conflict, "the checkout is on %s, not on %s", c.Branch, result.Branch).
			WithFix("fossil update --nosync %s, then test again", tool.Quote(result.Branch))
	case tip == "" && !result.Committed:
		return result, tool.Errorf(tool.Conflict, "nothing has changed, and there is no branch %s to bundle", result.Branch)
	case result.Committed:
		if result.Note, err = requirePasses(ctx, c); err != nil {
			return result, err
		}
		what := fmt.Sprintf("commit on %s (changes: %d)", result.Branch, len(changes))
		if err := call.Change(what, func() error { return commitAs(ctx, c, in.Login, result.Branch, comment) }); err != nil || call.DryRun {
			return result, err
		}
	}
	file, err := c.Bundle(ctx, result.Branch)
	result.Checkin, result.Bundle = c.Checkin, base64.StdEncoding.EncodeToString(file)
	return result, err
}

func commitAs(ctx context.Context, c *checkout.Checkout, login, branch, comment string) (err error) {
	if login == "" {
		if login, err = c.User(ctx); err != nil {
			return err
		}
	}
	return c.Commit(ctx, login, branch, comment)
}

func workingBranch(name string) (string, error) {
	branch, err := record.Line("branch", name)
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(branch, "-") {
		return "", tool.Errorf(tool.Invalid, "Fossil would take the branch %.60q for an option", branch)
	}
	return branch, record.Refusal(authority.WorkingBranch(branch))
}

func (r commitAndSyncResult) Show(p *tool.Page) {
	p.Good("%s is at %s.", r.Branch, protocol.Short(r.Checkin))
	if r.Note != "" {
		p.Note("%s", r.Note)
	}
	p.Line("The server does not have it yet. With --json, the answer holds the bundle to give to sync.")
}
