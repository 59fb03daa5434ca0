package cli

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"ocx/internal/agent"
	"ocx/internal/tool"
)

// A commandLine is what has to be known before the flags can be parsed: the
// tool, whose flags they are, and how to report that they are wrong.
type commandLine struct {
	args []string   // with the tool's name as one word
	name string     // the first word that is no flag
	tool *tool.Tool // nil if that is not a tool's name
	json bool
}

func scan(args []string, tools []*tool.Tool) commandLine {
	flags := agentFlags(new(agent.Options))
	new(globals).define(flags)
	line := commandLine{args: append([]string{}, args...)} // given nil, cobra would read os.Args
	for i := 0; i < len(line.args) && line.args[i] != "--"; i++ {
		switch arg := line.args[i]; {
		case arg == "--json":
			line.json = true
		case strings.HasPrefix(arg, "--json="):
			line.json, _ = strconv.ParseBool(arg[len("--json="):]) // the parser reports a bad value
		case strings.HasPrefix(arg, "-"):
			if line.takesValue(flags, arg) {
				i++
			}
		case line.name == "":
			line.name = arg
			if t, words := leadingTool(line.args[i:], tools); t != nil {
				line.name, line.tool = t.Name, t
				line.args = slices.Replace(line.args, i, i+words, t.Command())
			}
		}
	}
	return line
}

func (line commandLine) takesValue(global *pflag.FlagSet, arg string) bool {
	name := strings.TrimPrefix(arg, "--")
	if line.tool != nil {
		if in, ok := line.tool.Input(name); ok && in.Source == tool.Flag {
			return in.Type != tool.Bool
		}
	}
	flag := global.Lookup(name)
	return arg == "-R" || (flag != nil && flag.NoOptDefVal == "")
}

// leadingTool returns the tool that words begin with, and how many of them name
// it: "bot create" is bot_create.
func leadingTool(words []string, tools []*tool.Tool) (*tool.Tool, int) {
	if len(words) > 1 {
		if t := tool.Lookup(tools, words[0]+"_"+words[1]); t != nil {
			return t, 2
		}
	}
	return tool.Lookup(tools, words[0]), 1
}
