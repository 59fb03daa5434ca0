package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ocx/internal/tool"
)

const (
	purpose  = "OCX lets people and AI agents work together through one Fossil repository."
	mcpUsage = "offer the tools to an agent, over MCP on standard input and output"
)

// addHelp replaces cobra's help, except for the commands that are cobra's own.
func (inv *invocation) addHelp(root *cobra.Command) {
	cobrasHelp := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		switch t := tool.Lookup(inv.Tools, cmd.Name()); {
		case cmd == root && root.Flags().Changed(agentFlag):
			inv.output.help(agentPage())
		case cmd == root:
			inv.output.help(toolsPage(inv.Tools))
		case t != nil && cmd.Parent() == root:
			inv.output.help(toolPage(t))
		default:
			cobrasHelp(cmd, args)
		}
	})
	root.SetHelpCommand(&cobra.Command{
		Use:   "help [TOOL]",
		Short: "List the tools, or explain one.",
		RunE: func(_ *cobra.Command, words []string) error {
			if len(words) == 0 {
				return root.Help()
			}
			t, err := tool.Find(inv.Tools, strings.Join(words, "_"))
			if err == nil {
				inv.output.help(toolPage(t))
			}
			return err
		},
	})
}

// welcomePage is what a bare "ocx" shows.
func welcomePage(tools []*tool.Tool) *tool.Page {
	page := new(tool.Page)
	page.Line(purpose)
	page.Line("usage: ocx TOOL [ARGUMENTS] [FLAGS]") // A release's smoke test looks for this.
	page.Heading("Tools")
	for _, group := range tool.Groups(tools) {
		var names []string
		for _, t := range group {
			names = append(names, t.Command())
		}
		page.Field("  "+group[0].Group, strings.Join(names, ", "))
	}
	page.Next("ocx up", "the first step: start a project on this machine")
	page.Next("ocx help", "what each tool does")
	page.Next("ocx help TOOL", "how to use one")
	return page
}

func toolsPage(tools []*tool.Tool) *tool.Page {
	page := new(tool.Page)
	page.Line(purpose)
	page.Heading("Usage")
	page.Line("  ocx TOOL [ARGUMENTS] [FLAGS]")
	width := 0
	for _, t := range tools {
		width = max(width, len(t.Name))
	}
	for _, group := range tool.Groups(tools) {
		page.Heading("%s", group[0].Group)
		for _, t := range group {
			page.Line("  %-*s  %s", width, t.Command(), t.Summary())
		}
	}
	page.Heading("Flags for every tool")
	page.Table(nil, flagRows(Flags()))
	page.Next("ocx help TOOL", "how to use one tool")
	page.Next("ocx --mcp", mcpUsage)
	page.Next("ocx --"+agentFlag+" URL --model NAME", agentUsage)
	page.Next("ocx completion --help", "completion for your shell")
	return page
}

func flagRows(flags *pflag.FlagSet) (rows [][]string) {
	flags.SortFlags = false
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "--" + flag.Name
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand
		}
		value, usage := pflag.UnquoteUsage(flag)
		rows = append(rows, []string{"  " + strings.TrimSpace(name+" "+value), usage})
	})
	return rows
}

func toolPage(t *tool.Tool) *tool.Page {
	page := new(tool.Page)
	page.Text(t.Doc)
	page.Heading("Usage")
	page.Line("  %s", t.Usage())
	var rows [][]string
	for _, in := range t.Inputs() {
		if in.Source != tool.Hidden {
			rows = append(rows, []string{"  " + in.Usage(), in.Help()})
		}
	}
	if len(rows) > 0 {
		page.Heading("Inputs")
		page.Table(nil, rows)
	}
	page.Line("")
	if t.Needs != "" {
		page.Note("It needs the Fossil capability %s.", t.Letters())
	}
	if t.Changes {
		page.Note("With --dry-run it lists its changes instead of making them.")
	}
	page.Note("For the flags that every tool takes, see: ocx help")
	return page
}
