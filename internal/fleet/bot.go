// Package fleet keeps long-lived agents. It is a thin layer over runs, with no store and no supervisor.
//
// A bot is a login and the page bot/NAME, which holds a [Bot]. Only the versions that the server's own
// login or an admin sent count. The page says what is wanted, and the runs on the record say what is.
//
// # Changes
//
// Every change to a bot, a restart too, is an edit of its page. [Change] makes it by compare-and-set,
// for a caller whom the tool has already admitted. [Propose] does so for an admin; for anyone else it
// writes the exact edits as a question, which [Settle] applies when an admin picks yes. [Up] then
// brings the runs in line with the page.
//
// # Sessions
//
// A session is a seat, BOT/SESSION, which one standing run after another fills, all in one thread. The
// server's login sends them. Each replaces the one before, and inherits its unread mail. A run states its
// whole sandbox, so it comes back the same after a crash, and a change holds from the next run on.
//
// Mail that comes before a seat's first run begins that thread itself: see [Mailbox].
//
// A run's layers are its harness's pattern, and what the [Harness] and the bot add to that. The
// instructions file and the skill folders are the bot's [Kit], which goes into the run as read-only created
// files, each where the harness looks. So the node needs nothing but the run.
package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/suggest"
	"ocx/internal/tool"
)

// Version is that of the pages which this release reads and writes.
const Version = 1

// Manager names the bot that `fleet init` makes. Its sessions hold M.
const Manager = "manager"

// Main names the session that mail goes to, where a bot has several and none is named.
const Main = "main"

// Bot is what the page bot/NAME holds. Its lists are sets.
type Bot struct {
	Version int    `json:"version"`
	Name    string `json:"-"`
	Sponsor string `json:"sponsor" doc:"the admin who agreed to it; it has no right that they lack"`
	Charter string `json:"charter,omitempty"`
	Harness string `json:"harness"`
	Node    string `json:"node,omitempty"`

	Rules  []string `json:"rules,omitempty" doc:"names of pages under rule/"`
	Skills []string `json:"skills,omitempty"`

	Approval     string                      `json:"approval"`
	TempApproval string                      `json:"temp_approval,omitempty" doc:"the ceiling for its temporary sessions"`
	Allow        []string                    `json:"allow,omitempty" doc:"its grants"`
	Programs     []string                    `json:"programs,omitempty"`
	Hosts        []string                    `json:"hosts,omitempty"`
	Services     map[string]protocol.Service `json:"services,omitempty"`
	Repositories map[string]Repository       `json:"repositories,omitempty" doc:"further ones, by the name of their folder"`
	TempRoles    map[string]Role             `json:"temp_roles,omitempty"`

	Paused   bool               `json:"paused,omitempty"`
	Retired  bool               `json:"retired,omitempty"`
	Sessions map[string]Session `json:"sessions,omitempty"`
}

// Session is one of a bot's conversations. An empty harness or approval is the bot's.
type Session struct {
	Prompt    string   `json:"prompt" doc:"its duty"`
	Harness   string   `json:"harness,omitempty"`
	Model     string   `json:"model,omitempty"`
	Effort    string   `json:"effort,omitempty"`
	Context   int      `json:"context,omitempty" doc:"in tokens"`
	Approval  string   `json:"approval,omitempty"`
	ExtraArgs []string `json:"extra_args,omitempty"`
	Terminal  bool     `json:"terminal,omitempty" doc:"it is one long process that a person can attach to, and not one for each post"`

	Schedule *protocol.Schedule `json:"schedule,omitempty" doc:"when it is given a tick"`

	Paused       bool `json:"paused,omitempty"`
	Retired      bool `json:"retired,omitempty"`
	Conversation int  `json:"conversation,omitempty" doc:"how many it has left behind"`
	Restarts     int  `json:"restarts,omitempty" doc:"raising it replaces the session's run"`
	Renewed      int  `json:"renewed,omitempty" doc:"the value of restarts from which on its runs share one limit of tokens"`
}

// Afresh returns the session as it goes to another harness: with a new conversation, and none of the old one's settings.
func (s Session) Afresh() Session {
	s.Model, s.Effort, s.Context, s.ExtraArgs = "", "", 0, nil
	s.Conversation++
	return s
}

// Role is a kind of temporary session that a bot may make.
type Role struct {
	Harness string            `json:"harness,omitempty"`
	Model   string            `json:"model,omitempty"`
	Effort  string            `json:"effort,omitempty"`
	Cap     int               `json:"cap,omitempty" doc:"how many one maker may have at once"`
	Wall    protocol.Duration `json:"wall,omitempty"`
}

// SessionNames returns the names of the sessions that are not retired, sorted.
func (b Bot) SessionNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b.Sessions)), func(name string) bool { return b.Retired || b.Sessions[name].Retired })
}

// Session returns a session that is not retired, with its harness and approval filled in.
func (b Bot) Session(name string) (Session, error) {
	if names := b.SessionNames(); !slices.Contains(names, name) {
		return Session{}, tool.Errorf(tool.NotFound, "%s has no session %.64q; %s", b.Name, name, suggest.Hint(name, names)).WithFix("ocx roster")
	}
	s := b.Sessions[name]
	s.Harness, s.Approval = cmp.Or(s.Harness, b.Harness), cmp.Or(s.Approval, b.Approval)
	return s, nil
}

// Wanted reports whether a session should be running.
func (b Bot) Wanted(session string) bool {
	s, err := b.Session(session)
	return err == nil && !b.Paused && !s.Paused
}

// Seat returns the full name of one of the bot's sessions.
func (b Bot) Seat(session string) string { return b.Name + "/" + session }

// maxName leaves room for what is added to a name, to name a cache.
const maxName = 24

// CheckName says why a bot, a session or a role cannot have a name, if it cannot.
func CheckName(name string) error {
	if !protocol.IsName(name) || len(name) > maxName || name != strings.ToLower(name) || strings.Contains(name, ".") {
		return tool.Errorf(tool.Invalid, "%.64q is no name: use up to %d small letters, digits, dashes and underscores, starting with a letter or digit", name, maxName)
	}
	return nil
}

// Parse reads the page of the bot with that name.
func Parse(name, page string) (Bot, error) {
	b := Bot{Name: name}
	if err := protocol.DecodePage(page, &b); err != nil {
		return b, err
	}
	if b.Version != Version {
		return b, fmt.Errorf("its version is %d, and this release of OCX reads %d", b.Version, Version)
	}
	for _, name := range slices.Concat([]string{name}, slices.Collect(maps.Keys(b.Sessions)), slices.Collect(maps.Keys(b.TempRoles)), slices.Collect(maps.Keys(b.Repositories))) {
		if err := CheckName(name); err != nil {
			return b, err
		}
	}
	return b, nil
}
