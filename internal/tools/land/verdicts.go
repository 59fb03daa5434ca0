package land

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// BuildPattern is the pattern that gives a check-in its CI verdict.
const BuildPattern = "run/build"

// BuildCommand returns the command that gets a check-in its CI verdict.
func BuildCommand(checkin string) string {
	return fmt.Sprintf("ocx create 'Build it' --pattern %s --of %s --wait", BuildPattern, protocol.Short(checkin))
}

// maxNamed bounds the check-ins or files that one sentence names.
const maxNamed = 20

// A gap is a verdict that the work lacks.
type gap struct {
	Why string `json:"why"`
	Fix string `json:"fix,omitempty" doc:"the command that leads to it"`
}

// gaps says what keeps the work from landing. Tests judge a whole tree, so only the tip's count. An
// audit judges one check-in's change, so each needs one; but one that failed is answered by the
// passing audit of the tip, since a later check-in is the only way to mend it.
func (w Work) gaps(brought []record.Checkin) (gaps []gap) {
	tip := brought[len(brought)-1]
	short := protocol.Short(tip.Hash)
	switch {
	case tip.CI == nil:
		gaps = append(gaps, gap{short + " has no CI verdict", BuildCommand(tip.Hash)})
	case !tip.CI.Pass:
		gaps = append(gaps, gap{short + " failed CI", w.ask("Check-in " + short + " fails its tests. Please mend it.")})
	}
	if tip.Audit != nil && !tip.Audit.Pass {
		why := fmt.Sprintf("%s failed its audit by %s (%s)", short, tip.Audit.From, record.Title(tip.Audit.Note))
		gaps = append(gaps, gap{why, w.ask("Check-in " + short + " failed its audit. Please mend it.")})
	}
	unaudited := slices.DeleteFunc(slices.Clone(brought), func(c record.Checkin) bool { return c.Audit != nil })
	for i, c := range unaudited {
		if i == maxNamed {
			return append(gaps, gap{fmt.Sprintf("%d more have no audit", len(unaudited)-i), "ocx unaudited"})
		}
		short := protocol.Short(c.Hash)
		gaps = append(gaps, gap{short + " has no audit", "ocx audit " + short + " pass NOTE " + tool.Quote(cmp.Or(w.Run.Title, record.Title(c.Comment)))})
	}
	return gaps
}

// ask returns the command that asks the run for something, or that sends another in its place if it cannot hear.
func (w Work) ask(request string) string {
	if w.Run.Session && w.Run.State.Phase != protocol.Over {
		return "ocx post " + protocol.Short(w.Run.Hash) + " " + tool.Quote(request)
	}
	pattern := "PATTERN"
	if w.Run.Session && strings.HasPrefix(w.Run.Pattern, protocol.PatternPrefix) {
		pattern = tool.Quote(w.Run.Pattern)
	}
	return fmt.Sprintf("ocx create %s --pattern %s --of %s", tool.Quote(request), pattern, protocol.Short(w.Tip))
}

func (w Work) refusal(gaps []gap) error {
	var fixes []string
	for _, g := range gaps {
		fixes = append(fixes, g.Fix)
	}
	return tool.Errorf(tool.Refused, "%s is not ready to land: %s. To land it all the same, add --force", w.name, reasons(gaps)).
		WithFix("%s", strings.Join(fixes, "\n"))
}

func reasons(gaps []gap) string {
	var all []string
	for _, g := range gaps {
		all = append(all, g.Why)
	}
	return strings.Join(all, "; ")
}
