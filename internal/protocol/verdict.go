package protocol

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

// The raw tags that hold verdicts on a check-in.
const (
	TagCI      = "ci"
	TagAudited = "audited"
	TagBuild   = "ci-run" // beside a ci tag: the run that gave it
)

// The words that a verdict starts with.
const (
	Pass = "pass"
	Fail = "fail"
)

// MaxAudit bounds an audit's note, and what it was judged against.
const MaxAudit = 16 << 10

// CouldNotTest is the exit status with which a build gives no verdict. `git bisect run` uses it likewise.
const CouldNotTest = 125

// Verdict returns what a build that ended so says of its check-in: Pass, Fail, or "" for nothing.
func (e Ended) Verdict() string {
	switch {
	case e.Outcome != Exited || e.Exit == nil || *e.Exit == CouldNotTest:
		return ""
	case *e.Exit == 0:
		return Pass
	}
	return Fail
}

const againstLabel = "\nAgainst: "

// AuditValue returns the value of an audited tag.
func AuditValue(word, note, against string) string {
	return word + ": " + strings.TrimSpace(Printable(note)) + againstLabel + strings.Join(strings.Fields(Printable(against)), " ")
}

// ReadVerdict splits the value of a ci or audited tag. The word is Pass, Fail, or "" if the value is no verdict.
func ReadVerdict(value string) (word, note, against string) {
	value = strings.TrimSpace(Printable(value))
	end := strings.IndexAny(value+" ", " \t\n:;,.")
	if word, note = strings.ToLower(value[:end]), value[end:]; word != Pass && word != Fail {
		return "", "", ""
	}
	// With nothing after it, the label has lost its space.
	if i := strings.LastIndex(note+" ", againstLabel); i >= 0 {
		note, against = note[:i], note[min(i+len(againstLabel), len(note)):]
	}
	return word, strings.TrimSpace(note[min(1, len(note)):]), against
}

// TakesFromTrunk reports whether a files step writes trunk's version of the named file.
func (s Step) TakesFromTrunk(name string) bool {
	for _, taken := range s.FromTrunk {
		if name == taken || strings.HasPrefix(name, taken+"/") {
			return true
		}
	}
	return false
}

func (r Run) checkReview() error {
	p := r.Process
	switch {
	case len(p.Checkins) > 0 && !p.Session:
		return errors.New(`process.checkins is for a session; add "session": true`)
	case p.Verdict && (p.Session || p.Restart):
		return errors.New("process.verdict: a build runs once to its end, so it cannot have session or restart")
	case p.Verdict && r.Checkin == "" && !r.Has(StepFiles) && !r.Has(StepCheckout):
		return errors.New("process.verdict needs a check-in to tag; give one with --of")
	}
	for _, glob := range p.Checkins {
		if _, err := path.Match(glob, ""); err != nil || glob == "" || strings.Contains(glob, "$$") {
			return fmt.Errorf(`process.checkins: %q is no glob; write one such as "trunk" or "release-*", with no variable`, glob)
		}
	}
	for i, s := range r.Workspace {
		for _, name := range s.FromTrunk {
			if !fs.ValidPath(name) || name == "." {
				return fmt.Errorf(`workspace[%d].from_trunk: write %q as a path from the project's top, such as "ci/test.sh"`, i, name)
			}
		}
	}
	return nil
}
