package authority

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
)

// Setting is what the repository knows about an artifact's surroundings.
type Setting struct {
	Now          time.Time
	Moderated    bool     // the repository holds this kind of artifact for a moderator
	NewTicket    bool     // a ticket change is its ticket's first
	EditedSender string   // who sent the post that an edit replaces
	ParentBranch string   // the branch of a check-in's first parent
	Branches     []string // globs of the branches that a run may commit to; nil for any
}

// Clocks differ, but a date far ahead would outrank every real change until it came. A check-in's
// date decides less, and it is made on the node, so it gets a time zone's worth of doubt.
const (
	clockDoubt        = 10 * time.Minute
	checkinClockDoubt = 26 * time.Hour
)

// MayWrite says why the write door must not take a from s, if it must not. The door bypasses
// Fossil's own checks and its moderation queue, so these are all the checks there are.
func MayWrite(s Sender, a *artifact.Artifact, in Setting) error {
	doubt := clockDoubt
	if a.Kind == artifact.Checkin {
		doubt = checkinClockDoubt
	}
	switch {
	case s.Login == "":
		return errors.New(`nobody is signed in; a run needs the step {"step": "password"} to write`)
	case a.User != s.Login:
		return fmt.Errorf("it names %q as its author, but comes from %s", a.User, s.Login)
	case a.Date.After(in.Now.Add(doubt)):
		return fmt.Errorf("it is dated %s, in the future; check the clock", a.Date.Format(time.RFC3339))
	}
	switch a.Kind {
	case artifact.Forum:
		return cmp.Or(mayPost(s, a, in), mayHold(s, a.Text))
	case artifact.Ticket:
		return cmp.Or(mayChangeTicket(s, a, in), mayHold(s, a.Field("icomment")))
	case artifact.Wiki:
		return mayEditWiki(s, a, in)
	case artifact.Checkin:
		return mayCommit(s, a, in)
	case artifact.Control:
		return mayTag(s, a)
	case artifact.Technote:
		if s.Admin() {
			return nil
		}
	}
	return fmt.Errorf("OCX does not take an artifact of the kind %s", a.Kind)
}

func mayPost(s Sender, a *artifact.Artifact, in Setting) error {
	switch {
	case len(a.Parents) > 0 && in.EditedSender != s.Login:
		return errors.New("it edits a post that someone else sent")
	case s.Has("4i"):
		return nil
	case s.Has("3"):
		return fmt.Errorf("%s's posts wait for a moderator, so they go through Fossil's forum page; posting here takes the capability 4", s.Login)
	}
	return errors.New("posting takes Fossil's capability 4")
}

func mayChangeTicket(s Sender, a *artifact.Artifact, in Setting) error {
	for _, f := range a.Fields {
		if (f.Name == "login" || f.Name == "username") && (f.Value != s.Login || f.Append) {
			return fmt.Errorf("it names %q as its %s, but comes from %s", f.Value, f.Name, s.Login)
		}
	}
	switch {
	case in.Moderated && !s.Has("qi"):
		return errors.New("ticket changes here wait for a moderator, so they go through Fossil's ticket page; passing that takes the capability q")
	case in.NewTicket && !s.Has("ni"):
		return errors.New("filing a ticket takes Fossil's capability n")
	case !in.NewTicket && !s.Has("wci"):
		return errors.New("adding to a ticket takes Fossil's capability c or w")
	}
	return nil
}

// mayHold checks the text of a post or a ticket change.
func mayHold(s Sender, text string) error {
	if _, m, _ := protocol.Read(text); s.Party != Node && s.Party != Server && (m.Started != nil || m.Ended != nil) {
		return fmt.Errorf("only a node writes %s", m.Kind())
	}
	return nil
}

// Reserved reports whether a wiki page tells OCX what to do, and so is closed to runs.
func Reserved(page string) bool {
	folder, _, found := strings.Cut(strings.ToLower(strings.TrimSpace(page)), "/")
	return found && slices.Contains([]string{"run", "bot", "rule", "card"}, folder)
}

// Vouches reports whether OCX acts on a version of a page that s sent: any of an admin's, and those
// of the fleet's pages that the server wrote.
func Vouches(s Sender, page string) bool {
	return s.Admin() || s.Party == Server && (strings.HasPrefix(page, "bot/") || strings.HasPrefix(page, "rule/"))
}

func mayEditWiki(s Sender, a *artifact.Artifact, in Setting) error {
	switch {
	case s.Party == Process && Reserved(a.Page):
		return fmt.Errorf("a run may not edit %s: pages under run/, bot/, rule/ and card/ are closed to runs", a.Page)
	case in.Moderated && !s.Has("li"):
		return errors.New("wiki edits here wait for a moderator, so they go through Fossil's wiki page; passing that takes the capability l")
	case !s.Has("ki"):
		return errors.New("editing the wiki takes Fossil's capability k")
	}
	return nil
}

// MayStore says why the door must not take a plain file from s.
func MayStore(s Sender) error {
	if !s.Has("i") {
		return errors.New(`committing takes Fossil's capability i; a run needs the step {"step": "password"}, and a sender who holds it`)
	}
	return nil
}

// BranchOf returns the branch of a check-in whose first parent is on parentBranch.
func BranchOf(a *artifact.Artifact, parentBranch string) string {
	for _, t := range a.Tags {
		if t.Name == "branch" {
			return t.Value
		}
	}
	return parentBranch
}

func mayCommit(s Sender, a *artifact.Artifact, in Setting) error {
	if err := MayStore(s); err != nil || s.Party != Process {
		return err
	}
	if len(a.Parents) == 0 {
		return errors.New("a run's check-in needs a parent")
	}
	branch := BranchOf(a, in.ParentBranch)
	if tag, found := foreignTag(a, branch); found {
		return fmt.Errorf("it sets the tag %s, and a run's check-in may only name its own branch", tag)
	}
	switch {
	case branch == "":
		return errors.New("it is on no branch")
	case in.Branches != nil && len(in.Branches) == 0:
		return errors.New("this run may commit to no branch")
	case !AmongBranches(in.Branches, branch):
		return fmt.Errorf("it is on the branch %s, and this run may commit only to %s", branch, strings.Join(in.Branches, ", "))
	}
	return nil
}

// foreignTag finds a tag of a check-in that does more than put it on branch.
func foreignTag(a *artifact.Artifact, branch string) (name string, found bool) {
	for _, t := range a.Tags {
		own := t.Op == '*' && (t.Name == "branch" && t.Value == branch || t.Name == "sym-"+branch)
		cancels := t.Op == '-' && strings.HasPrefix(t.Name, "sym-")
		if t.Target != "*" || !own && !cancels {
			return strings.TrimPrefix(t.Name, "sym-"), true
		}
	}
	return "", false
}

// AmongBranches reports whether one of a run's globs covers a branch. Nil covers any.
func AmongBranches(globs []string, branch string) bool {
	return globs == nil || slices.ContainsFunc(globs, func(glob string) bool {
		ok, _ := path.Match(strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(branch, "/", "\x00")) // * covers / too
		return ok
	})
}

func mayTag(s Sender, a *artifact.Artifact) error {
	if !s.Has("i") {
		return errors.New("tagging takes Fossil's capability i")
	}
	for _, t := range a.Tags {
		if s.Party == Process && (t.Op != '+' || t.Name != protocol.TagAudited) {
			return fmt.Errorf("it changes the tag %s, and a run may only add the tag audited", strings.TrimPrefix(t.Name, "sym-"))
		}
	}
	return nil
}
