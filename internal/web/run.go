package web

import (
	"net/url"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tools/runs"
	"ocx/internal/tools/talk"
)

// postsShown is how much of the end of a thread a page holds.
const postsShown = 100

// A runHead is what the tabs of a run's page share.
type runHead struct {
	runs.RunStatus
	runs.Details
	Tab  string
	Work *work // nil if the visitor may not read check-ins
}

type runView struct {
	runHead
	Entries []entry
	Earlier int
	Files   []protocol.SharedFile
	Fault   error // why its work cannot be shown
}

type thread struct {
	Posts   []talk.ThreadPost
	Earlier int
}

func (p *page) head(name, tab string) (runHead, error) {
	var status struct {
		Runs    []runs.RunStatus
		Details runs.Details
	}
	if err := p.call("status", args{"run": name}, &status); err != nil {
		return runHead{}, err
	}
	return runHead{RunStatus: status.Runs[0], Details: status.Details, Tab: tab}, nil
}

func (p *page) run(name string) (_ view, err error) {
	var v runView
	if v.runHead, err = p.head(name, "talk"); err != nil {
		return view{}, err
	}
	var t thread
	if err := p.call("thread", args{"of": v.Run, "last": postsShown}, &t); err != nil {
		return view{}, err
	}
	v.Earlier = t.Earlier
	for _, post := range t.Posts {
		v.Entries = append(v.Entries, entryOf(post, v.Run))
	}
	if p.May("diff") {
		v.Fault = p.call("diff", args{"run": v.Run, "stat": true}, &v.Work)
	}
	if v.Work != nil {
		v.Files = v.Work.Shared
	}
	return view{Template: "run", Title: v.Objective, Section: "status", Follows: true, Run: v.Run, Data: v}, nil
}

// SharedFile returns where an unversioned file can be fetched.
func (p *page) SharedFile(name string) string {
	return p.Call.URL + (&url.URL{Path: "/uv/" + name}).EscapedPath()
}

// An entry is a post as a conversation shows it: someone's words, a question, or a line that says what happened.
type entry struct {
	talk.ThreadPost
	When     time.Time
	Words    string // in Markdown
	Verbatim string // an objective, which may be a script
	Verb     string // what its sender did
	About    string // the run that the verb is about, unless that is the page's own
	Tone     string
	Rest     string // what follows the verb and the run
	Why      string
	Output   protocol.Output
}

func entryOf(post talk.ThreadPost, run string) entry {
	e := entry{ThreadPost: post, Tone: "calm"}
	e.When, _ = time.Parse(time.RFC3339, post.Time) // The tool wrote it so.
	words, m, _ := protocol.Read(post.Text)
	if m.Re != run {
		e.About = m.Re
	}
	switch m.Kind() {
	case protocol.KindRun:
		spec, err := protocol.ParseRun(m.Run)
		if post.Hash == run && err == nil {
			e.Verbatim = spec.Objective[:min(len(spec.Objective), maxMarkdown)]
			break
		}
		e.Verb, e.About, e.Rest = "sent", post.Hash, record.Title(spec.Objective)
	case protocol.KindStarted:
		e.Verb, e.Tone = "started", "busy"
	case protocol.KindEnded:
		e.Verb, e.Tone, e.Rest, e.Why = "ended", outcome(*m.Ended).Tone, m.Ended.Summary(), m.Ended.Why
		e.Output = protocol.OutputIn(words)
	case protocol.KindStop:
		if e.Verb = "asked to stop"; m.Stop.Pause {
			e.Verb = "asked to pause"
		}
	case protocol.KindResume:
		e.Verb = "resumed"
	case protocol.KindQuestion:
		e.Words = m.Question.Question
	case protocol.KindDecision:
		e.Words = m.Decision.Note
	default:
		e.Words = words
	}
	return e
}
