package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"ocx/internal/agent"
	"ocx/internal/tool"
)

const (
	agentFlag  = "mcp-ollama"
	agentUsage = "let a local model work on the task on standard input"
)

// agentFlags returns the flags of OCX's own agent, which fill in opts.
func agentFlags(opts *agent.Options) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringVar(&opts.URL, agentFlag, "", "the `URL` of the model's server")
	flags.StringVar(&opts.Model, "model", "", "the model's `NAME`")
	flags.StringVar(&opts.API, "api", "", "its `API`: ollama, or openai for llama.cpp and vLLM")
	flags.IntVar(&opts.Steps, "steps", agent.DefaultSteps, fmt.Sprint("at most `N` replies in one turn; by default ", agent.DefaultSteps))
	flags.IntVar(&opts.Context, "context", agent.DefaultContext, fmt.Sprint("the model's context, in `TOKENS`; by default ", agent.DefaultContext))
	flags.StringVar(&opts.System, "system", "", "the `TEXT` of the model's instructions")
	flags.StringVar(&opts.Conversation, "conversation", "", "the `FILE` that keeps the conversation")
	return flags
}

func agentPage() *tool.Page {
	page := new(tool.Page)
	page.Line("Let a local model work with the checkout tools, on the task on standard input.")
	page.Line("usage: ocx --%s URL --model NAME [FLAGS]", agentFlag)
	page.Heading("Flags")
	page.Table(nil, flagRows(agentFlags(new(agent.Options))))
	page.Next("ocx create TASK --pattern run/ollama --with model=NAME", "the same in a sandbox")
	return page
}

// anyGiven reports whether the command line has one of the flags.
func anyGiven(flags *pflag.FlagSet) (given bool) {
	flags.VisitAll(func(flag *pflag.Flag) { given = given || flag.Changed })
	return given
}

// runAgent hands the standard streams to OCX's own agent. It returns an error only for wrong usage.
func (inv *invocation) runAgent(ctx context.Context, opts agent.Options) (err error) {
	if opts.URL == "" {
		return tool.Errorf(tool.Invalid, "no server is named for the model").WithFix("ocx --%s URL --model NAME", agentFlag)
	}
	if opts.Door, err = inv.door(); err != nil {
		return err
	}
	opts.DryRun, opts.Run, opts.Stdin, opts.Stdout = inv.dryRun, os.Getenv("OCX_RUN"), inv.Stdin, inv.Stdout
	a, err := agent.New(opts)
	if err != nil {
		return err
	}
	if err := a.Work(ctx); err != nil {
		if ctx.Err() != nil {
			err = errors.New("interrupted")
		}
		inv.output.warn(refusalPage(tool.Stopped("", err), false))
		inv.status = exitStopped
	}
	return nil
}
