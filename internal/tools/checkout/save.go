package checkout

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"ocx/internal/checkout"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

var saveTool = define(tool.Spec{
	Name: "save", Needs: "i", Changes: true,
	Doc: "Commit every change, new files included, and push it. Every test must have passed since your last edit. " +
		"The answer names the check-in, and who the server received it from. With nothing changed, it pushes what is unsent.",
}, save)

// A description is what a check-in's comment says.
type description struct {
	Title        string `json:"title" doc:"one line: what the check-in does"`
	Intent       string `json:"intent" doc:"one line: why it was made, and who or what asked for it"`
	Expression   string `json:"expression" doc:"one line: what changed, and where"`
	Demonstrates string `json:"demonstrates" doc:"one line: the test that shows that it works"`
}

type saveResult struct {
	Checkin   string `json:"checkin"`
	Branch    string `json:"branch"`
	Committed bool   `json:"committed" doc:"false if nothing had changed"`
	Sender    string `json:"sender" doc:"who the server received the check-in from"`
	Note      string `json:"note,omitempty"`
}

func save(ctx context.Context, call *tool.Call, c *checkout.Checkout, in description) (result saveResult, err error) {
	comment, err := in.comment()
	if err != nil {
		return result, err
	}
	w, err := identify(ctx, call)
	if err != nil {
		return result, err
	}
	if w.Login == "" || !w.Has("i") {
		return result, tool.Errorf(tool.Refused, "saving takes a login with Fossil's capability i, and you are %s", cmp.Or(w.Login, "not signed in")).
			WithFix(`ask an administrator for it; a run needs the step {"step": "password"}, and a sender who holds it`)
	}
	changes, err := c.Changes(ctx)
	if err != nil {
		return result, err
	}
	if result.Branch, result.Committed = c.Branch, len(changes) > 0; result.Committed {
		result.Branch = w.branch(c.Branch)
		if result.Note, err = prepare(ctx, call, c, result.Branch); err != nil {
			return result, err
		}
		what := fmt.Sprintf("commit on %s (changes: %d)", result.Branch, len(changes))
		if err := call.Change(what, func() error { return c.Commit(ctx, w.Login, result.Branch, comment) }); err != nil {
			return result, err
		}
	}
	err = call.Change("push", func() (err error) {
		result.Checkin = c.Checkin
		result.Sender, err = push(ctx, call, c)
		return err
	})
	return result, err
}

func (in description) comment() (string, error) {
	title, titleErr := record.Line("title", in.Title)
	intent, intentErr := record.Line("intent", in.Intent)
	expression, expressionErr := record.Line("expression", in.Expression)
	demonstrates, demonstratesErr := record.Line("demonstrates", in.Demonstrates)
	return fmt.Sprintf("%s\n\nIntent: %s\nExpression: %s\nDemonstrates: %s", title, intent, expression, demonstrates),
		cmp.Or(titleErr, intentErr, expressionErr, demonstratesErr)
}

// prepare readies the checkout for a commit on branch, or says why there can be none yet.
func prepare(ctx context.Context, call *tool.Call, c *checkout.Checkout, branch string) (note string, err error) {
	if note, err = requirePasses(ctx, c); err != nil {
		return "", err
	}
	if err := call.Change("pull", func() error { return c.Pull(ctx) }); err != nil || branch == c.Branch {
		return note, err
	}
	tip, err := c.Tip(ctx, branch)
	if err != nil || tip == "" {
		return note, err
	}
	if err := call.Change("move the changes onto the branch "+branch, func() error { return c.MoveTo(ctx, tip) }); err != nil {
		return "", err
	}
	if note, err = requirePasses(ctx, c); err != nil {
		return "", fmt.Errorf("your changes are now merged with the earlier work on %s, and %w", branch, err)
	}
	return note, nil
}

// requirePasses fails unless every test has passed on the files as they now are.
func requirePasses(ctx context.Context, c *checkout.Checkout) (note string, err error) {
	tests, err := c.Tests()
	if len(tests) == 0 {
		return noTests, err
	}
	files, err := c.Snapshot(ctx)
	if err != nil {
		return "", err
	}
	if names := c.Unpassed(tests, files); len(names) > 0 {
		return "", tool.Errorf(tool.Conflict, "these tests have not passed on the files as they now are: %s", strings.Join(names, ", ")).
			WithFix("ocx test")
	}
	return "", nil
}

// push pushes, and returns who the server says sent the checkout's check-in.
func push(ctx context.Context, call *tool.Call, c *checkout.Checkout) (sender string, err error) {
	said := c.Push(ctx)
	var answer struct {
		Receipts [1]struct {
			Received bool
			Sender   string
		}
	}
	server, err := call.Remote()
	if err == nil {
		err = server.Call(ctx, "receipt", map[string]string{"artifacts": c.Checkin}, &answer)
	}
	if err == nil && !answer.Receipts[0].Received {
		err = tool.Errorf(tool.Refused, "check-in %s is in your clone, but the server did not take it. Fossil said: %s", protocol.Short(c.Checkin), said).
			WithFix("mend what it names, then save again")
	}
	return answer.Receipts[0].Sender, err
}

func (r saveResult) Show(p *tool.Page) {
	if r.Committed {
		p.Good("Saved %s on %s.", protocol.Short(r.Checkin), r.Branch)
	} else {
		p.Good("Nothing had changed, and the server has %s on %s.", protocol.Short(r.Checkin), r.Branch)
	}
	if r.Sender != "" {
		p.Field("received from", r.Sender)
	}
	if r.Note != "" {
		p.Note("%s", r.Note)
	}
}
