package fleet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/suggest"
	"ocx/internal/tool"
	"ocx/patterns/harness"
)

const harnessPrefix = PagePrefix + "harness/"

// The parameters of a harness's pattern that the fleet sets.
const (
	withApproval = "approval"
	withModel    = "model"
	withEffort   = "effort"
)

// Harness is what the page bot/harness/NAME holds: how to make a bot of the agent that a pattern runs.
type Harness struct {
	Version      int                 `json:"version"`
	Pattern      string              `json:"pattern"`              // a session that takes a turn for each post
	Terminal     string              `json:"terminal"`             // the pattern of one on a terminal, if there is one
	TerminalAt   []string            `json:"terminal_at"`          // the approval levels that work only there
	Conversation string              `json:"conversation"`         // the folder in which the agent keeps it
	Instructions string              `json:"instructions"`         // the file that the agent reads unasked
	Skills       string              `json:"skills"`               // the folder in which it looks for them
	Context      bool                `json:"context"`              // whether Files can set the size of its context
	ExtraArgs    []string            `json:"extra_args"`           // regular expressions for those that are safe
	Files        map[string][]string `json:"files"`                // by path, the lines of a template of settings
	Transcripts  Transcripts         `json:"transcripts,omitzero"` // for an import

	name   string
	page   record.Page // the pattern's
	levels []string    // of approval, from the narrowest
}

// settings is what the templates of a harness's files are given.
type settings struct {
	Approval string
	Terminal bool
	Context  int
	Rules    []string   // the grants, as they are written
	Prefixes [][]string // the words of each grant for a command with any further arguments
	Folders  []string   // those that last
}

// HarnessOf returns the harness with that name: an admin's page, or else the one that OCX ships.
func HarnessOf(ctx context.Context, r *record.Record, name string) (Harness, error) {
	h := Harness{name: name}
	page, err := r.TrustedPage(ctx, harnessPrefix+name)
	if err != nil {
		return h, err
	}
	if page.Text == "" {
		shipped, err := harness.Pages.ReadFile(name + ".md")
		if page.Text = string(shipped); err != nil {
			return h, tool.Errorf(tool.NotFound, "there is no harness %.64q; %s", name, suggest.Hint(name, harnessNames(ctx, r)))
		}
	}
	if err = protocol.DecodePage(page.Text, &h); err == nil && h.Version != Version {
		err = fmt.Errorf("give it the version %d", Version)
	}
	if err != nil {
		return h, tool.Errorf(tool.Invalid, "an admin must mend the wiki page %s%s: %w", harnessPrefix, name, err)
	}
	return h.load(ctx, r, false)
}

// harnessNames returns those that OCX ships and those that the project has a page for, as a hint.
func harnessNames(ctx context.Context, r *record.Record) (names []string) {
	shipped, _ := fs.Glob(harness.Pages, "*.md") // The glob is well formed.
	own, _ := r.PageNames(ctx, harnessPrefix)    // A hint can do without them.
	for _, name := range slices.Concat(shipped, own) {
		names = append(names, strings.TrimSuffix(strings.TrimPrefix(name, harnessPrefix), ".md"))
	}
	return Union(names)
}

// forSession returns the harness with the pattern that a session runs.
func (h Harness) forSession(ctx context.Context, r *record.Record, s Session) (Harness, error) {
	if !s.Terminal && !slices.Contains(h.TerminalAt, s.Approval) {
		return h, nil
	}
	if h.Pattern = h.Terminal; h.Terminal == "" {
		return h, tool.Errorf(tool.Invalid, "%s has no pattern for a terminal; give --terminal off", h.name)
	}
	return h.load(ctx, r, true)
}

// load reads the harness's pattern.
func (h Harness) load(ctx context.Context, r *record.Record, terminal bool) (_ Harness, err error) {
	if h.page, err = r.TrustedPage(ctx, h.Pattern); err != nil {
		return h, err
	}
	pattern, err := protocol.ParsePattern(h.page.Text)
	approval := pattern.Parameters[withApproval]
	switch p := pattern.Process; {
	case err != nil:
	case len(approval.Choices) == 0 || !approval.Ordered || pattern.Sandbox == nil:
		// Without an order, nothing would hold a child to its maker's level.
		err = fmt.Errorf("a bot needs a sandbox, and ordered choices of %s", withApproval)
	case !terminal && !p.TurnPerPost():
		err = errors.New(`a harness's pattern needs "deliveries": "start"`)
	case terminal && (!p.Session || !p.Terminal || p.TerminalReady != "status"):
		// Without the program's word, a post could be typed into a menu.
		err = errors.New(`a harness's terminal needs session, terminal and "terminal_ready": "status"`)
	}
	h.levels = approval.Names()
	if err != nil {
		return h, tool.Errorf(tool.Invalid, "an admin must mend the wiki page %s: %w", h.Pattern, err)
	}
	return h, nil
}

// Levels lists the approval levels, from the narrowest.
func Levels() []string { return []string{"ask", "auto", "dangerously-skip"} }

// DefaultApproval returns auto where the harness has it, and otherwise its narrowest level.
func (h Harness) DefaultApproval() string { return h.levels[max(slices.Index(h.levels, "auto"), 0)] }

// admits says why the harness cannot run a session, if it cannot.
func (h Harness) admits(seat string, s Session) error {
	if !slices.Contains(h.levels, s.Approval) {
		return tool.Errorf(tool.Refused, "%s is at the approval level %s, and %s has only %s", seat, s.Approval, h.name, strings.Join(h.levels, ", ")).
			WithFix("ocx permission approval %s %s", seat, h.DefaultApproval())
	}
	if s.Context < 0 || s.Context > 0 && !h.Context {
		return tool.Errorf(tool.Invalid, "%s cannot be given a context of %d tokens; leave out --context", h.name, s.Context)
	}
	for _, arg := range s.ExtraArgs {
		if !slices.ContainsFunc(h.ExtraArgs, func(safe string) bool {
			matches, _ := regexp.MatchString("^(?:"+safe+")$", arg) // What does not compile admits nothing.
			return matches
		}) {
			return tool.Errorf(tool.Refused, "%.80q is not among the extra arguments that are safe for %s: %s", arg, h.name, strings.Join(h.ExtraArgs, ", "))
		}
	}
	return nil
}

// files returns the text of the harness's settings, by path.
func (h Harness) files(s settings) (map[string]string, error) {
	files := map[string]string{}
	for path, lines := range h.Files {
		var text strings.Builder
		t, err := template.New(path).Funcs(template.FuncMap{"json": asJSON}).Parse(strings.Join(lines, "\n") + "\n")
		if err == nil {
			err = t.Execute(&text, s)
		}
		if err != nil {
			return nil, tool.Errorf(tool.Invalid, "an admin must mend the wiki page %s%s: %w", harnessPrefix, h.name, err)
		}
		files[path] = text.String()
	}
	return files, nil
}
