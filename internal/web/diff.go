package web

import (
	"strings"

	"ocx/internal/merge"
	"ocx/internal/protocol"
	"ocx/internal/record"
)

// work is the result of diff.
type work struct {
	merge.Difference
	Run, Tip, Landing, Name string
	Notes                   []string
	Gaps                    []struct{ Why string }
	Shared                  []protocol.SharedFile
	Checkins                []checkin
}

type checkin struct {
	Hash, Branch, From, Comment string
	CI, Audit                   *record.Verdict
}

// Last returns the check-in whose tests judge the whole work.
func (w *work) Last() checkin {
	if len(w.Checkins) == 0 {
		return checkin{}
	}
	return w.Checkins[len(w.Checkins)-1]
}

// Unlisted returns how many files changed beyond those that it holds.
func (w *work) Unlisted() int { return w.Size.Files - len(w.Files) }

type diffView struct {
	*work
	Head    *runHead // if a run did the work
	Against string   // what an audit is proposed to judge it against
}

func (p *page) diff(name string) (view, error) {
	var v diffView
	v.work = new(work)
	if err := p.call("diff", args{"run": name, "path": p.given["path"]}, v.work); err != nil {
		return view{}, err
	}
	v.Against = record.Title(v.Last().Comment)
	if v.Run != "" && p.May("status") {
		head, err := p.head(v.Run, "changes")
		if err != nil {
			return view{}, err
		}
		head.Work = v.work
		v.Head, v.Against = &head, head.Objective
	}
	return view{Template: "diff", Title: "Changes of " + v.Name, Section: "status", Follows: true, Data: v}, nil
}

// A line is one line of a hunk. A number is 0 on the side that lacks the line.
type line struct {
	Old, New   int
	Kind, Text string
}

func diffLines(h merge.Hunk) []line {
	lines := make([]line, len(h.Lines))
	before, after := h.OldStart, h.NewStart
	for i, text := range h.Lines {
		l := line{Text: visible(strings.TrimRight(text[1:], "\r\n"))}
		switch text[0] {
		case '+':
			l.Kind, l.New, after = "added", after, after+1
		case '-':
			l.Kind, l.Old, before = "removed", before, before+1
		case ' ':
			l.Old, l.New, before, after = before, after, before+1, after+1
		default:
			l.Kind = "hunk"
		}
		lines[i] = l
	}
	return lines
}
