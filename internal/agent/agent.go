// Package agent is OCX's own agent: a loop in which a local model works with the checkout tools.
//
// Lines of input that arrive together start one turn. A turn is made of steps: the model replies, and
// its calls are answered by the same code, under the same rules, as over MCP. A reply with words and no
// call ends the turn, and is posted in the run's thread. Every reply and answer is printed as a line of JSON.
//
// What the model can mend, it is told: a broken call, an unknown tool, an empty reply, a repeated
// call. Anything else, or too much of that, ends the turn with an error.
//
// The conversation is shortened here, never by the model's server, and never loses its first task
// or its latest. Given a file, it is saved there after each step, whole or not at all, so every
// call in it has its answer.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"ocx/internal/chat"
	"ocx/internal/local"
	"ocx/internal/mcp"
	"ocx/internal/protocol"
	"ocx/internal/tool"
	"ocx/internal/tools/checkout"
)

// The defaults of [Options].
const (
	DefaultSteps   = 40
	DefaultContext = 32768
)

// minContext is about what the tools' own descriptions take, with room for a short reply.
const minContext = 4096

const instructions = `You are a programmer who works in a checkout of a project. You have no shell: you act only by calling tools.
Look before you change anything, with ocx_context, ocx_find and ocx_read. Change files with ocx_edit.
After a change, run ocx_test. Once the tests pass, call ocx_save, for work that is not saved reaches nobody.
A tool that fails says why in "stopped", and often what to do in "fix".
When you are done, or cannot go on, reply in plain words with no call. Say what you did, and what you did not.`

// Options say which model works, on what, and for how long.
type Options struct {
	URL, API, Model string // as for [chat.New]
	Context         int    // tokens
	Steps           int    // in each turn
	System          string // in place of the usual instructions
	Conversation    string // the file that keeps it between processes, if any

	Door   local.Door
	DryRun bool
	Run    string // in whose thread the last words are posted, if any

	Stdin  io.Reader
	Stdout io.Writer
}

// An Agent is one conversation with one model.
type Agent struct {
	Options
	model *chat.Model
	pause time.Duration // before the first retry

	offer  *mcp.Offer
	tools  []chat.Tool
	talk   conversation
	window int // how many bytes the model's context is thought to hold
}

// New checks the options.
func New(opts Options) (*Agent, error) {
	switch {
	case opts.Model == "":
		return nil, tool.Errorf(tool.Invalid, "no model is named").WithFix("add --model NAME; `ollama list` shows the names")
	case opts.Steps < 1:
		return nil, tool.Errorf(tool.Invalid, "--steps must be 1 or more")
	case opts.Context < minContext || opts.Context > 1<<24:
		return nil, tool.Errorf(tool.Invalid, "--context must be from %d to %d tokens", minContext, 1<<24)
	}
	model, err := chat.New(opts.URL, opts.API, opts.Model, opts.Context)
	if err != nil {
		return nil, tool.Errorf(tool.Invalid, "%w", err)
	}
	opts.System = cmp.Or(opts.System, instructions)
	return &Agent{Options: opts, model: model, pause: time.Second, window: opts.Context * bytesPerToken}, nil
}

// Work takes turns until the input ends or one fails.
func (a *Agent) Work(ctx context.Context) (err error) {
	if a.talk, err = load(a.Conversation); err != nil {
		return err
	}
	if a.DryRun {
		a.Conversation = "" // It would tell of changes that were never made.
	}
	if err := a.talk.save(a.Conversation); err != nil { // before any work, in case it cannot be written
		return err
	}
	door := a.Door
	door.Tools = checkout.Tools()
	a.offer = mcp.NewOffer(ctx, door, a.DryRun)
	for _, t := range a.offer.Tools {
		a.tools = append(a.tools, chat.Tool{Name: mcp.Prefix + t.Name, Description: t.Doc, Parameters: t.InputSchema()})
	}
	if why := a.offer.Withheld("read"); why != nil {
		a.print(line{Failed: "the model has no tools for files: " + why.Error()})
	}
	in := newInput(a.Stdin)
	for turns := 0; ; turns++ {
		tasks, err := in.next(ctx)
		switch {
		case err != nil:
			return err
		case len(tasks) > 0:
			if err := a.takeUp(ctx, tasks); err != nil {
				return err
			}
		case turns == 0:
			return tool.Errorf(tool.Invalid, "there is no task").WithFix("give it on standard input")
		default:
			return nil
		}
	}
}

// takeUp takes one turn for tasks that came together. A session is given a task that failed or was
// interrupted again, with the next: so the later one may call it off, and one that can never fit must
// not bar the way.
func (a *Agent) takeUp(ctx context.Context, tasks []string) error {
	for note := ""; ; note = "\n\n" + voice + "A message was too long for your context, and is left out. Say so in your answer." {
		err := a.turn(ctx, strings.Join(tasks, "\n\n")+note)
		if !errors.Is(err, errNoRoom) || len(tasks) == 1 {
			return err
		}
		a.print(line{Failed: err.Error()})
		longest := slices.Index(tasks, slices.MaxFunc(tasks, func(a, b string) int { return len(a) - len(b) }))
		tasks = slices.Delete(tasks, longest, longest+1)
	}
}

// post puts the model's last words in the run's thread.
func (a *Agent) post(ctx context.Context, words string) error {
	if a.Run == "" || a.DryRun {
		return nil
	}
	if _, _, ok := protocol.Read(words); ok {
		words = protocol.Quote(words) // They end in what would be taken for a run, or a stop.
	}
	err := a.Door.WithRemote(ctx, func(server tool.Remote) error {
		return server.Call(ctx, "post", map[string]string{"to": a.Run, "text": words}, new(struct{}))
	})
	if err != nil {
		return fmt.Errorf("cannot post the model's last words: %w", err)
	}
	return nil
}
