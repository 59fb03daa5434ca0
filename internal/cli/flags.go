package cli

import "github.com/spf13/pflag"

// Flags returns the flags that every tool takes, for a manual to list.
func Flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	new(globals).define(flags)
	return flags
}
