package cli

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ocx/internal/agent"
	"ocx/internal/suggest"
	"ocx/internal/tool"
)

// builtIn are the commands that cobra adds, which need every tool's.
var builtIn = []string{"", "help", "completion", cobra.ShellCompRequestCmd, cobra.ShellCompNoDescRequestCmd}

// execute returns an error only for wrong usage.
func (inv *invocation) execute(ctx context.Context, line commandLine) error {
	tools := inv.Tools
	if line.tool != nil {
		tools = []*tool.Tool{line.tool}
	} else if !slices.Contains(builtIn, line.name) {
		_, err := tool.Find(inv.Tools, line.name)
		return err
	}

	var serveMCP bool
	var own agent.Options
	ownFlags := agentFlags(&own)
	root := &cobra.Command{
		Use:           "ocx",
		Version:       inv.Version,
		Args:          cobra.NoArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(*cobra.Command, []string) error {
			if anyGiven(ownFlags) {
				return inv.runAgent(ctx, own)
			}
			if serveMCP {
				return inv.serveMCP(ctx)
			}
			if inv.json {
				return tool.Errorf(tool.Invalid, "no tool is named").WithFix("ocx --json list")
			}
			inv.output.help(welcomePage(inv.Tools))
			return nil
		},
	}
	inv.define(root.PersistentFlags())
	root.Flags().BoolVar(&serveMCP, "mcp", false, mcpUsage)
	root.Flags().AddFlagSet(ownFlags)
	for _, t := range tools {
		root.AddCommand(inv.command(t))
	}
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	inv.addHelp(root)
	root.SetFlagErrorFunc(explainFlagError)
	root.SetVersionTemplate("ocx {{.Version}}\n")
	root.SetOut(inv.Stdout)
	root.SetErr(inv.Stderr)
	root.SetArgs(line.args)
	return root.ExecuteContext(ctx)
}

func (inv *invocation) command(t *tool.Tool) *cobra.Command {
	words := url.Values{}
	cmd := &cobra.Command{
		Use:   t.Command(),
		Short: t.Summary(),
		RunE: func(cmd *cobra.Command, positional []string) error {
			if err := place(t, positional, words); err != nil {
				return err
			}
			return inv.call(cmd.Context(), t, words)
		},
		ValidArgsFunction: func(_ *cobra.Command, before []string, _ string) ([]string, cobra.ShellCompDirective) {
			if inputs := inputsFrom(t, tool.Positional); len(before) < len(inputs) && inputs[len(before)].Choices != nil {
				return inputs[len(before)].Choices, cobra.ShellCompDirectiveNoFileComp
			}
			return nil, cobra.ShellCompDirectiveDefault
		},
	}
	for _, in := range inputsFrom(t, tool.Flag) {
		for _, name := range []string{in.Flag(), in.Alias} {
			if name == "" {
				continue
			}
			flag := cmd.Flags().VarPF(inputFlag{in, words}, name, "", in.Doc)
			if in.Type == tool.Bool {
				flag.NoOptDefVal = "true"
			}
			if in.Choices != nil { // It fails only for a flag that is missing, or has one already.
				_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(in.Choices, cobra.ShellCompDirectiveNoFileComp))
			}
		}
	}
	return cmd
}

func inputsFrom(t *tool.Tool, source tool.Source) []tool.Input {
	return slices.DeleteFunc(slices.Clone(t.Inputs()), func(in tool.Input) bool { return in.Source != source })
}

// An inputFlag collects the words given for one input. The tool checks them, as
// it does those of any other door.
type inputFlag struct {
	input tool.Input
	words url.Values
}

func (f inputFlag) Set(word string) error {
	f.words.Add(f.input.Name, word)
	return nil
}

func (f inputFlag) String() string { return "" }

func (f inputFlag) Type() string { return string(f.input.Type) }

// place gives the positional arguments to their inputs, and checks that nothing
// required of the command line is missing. A list takes all that are left.
func place(t *tool.Tool, positional []string, words url.Values) error {
	for _, in := range inputsFrom(t, tool.Positional) {
		n := min(1, len(positional))
		if in.Type == tool.Strings {
			n = len(positional)
		}
		if n > 0 {
			words[in.Name], positional = positional[:n], positional[n:]
		} else if in.Required {
			return t.Missing(in, in.Placeholder())
		}
	}
	if len(positional) > 0 {
		if secret := inputsFrom(t, tool.Stdin); len(secret) > 0 { // the stray word may be the secret
			return tool.Errorf(tool.Invalid, "%s reads %s from standard input, never from the command line", t.Name, secret[0].Placeholder())
		}
		return tool.Errorf(tool.Invalid, "%s has no place for the argument %.40q; a text of several words needs quotes around it", t.Name, positional[0])
	}
	for _, in := range inputsFrom(t, tool.Flag) {
		if in.Required && !words.Has(in.Name) {
			return t.Missing(in, "--"+in.Flag())
		}
	}
	return nil
}

func explainFlagError(cmd *cobra.Command, err error) error {
	const dashed = "a text that begins with a dash goes after --, with all flags before that"
	if _, ok := errors.AsType[*pflag.InvalidSyntaxError](err); ok {
		return tool.Errorf(tool.Invalid, "an argument looks like a flag, but is none; %s", dashed)
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	name := cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName())
	given := "--" + name
	if unknown.GetSpecifiedShortnames() != "" {
		given = "-" + name
	}
	var known []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { known = append(known, flag.Name) })
	if near := suggest.Nearest(name, known); near != "" {
		return tool.Errorf(tool.Invalid, "%s has no flag %.40q; did you mean --%s?", cmd.Name(), given, near)
	}
	return tool.Errorf(tool.Invalid, "%s has no flag %.40q; %s", cmd.Name(), given, dashed)
}
