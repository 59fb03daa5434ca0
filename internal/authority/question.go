package authority

import (
	"fmt"
	"slices"
	"strings"
)

// Question is what the rules need to know of an open question.
type Question struct {
	For       string   `json:"for"`
	Sender    Sender   `json:"sender"`
	Run       string   `json:"run,omitempty"`        // the run that asked, where AsksAs holds
	RunSender string   `json:"run_sender,omitempty"` // who sent that run
	Deciders  []string `json:"deciders,omitempty"`   // who has decided without closing it
}

// AsksAs reports whether a question from s may be that of a run which acts as user. A token speaks
// for its own run alone. History cannot be checked, so it is believed about itself.
func AsksAs(s Sender, run Run, user string) bool {
	switch {
	case s.Run != "":
		return s.Run == run.Hash
	case s.Party == History:
		return run.Sender.Party == History
	}
	return s.Login == user || s.Login == run.Sender.Login
}

// Confirmers returns the logins whose decision closes q.
func (q Question) Confirmers() []string {
	if q.RunSender == "" || q.RunSender == q.Sender.Login {
		return []string{q.Sender.Login}
	}
	return []string{q.Sender.Login, q.RunSender}
}

// ClosedBy reports whether a decision from s closes q.
func (q Question) ClosedBy(s Sender) bool { return slices.Contains(q.Confirmers(), s.Login) }

// MayWithdraw says why s may not withdraw q, if it may not. The author that history names may never
// have had a login here, so an admin can clear such a question away.
func MayWithdraw(s Sender, q Question) error {
	if q.ClosedBy(s) || q.Sender.Party == History && s.Admin() {
		return nil
	}
	return fmt.Errorf("only %s may withdraw this question", strings.Join(q.Confirmers(), " or "))
}

// Effect is what a decision does to its question.
type Effect int

// The effects.
const (
	Ignored Effect = iota
	Decides        // the question stays open, for its asker to confirm
	Closes
)

// OnDecision returns the effect of a decision, or a withdrawal, that s wrote where q is.
func (q Question) OnDecision(s Sender, withdrawn bool) Effect {
	switch {
	case s.Party == History && q.Sender.Party != History:
		return Ignored
	case q.ClosedBy(s), withdrawn && MayWithdraw(s, q) == nil:
		return Closes
	case withdrawn:
		return Ignored
	}
	return Decides
}

// WaitsOn reports whether q is for user, who has not decided.
func (q Question) WaitsOn(user string) bool {
	return q.For == user && !slices.Contains(q.Deciders, user)
}

// ToConfirm reports whether q is decided, and was sent by user or by user's run.
func (q Question) ToConfirm(user string) bool {
	return len(q.Deciders) > 0 && slices.Contains(q.Confirmers(), user)
}
