package authority

import (
	"testing"
	"time"

	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
)

func TestWhoMayStopAndWhoReports(t *testing.T) {
	run := Run{Hash: "2", Node: "node", Sender: dana}
	former := dana
	former.Letters = "goi24"
	for _, c := range []struct {
		sender         Sender
		stops, reports bool
	}{
		{admin, true, false},
		{dana, true, false},
		{former, false, false},
		{agent, false, false},
		{history, false, false},
		{node, false, true},
		{Sender{Login: "other", Letters: "N", Party: Node}, false, false},
		{Sender{Login: "node", Party: Person}, false, false},
		{Sender{Login: "ocx-server", Party: Server}, false, true},
	} {
		if stops, reports := MayStop(c.sender, run) == nil, Reports(c.sender, run); stops != c.stops || reports != c.reports {
			t.Errorf("%+v: stops=%v reports=%v", c.sender, stops, reports)
		}
	}
}

func TestWhomASessionHears(t *testing.T) {
	itself := Sender{Login: "bot", Party: Process, Run: "2"}
	senders := []Sender{dana, lee, agent, node, itself, history}
	for hears, want := range map[string]string{"": "dana ", "lee": "dana lee ", "node": "dana node ", "bot": "dana ", "*": "dana lee run-1 "} {
		got := ""
		for _, s := range senders {
			if Hears(Run{Hash: "2", Sender: dana, Hears: []string{hears}}, "bot", s) {
				got += s.Login + " "
			}
		}
		if got != want {
			t.Errorf("with hears %q it hears %q, want %q", hears, got, want)
		}
	}
}

func TestASessionThatHearsTheTeam(t *testing.T) {
	run := Run{Hash: "2", Sender: dana, Hears: []string{Team, "guest"}}
	for _, c := range []struct {
		sender     Sender
		posts, end bool
	}{
		{Sender{Login: "committer", Letters: "4i", Party: Person}, true, true},
		{Sender{Login: "sender", Letters: "4R", Party: Person}, true, true},
		{Sender{Login: "owner", Letters: "s", Party: Person}, true, true},
		{Sender{Login: "guest", Letters: "4", Party: Person}, true, true},
		{Sender{Login: "run-1", Letters: TokenLetters("4R"), Party: Process, Run: "1"}, true, true},
		{Sender{Login: "run-1", Letters: TokenLetters("4"), Party: Process, Run: "1"}, false, false},
		{Sender{Login: "stranger", Letters: "234cnwk", Party: Person}, false, false},
		{Sender{Login: Team, Letters: "4", Party: Person}, false, false},
		{Sender{Login: "node", Letters: "4N", Party: Node}, false, false},
		{Sender{Login: "ocx-server", Party: Server}, false, true},
		{Sender{}, false, false},
	} {
		posts := Hears(run, "bot", c.sender)
		end := HearsEnd(run, c.sender)
		if posts != c.posts || end != c.end {
			t.Errorf("%+v: it hears their posts: %v, and the end of their run: %v", c.sender, posts, end)
		}
	}
}

func TestATokenHasNoRightThatItsSenderLacks(t *testing.T) {
	for sender, want := range map[string]string{"": "", "o2": "o2", "goi24RNMy": "go24iR", "asx": "R"} {
		if got := TokenLetters(sender); got != want {
			t.Errorf("TokenLetters(%q) = %q, want %q", sender, got, want)
		}
	}
}

