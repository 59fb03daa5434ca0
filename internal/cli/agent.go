package cli

import (
	"context"
	"errors"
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
	flags.StringVar(&opts.URL, agentFlag, "", agentUsage)
	flags.StringVar(&opts.Model, "model", "", "the model's `NAME`")
	flags.StringVar(&opts.API, "api", "", "ollama or openai")
	flags.IntVar(&opts.Steps, "steps", agent.DefaultSteps, "the most replies in one turn")
	flags.IntVar(&opts.Context, "context", agent.DefaultContext, "the model's context, in `TOKENS`")
	flags.StringVar(&opts.System, "system", "", "the `TEXT` of the model's instructions")
	flags.StringVar(&opts.Conversation, "conversation", "", "the `FILE` that keeps the conversation")
	return flags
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
