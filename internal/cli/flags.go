package cli

import "github.com/spf13/pflag"

// globals are the flags that every tool takes.
type globals struct {
	json, dryRun                          bool
	root, server, credentials, repository string
}

func (g *globals) define(flags *pflag.FlagSet) {
	flags.BoolVar(&g.json, "json", false, "answer with one line of JSON")
	flags.BoolVar(&g.dryRun, "dry-run", false, "make every check, and list the changes instead of making them")
	flags.StringVar(&g.root, "root", "", "the `FOLDER` that holds OCX's files (or set OCX_ROOT)")
	flags.StringVar(&g.server, "server", "", "the project's `URL` (or set OCX_SERVER)")
	flags.StringVar(&g.credentials, "credentials", "", "the `FILE` that holds your login (or set OCX_CREDENTIALS)")
	flags.StringVarP(&g.repository, "repository-file", "R", "", "work on this repository `FILE`, with no server")
}

// Flags returns the flags that every tool takes, for a manual to list.
func Flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	new(globals).define(flags)
	return flags
}