func TestWhatTheDoorTakes(t *testing.T) {
	type (
		a   = artifact.Artifact
		tag = artifact.Tag
	)
	now, parent := time.Now(), []string{"p"}
	branch := func(name string, more ...tag) []tag {
		return append(more, tag{Op: '*', Name: "branch", Target: "*", Value: name}, tag{Op: '*', Name: "sym-" + name, Target: "*"}, tag{Op: '-', Name: "sym-trunk", Target: "*"})
	}
	ended := protocol.Message{Re: "1", Ended: &protocol.Ended{}}.Text("Done.")
	work := Setting{ParentBranch: "trunk", Branches: []string{"work*"}}
	for what, c := range map[string]struct {
		sender Sender
		a      a
		in     Setting
		why    string
	}{
		"a post":                     {a: a{Kind: artifact.Forum}},
		"a post in another's name":   {a: a{Kind: artifact.Forum, User: "admin"}, why: "as its author"},
		"a post from the future":     {a: a{Kind: artifact.Forum, Date: now.Add(time.Hour)}, why: "future"},
		"a report from a run":        {a: a{Kind: artifact.Forum, Text: ended}, why: "only a node"},
		"a report from a node":       {sender: node, a: a{Kind: artifact.Forum, Text: ended}},
		"a report on a ticket":       {a: a{Kind: artifact.Ticket, Fields: []artifact.Field{{Name: "icomment", Value: ended}}}, why: "only a node"},
		"an edit of its own post":    {a: a{Kind: artifact.Forum, Parents: parent}, in: Setting{EditedSender: "run-1"}},
		"an edit of another's":       {a: a{Kind: artifact.Forum, Parents: parent}, in: Setting{EditedSender: "dana"}, why: "someone else"},
		"a post past the moderator":  {sender: Sender{Login: "new", Letters: "23"}, a: a{Kind: artifact.Forum}, why: "moderator"},
		"a change past the same":     {sender: Sender{Login: "new", Letters: "w"}, a: a{Kind: artifact.Ticket}, in: Setting{Moderated: true}, why: "moderator"},
		"a new ticket without n":     {sender: Sender{Login: "new", Letters: "c"}, a: a{Kind: artifact.Ticket}, in: Setting{NewTicket: true}, why: "capability n"},
		"a change signed by another": {a: a{Kind: artifact.Ticket, Fields: []artifact.Field{{Name: "username", Value: "admin"}}}, why: "as its username"},
		"a wiki page":                {a: a{Kind: artifact.Wiki, Page: "running notes"}},
		"a pattern":                  {a: a{Kind: artifact.Wiki, Page: "run/shell"}, why: "closed to runs"},
		"a card, in other letters":   {a: a{Kind: artifact.Wiki, Page: " Card/x"}, why: "closed to runs"},
		"its own branch":             {a: a{Kind: artifact.Checkin, Parents: parent, Tags: branch("work/a")}, in: work},
		"trunk":                      {a: a{Kind: artifact.Checkin, Parents: parent}, in: work, why: "only to work*"},
		"trunk, by name":             {a: a{Kind: artifact.Checkin, Parents: parent, Tags: branch("trunk")}, in: work, why: "only to work*"},
		"trunk, with no branches":    {a: a{Kind: artifact.Checkin, Parents: parent}, in: Setting{ParentBranch: "trunk"}},
		"with an empty list":         {a: a{Kind: artifact.Checkin, Parents: parent}, in: Setting{ParentBranch: "trunk", Branches: []string{}}, why: "no branch"},
		"tagged trunk":               {a: a{Kind: artifact.Checkin, Parents: parent, Tags: branch("work", tag{Op: '+', Name: "sym-trunk", Target: "*"})}, in: work, why: "sets the tag trunk"},
		"tagged as passing":          {a: a{Kind: artifact.Checkin, Parents: parent, Tags: branch("work", tag{Op: '+', Name: "ci", Target: "*"})}, in: work, why: "sets the tag ci"},
		"cancelling another's name":  {a: a{Kind: artifact.Checkin, Parents: parent, Tags: branch("work", tag{Op: '-', Name: "sym-trunk", Target: "p"})}, in: work, why: "sets the tag"},
		"a second root":              {a: a{Kind: artifact.Checkin, Tags: branch("work")}, in: work, why: "needs a parent"},
		"a check-in without i":       {sender: Sender{Login: "run-2", Letters: "go4", Party: Process}, a: a{Kind: artifact.Checkin, Parents: parent}, why: "capability i"},
		"an audit":                   {a: a{Kind: artifact.Control, Tags: []tag{{Op: '+', Name: "audited"}}}},
		"cancelling an audit":        {a: a{Kind: artifact.Control, Tags: []tag{{Op: '-', Name: "audited"}}}, why: "may only add"},
		"moving a branch":            {a: a{Kind: artifact.Control, Tags: []tag{{Op: '*', Name: "branch"}}}, why: "may only add"},
		"a tech-note":                {a: a{Kind: artifact.Technote}, why: "does not take"},
		"an admin's tech-note":       {sender: Sender{Login: "root", Letters: "a"}, a: a{Kind: artifact.Technote}},
		"an attachment":              {a: a{Kind: artifact.Attachment}, why: "does not take"},
		"a cluster":                  {a: a{Kind: artifact.Cluster}, why: "does not take"},
	} {
		if c.sender.Login == "" {
			c.sender = agent
		}
		if c.a.User == "" {
			c.a.User = c.sender.Login
		}
		c.in.Now = now
		expect(t, what, MayWrite(c.sender, &c.a, c.in), c.why)
	}
	expect(t, "nobody", MayWrite(Sender{Letters: "4"}, &a{Kind: artifact.Forum}, Setting{}), "nobody is signed in")
}
