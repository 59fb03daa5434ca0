// Package authority decides who may do what. Every function is pure.
//
// Authority belongs to the sender: the user that the server received an artifact from, with the
// letters that user held then. What an artifact says of its author or date proves nothing. The write
// door applies these rules before it writes, and the index applies them again to whatever arrives,
// since an ordinary Fossil user can push anything.
//
// An error from this package is a sentence for the person who was refused.
package authority

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"ocx/internal/protocol"
)

// Party is what sort of login a sender is.
type Party string

// The parties.
const (
	Person  Party = "person"
	Node    Party = "node"    // holds N
	Process Party = "run"     // a process user, which OCX made
	Server  Party = "server"  // the server's own reserved login
	History Party = "history" // whoever sent what the repository held before OCX first served it
	Import  Party = "import"  // nobody: it came from git, by an update
)

// Sender is who an artifact or a call came from.
type Sender struct {
	Login   string `json:"login"`
	Letters string `json:"letters,omitempty"` // Fossil's capabilities, with all that they imply
	Party   Party  `json:"party"`
	Run     string `json:"run,omitempty"` // the run whose token it used
}

// Has reports whether s holds any one of the letters.
func (s Sender) Has(letters string) bool { return strings.ContainsAny(s.Letters, letters) }

// Admin reports whether s holds admin or setup.
func (s Sender) Admin() bool { return s.Has("as") }

// Run is what the rules need to know of a run.
type Run struct {
	Hash    string   `json:"hash"`
	Node    string   `json:"node"`
	Sender  Sender   `json:"sender"`
	Session bool     `json:"session,omitempty"`
	Hears   []string `json:"hears,omitempty"`
	Ends    bool     `json:"ends,omitempty"`
}

// MayStop says why s may not stop, pause or resume the run, if it may not.
func MayStop(s Sender, run Run) error {
	if s.Admin() || s.Has("R") && s.Login == run.Sender.Login {
		return nil
	}
	return fmt.Errorf("only an admin, or %s while holding R, may stop or resume this run", run.Sender.Login)
}

// Reports reports whether a `started` or `ended` from s counts for the run. The server's own login
// answers for a run that names no node.
func Reports(s Sender, run Run) bool {
	return s.Party == Node && s.Login == run.Node || s.Party == Server
}

// Team stands, in a run's Hears, for those who may commit or send runs. A run holds those letters only
// while the person above it does, so it takes in their runs, and no others.
const Team = "@team"

// Hears reports whether a session that acts as user is given the posts of s.
func Hears(run Run, user string, s Sender) bool {
	switch {
	case s.Party == History, s.Run == run.Hash, s.Login == user:
		return false
	case s.Login == run.Sender.Login, s.Login != Team && slices.Contains(run.Hears, s.Login):
		return true
	case s.Party != Person && s.Party != Process:
		return false
	}
	return slices.Contains(run.Hears, "*") || slices.Contains(run.Hears, Team) && s.onTeam()
}

func (s Sender) onTeam() bool { return s.Has("iRas") }

// HearsEnd reports whether a session is told that a run which s sent has ended. Anyone who can post can
// send a run that ends refused, so a session that hears the team is not told of a stranger's.
func HearsEnd(run Run, s Sender) bool {
	stranger := s.Party != Server && !s.onTeam()
	return !stranger || !slices.Contains(run.Hears, Team) || Hears(run, "", s)
}

// Audience lists whom a session hears, for people.
func Audience(run Run) string {
	if slices.Contains(run.Hears, "*") {
		return "everyone but itself and nodes"
	}
	others := slices.DeleteFunc(slices.Clone(run.Hears), func(login string) bool { return login == run.Sender.Login })
	if i := slices.Index(others, Team); i >= 0 {
		others = append(slices.Delete(others, i, i+1), "those who may commit or send runs, and their runs")
	}
	return strings.Join(append([]string{run.Sender.Login}, others...), ", ")
}

// Cause returns how the loop guards count a post from s.
func Cause(s Sender) protocol.Cause {
	if s.Party == Person {
		return protocol.FromPerson
	}
	return protocol.FromRun
}

// tokenLetters are the most that a run can hold: to read, post, edit the wiki, commit and send runs,
// and to pass a moderator where its sender would.
const tokenLetters = "ghjorz234cnwfkmilqR"

// TokenLetters returns the letters of a run whose sender holds the given ones.
func TokenLetters(sender string) string {
	if strings.ContainsAny(sender, "as") {
		sender += "R"
	}
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(sender, r) {
			return r
		}
		return -1
	}, tokenLetters)
}

// MayRead says why s may not read a thread or, if ticket is true, a ticket.
func MayRead(s Sender, ticket bool) error {
	switch {
	case ticket && !s.Has("r"):
		return errors.New("reading tickets takes Fossil's capability r")
	case !ticket && !s.Has("2"):
		return errors.New("reading the forum takes Fossil's capability 2")
	}
	return nil
}
