// Package harness holds what OCX ships for making a bot of an agent: each Markdown file here stands
// for the page bot/harness/NAME until an admin saves one.
package harness

import "embed"

// Pages holds NAME.md for each harness.
//
//go:embed *.md
var Pages embed.FS
