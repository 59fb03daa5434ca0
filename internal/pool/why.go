package pool

import (
	"fmt"
	"slices"
	"strings"

	"ocx/internal/protocol"
)

// Why says what a run of that login waits for, in words that go on from "waiting".
func (p Pool) Why(login string, run Run, choice Choice) string {
	allowed := p.allowed(run)
	switch unsure := p.Unsure(run); {
	case len(allowed) == 0 && run.Clone != "":
		return fmt.Sprintf("for the machine %s, to which it is bound, and which has not been seen", protocol.Short(run.Clone))
	case len(allowed) == 0:
		return fmt.Sprintf("for %s, but no machine has been seen with that login; start ocx daemon on one", login)
	case len(unsure) > 0:
		return fmt.Sprintf("for %s to say whether it was started before the server was restored; ocx forget --machine gives up on one", unsure.each(Machine.Label))
	}
	fit := p.fit(run)
	if choice.Cached {
		return "for " + p.where(func(m Machine) bool { return m.Clone == choice.Clone }).each(Machine.Label) + ", which has its cache"
	}
	if choice.Clone != "" {
		return "for " + login + " to take it"
	}
	if len(fit) > 0 {
		return "for a slot: all are busy on " + fit.each(Machine.Label)
	}
	if name := p.Missing(run); name != "" {
		return fmt.Sprintf("for a machine that has the program %s: none of %s does", name, login)
	}
	reasons := allowed.each(func(m Machine) string { return m.Label() + " " + p.unfit(m, run) })
	if run.Clone != "" {
		return "for the machine to which it is bound: " + reasons
	}
	return "for a machine: " + reasons
}

// Missing returns a program that a run needs and that every machine in touch lacks, or "".
func (p Pool) Missing(run Run) string {
	alive := p.allowed(run).where(func(m Machine) bool { return !m.Quiet })
	for _, name := range run.Programs {
		if len(alive) > 0 && !slices.ContainsFunc(alive, func(m Machine) bool { return !slices.Contains(p.lacks(m, run), name) }) {
			return name
		}
	}
	return ""
}

func (p Pool) unfit(m Machine, run Run) string {
	switch trouble := m.Disk.Trouble(); {
	case m.Quiet, m.Draining:
		return "is " + m.Standing()
	case p.Spares(m.Clone, run):
		return "cannot make a sandbox"
	case trouble != "":
		return "is low on disk: " + trouble
	}
	return "lacks " + strings.Join(p.lacks(m, run), " and ")
}

func (p Pool) each(say func(Machine) string) string {
	var words []string
	for _, m := range p {
		words = append(words, say(m))
	}
	return strings.Join(words, ", ")
}
