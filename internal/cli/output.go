package cli

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"sync"

	"ocx/internal/tool"
)

// An output shows the course of one call. A tool may report from any goroutine.
type output struct {
	json bool

	mu             sync.Mutex
	stdout, stderr screen       // writes are guarded by mu
	given          *tool.Answer // guarded by mu: the answer given early, by Call.Ready
}

func newOutput(stdout, stderr io.Writer, json bool) *output {
	return &output{json: json, stdout: newScreen(stdout), stderr: newScreen(stderr)}
}

func (o *output) progress(line string) {
	if o.json {
		return
	}
	var page tool.Page
	page.Note("%s", line)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.warn(&page)
}

func (o *output) print(lines string) {
	var page tool.Page
	page.Text(lines)
	o.mu.Lock()
	defer o.mu.Unlock()
	_ = o.stdout.show(&page) // The tool is at work, and should go on even if nobody is reading.
}

func (o *output) ready(answer tool.Answer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if answer.Result != nil {
		_ = o.result(answer) // The tool is at work, and should go on even if nobody is reading.
	}
	o.given = &answer
}

// answer shows the outcome of a call, and returns an error if it could not.
func (o *output) answer(t *tool.Tool, answer tool.Answer) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	var err error
	if o.given == nil || o.isNews(answer) {
		err = o.result(answer)
	}
	if !answer.OK && (!o.json || o.given != nil) {
		o.warn(refusalPage(answer, t.Changes && o.given == nil))
	}
	if err != nil {
		o.warn(refusalPage(tool.Stopped(t.Name, fmt.Errorf("cannot write the answer: %w", err)), false))
	}
	return err
}

// isNews reports whether a person who has had an early answer needs the last one too.
func (o *output) isNews(last tool.Answer) bool {
	if o.json || last.Result == nil || reflect.ValueOf(last.Result).Elem().IsZero() {
		return false
	}
	return !reflect.DeepEqual(tool.Show(last.Result), tool.Show(o.given.Result))
}

func (o *output) result(answer tool.Answer) error {
	switch {
	case o.json:
		return answer.WriteJSON(o.stdout.w)
	case answer.Result == nil:
		return nil
	case answer.DryRun:
		return o.stdout.show(dryRunPage(answer))
	}
	page := tool.Show(answer.Result)
	if len(page.Blocks) == 0 && answer.OK {
		page.Good("Done.")
	}
	return o.stdout.show(page)
}

func (o *output) wrongUsage(line commandLine, err error) {
	answer := tool.Stopped(line.name, err)
	if _, ours := errors.AsType[*tool.Error](err); !ours {
		answer.Kind = tool.Invalid
	}
	if answer.Fix == "" {
		answer.Fix = "ocx help"
		if line.tool != nil {
			answer.Fix += " " + line.tool.Command()
		}
	}
	if o.json {
		_ = answer.WriteJSON(o.stdout.w) // the exit status says as much
		return
	}
	page := refusalPage(answer, line.tool != nil && line.tool.Changes)
	if line.tool != nil {
		page.Field("Usage", line.tool.Usage())
	}
	o.warn(page)
}

func (o *output) help(page *tool.Page) { _ = o.stdout.show(page) }

// warn writes to standard error, after which there is nowhere to report a failure.
func (o *output) warn(page *tool.Page) { _ = o.stderr.show(page) }

// refusalPage says why a tool stopped. It reassures only if the tool could have
// changed something.
func refusalPage(answer tool.Answer, changing bool) *tool.Page {
	page := new(tool.Page)
	page.Bad("ocx: %s", answer.Stopped)
	switch {
	case changing && (answer.DryRun || answer.NothingChanged()):
		page.Line("Nothing was changed.")
	case !answer.DryRun:
		for _, change := range answer.Changes {
			page.Field("Done before that", change)
		}
	}
	if answer.Fix != "" {
		page.Field("Fix", answer.Fix)
	}
	return page
}

// dryRunPage leaves out the result of a tool that would change something: its
// page would speak of what has not happened. A result with more to say has ShowPlan.
func dryRunPage(answer tool.Answer) *tool.Page {
	if len(answer.Changes) == 0 {
		page := tool.Show(answer.Result)
		page.Note("Dry run: there is nothing to change.")
		return page
	}
	page := new(tool.Page)
	page.Line("Dry run: nothing was changed. Without --dry-run, this would:")
	for _, change := range answer.Changes {
		page.Line("  - %s", change)
	}
	if plan, ok := answer.Result.(interface{ ShowPlan(*tool.Page) }); ok {
		plan.ShowPlan(page)
	}
	return page
}
