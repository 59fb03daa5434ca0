package manual

import (
	"bytes"
	_ "embed" // for the overview
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"ocx/internal/tool"
)

// overview is the part of ocx(1) that no tool's definition holds.
//
//go:embed overview.man
var overview string

// An Edition says which release a set of man pages describes.
type Edition struct {
	Release string
	Date    time.Time
}

// ManPages returns ocx(1) and a page for each tool, by the names of their files. Flags are those that
// every tool takes.
func ManPages(tools []*tool.Tool, flags *pflag.FlagSet, edition Edition) map[string][]byte {
	pages := map[string][]byte{"ocx.1": frontPage(tools, flags, edition)}
	for _, group := range tool.Groups(tools) {
		for _, t := range group {
			pages["ocx-"+t.Command()+".1"] = toolPage(t, group, edition)
		}
	}
	return pages
}

func frontPage(tools []*tool.Tool, flags *pflag.FlagSet, edition Edition) []byte {
	p := newManPage("ocx", "let people and AI agents work together through one Fossil repository", "ocx TOOL [ARGUMENTS] [FLAGS]", edition)
	description, rest, _ := strings.Cut(overview, ".\\\" tools\n")
	p.WriteString(description)
	p.macro(".SH TOOLS")
	for _, group := range tool.Groups(tools) {
		p.macro(".SS %s", roff(group[0].Group))
		for _, t := range group {
			p.macro(".TP\n.BR ocx\\-%s (1)", roff(t.Command()))
			p.text(t.Summary())
		}
	}
	p.macro(".SH OPTIONS")
	p.text("Every tool takes these, before or after its name.")
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "--" + flag.Name
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		value, usage := pflag.UnquoteUsage(flag)
		p.item(name+" "+value, usage)
	})
	p.WriteString(rest)
	return p.Bytes()
}

func toolPage(t *tool.Tool, group []*tool.Tool, edition Edition) []byte {
	p := newManPage("ocx-"+t.Command(), strings.TrimSuffix(t.Summary(), "."), t.Usage(), edition)
	p.macro(".SH DESCRIPTION")
	for paragraph := range strings.SplitSeq(t.Doc, "\n\n") {
		p.text(paragraph)
		p.macro(".PP")
	}
	p.text(conditions(t))
	heading := ".SH OPTIONS\n"
	for _, in := range t.Inputs() {
		if in.Source != tool.Hidden {
			p.WriteString(heading)
			heading = ""
			p.item(in.Usage(), in.Help())
		}
	}
	p.macro(".SH SEE ALSO")
	for _, other := range group {
		if other != t {
			p.macro(".BR ocx\\-%s (1),", roff(other.Command()))
		}
	}
	p.macro(".BR ocx (1)")
	return p.Bytes()
}

// A manPage is text for the macros of man(7).
type manPage struct{ bytes.Buffer }

func newManPage(name, summary, usage string, edition Edition) *manPage {
	p := new(manPage)
	p.macro(`.\" -*- coding: UTF-8 -*-`)
	p.macro(`.TH %s 1 %s "ocx %s" "OCX Manual"`, roff(strings.ToUpper(name)), edition.Date.Format(time.DateOnly), roff(edition.Release))
	p.macro(".nh\n.ad l") // A flag that is broken over two lines cannot be copied.
	p.macro(".SH NAME")
	p.text(name + " - " + strings.ReplaceAll(summary, "`", ""))
	p.macro(".SH SYNOPSIS")
	p.text(usage)
	return p
}

func (p *manPage) macro(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func (p *manPage) item(term, meaning string) {
	p.macro(".TP")
	p.text("`" + strings.TrimSpace(term) + "`")
	p.text(meaning)
}

// text writes one paragraph, with its code spans in bold.
func (p *manPage) text(text string) {
	parts := strings.Split(roff(strings.Join(strings.Fields(text), " ")), "`")
	for i := 1; i < len(parts); i += 2 {
		parts[i] = `\fB` + parts[i] + `\fR`
	}
	if strings.HasPrefix(text, ".") {
		p.WriteString(`\&`) // It is no request.
	}
	p.WriteString(strings.Join(parts, "") + "\n")
}

// roff writes text so that each character is shown as it is, and can be copied into a shell.
func roff(text string) string {
	return strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "^", `\(ha`, "~", `\(ti`).Replace(text)
}
