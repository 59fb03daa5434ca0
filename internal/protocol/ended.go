package protocol

import (
	"fmt"
	"strings"
)

// Outcome is how a run ended.
type Outcome string

// The outcomes.
const (
	Exited    Outcome = "exited"
	Signaled  Outcome = "signaled"
	Stopped   Outcome = "stopped"
	Suspended Outcome = "paused"
	AtLimit   Outcome = "limit"
	Failed    Outcome = "failed"
	Refused   Outcome = "refused"
	Lost      Outcome = "lost"
)

// Removed is the Workspace of an Ended whose workspace is gone.
const Removed = "removed"

// Ended says how a run ended, for good or until it is resumed or restarted.
type Ended struct {
	Outcome   Outcome      `json:"outcome" doc:"exited, signaled, stopped, paused, limit, failed, refused or lost"`
	Exit      *int         `json:"exit,omitempty" doc:"the exit status, if it exited"`
	Signal    string       `json:"signal,omitempty" doc:"the signal that ended it"`
	By        string       `json:"by,omitempty" doc:"who stopped or paused it"`
	Limit     string       `json:"limit,omitempty" doc:"the limit that it reached"`
	Why       string       `json:"why,omitempty" doc:"what went wrong"`
	Started   string       `json:"started,omitempty" doc:"the started that this ends, if there was one"`
	Final     *bool        `json:"final,omitempty" doc:"whether the run is over; if absent, it is unless paused"`
	Time      string       `json:"time,omitempty" doc:"when, by the server's clock, in RFC 3339"`
	Workspace string       `json:"workspace,omitempty" doc:"removed, or what was kept and why"`
	Files     []SharedFile `json:"files,omitempty" doc:"the unversioned files that it shared"`
	Usage     []Usage      `json:"usage,omitempty" doc:"the tokens that it spent since it started"`

	MachineGone bool `json:"machine_gone,omitempty" doc:"its machine has gone for good, so any other of its login may take it"`
}

// SharedFile is an unversioned file that a run left.
type SharedFile struct {
	Name string `json:"name"`
	Hash string `json:"hash"`
}

// Output is the kept ends of what a program wrote.
type Output struct {
	Stdout string `json:"stdout,omitempty"`
	Stderr string `json:"stderr,omitempty"`
}

// Succeeded reports whether the program exited with status 0.
func (e Ended) Succeeded() bool { return e.Outcome == Exited && e.Exit != nil && *e.Exit == 0 }

// IsFinal reports whether the run is over.
func (e Ended) IsFinal() bool {
	if e.Final == nil {
		return e.Outcome != Suspended
	}
	return *e.Final
}

// Summary says how the run ended, in a few words and without the reason.
func (e Ended) Summary() string {
	switch {
	case e.Outcome == Exited && e.Exit != nil:
		return fmt.Sprintf("exited %d", *e.Exit)
	case e.Outcome == Signaled:
		return "killed by " + e.Signal
	case e.Outcome == AtLimit:
		return "reached its " + e.Limit + " limit"
	case e.By != "":
		return string(e.Outcome) + " by " + e.By
	}
	return string(e.Outcome)
}

const (
	stdoutLabel = "\n\nStandard output:\n\n"
	stderrLabel = "\n\nStandard error:\n\n"
)

// Words returns what an `ended` says to people. Whatever a run could have chosen is quoted.
func (e Ended) Words(run string, out Output) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Run %s ended: %s.", run, Inline(e.Summary()))
	if !e.IsFinal() {
		b.WriteString(" It is not over.")
	}
	if e.Why != "" {
		b.WriteString("\n\nWhy:\n\n" + Quote(e.Why))
	}
	if e.Workspace != "" && e.Workspace != Removed {
		b.WriteString("\n\nWorkspace:\n\n" + Quote(e.Workspace))
	}
	for _, f := range e.Files {
		b.WriteString("\n\nShared:\n\n" + Quote(f.Name+" "+f.Hash))
	}
	if out.Stdout != "" {
		b.WriteString(stdoutLabel + Quote(out.Stdout))
	}
	if out.Stderr != "" {
		b.WriteString(stderrLabel + Quote(out.Stderr))
	}
	return b.String()
}

// OutputIn recovers the output from the Words of an `ended`.
func OutputIn(words string) Output {
	section := func(label string) string {
		_, rest, _ := strings.Cut(words, label)
		var b strings.Builder
		for line := range strings.Lines(rest) {
			line, quoted := strings.CutPrefix(line, indent)
			if !quoted {
				break
			}
			b.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		}
		return b.String()
	}
	return Output{Stdout: section(stdoutLabel), Stderr: section(stderrLabel)}
}
