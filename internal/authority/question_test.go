package authority_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/authority"
)

func TestWhereAQuestionStands(t *testing.T) {
	senders := map[string]authority.Sender{
		"ann":      {Login: "ann", Party: authority.Person},
		"dana":     {Login: "dana", Party: authority.Person},
		"lee":      {Login: "lee", Party: authority.Person},
		"admin":    {Login: "admin", Letters: "a", Party: authority.Person},
		"agent":    {Login: "agent", Party: authority.Process, Run: "r1"},
		"old-ann":  {Login: "ann", Party: authority.History},
		"old-dana": {Login: "dana", Party: authority.History},
	}
	var (
		byAnn   = authority.Question{For: "dana", Sender: senders["ann"]}
		byAgent = authority.Question{For: "dana", Sender: senders["agent"], Run: "r1", RunSender: "ann"}
		forAnn  = authority.Question{For: "ann", Sender: senders["agent"], Run: "r1", RunSender: "ann"}
		old     = authority.Question{For: "dana", Sender: senders["old-ann"]}
	)
	type standing struct {
		Closed           bool
		WaitsOn, Confirm string
	}
	closed := standing{Closed: true}
	for _, c := range []struct {
		rule     string
		question authority.Question
		then     string // who decides, in order; a leading - withdraws
		want     standing
	}{
		{"it waits on the user it is for", byAnn, "", standing{WaitsOn: "dana"}},
		{"their decision leaves it to its sender to confirm", byAnn, "dana", standing{Confirm: "ann"}},
		{"anyone may decide, and it still waits on its user", byAnn, "lee", standing{WaitsOn: "dana", Confirm: "ann"}},
		{"an admin's decision is like anyone's", byAnn, "admin", standing{WaitsOn: "dana", Confirm: "ann"}},
		{"its sender's decision closes it", byAnn, "dana ann", closed},
		{"even if nobody else has decided", byAnn, "ann", closed},
		{"its sender may withdraw it", byAnn, "-ann", closed},
		{"another's withdrawal is not even a decision", byAnn, "-dana -lee -admin", standing{WaitsOn: "dana"}},

		{"a run's question is its sender's to confirm too", byAgent, "dana", standing{Confirm: "ann agent"}},
		{"the run closes it", byAgent, "dana agent", closed},
		{"whoever sent the run closes it", byAgent, "dana ann", closed},
		{"whoever sent the run may withdraw it", byAgent, "-ann", closed},
		{"a question for the run's sender closes with their answer", forAnn, "ann", closed},
		{"it can both wait on a user and be theirs to confirm", forAnn, "lee", standing{WaitsOn: "ann", Confirm: "ann agent"}},

		{"history is believed about itself", old, "old-dana old-ann", closed},
		{"what history left open still waits", old, "", standing{WaitsOn: "dana"}},
		{"the user that history names closes it", old, "ann", closed},
		{"an admin may withdraw what history asked", old, "-admin", closed},
		{"history decides nothing that came later", byAnn, "old-dana old-ann", standing{WaitsOn: "dana"}},
	} {
		q, got := c.question, standing{}
		for who := range strings.FieldsSeq(c.then) {
			who, withdraws := strings.CutPrefix(who, "-")
			switch q.OnDecision(senders[who], withdraws) {
			case authority.Decides:
				q.Deciders = append(q.Deciders, senders[who].Login)
			case authority.Closes:
				got.Closed = true
			case authority.Ignored:
			}
		}
		for _, user := range []string{"ann", "dana", "lee", "admin", "agent", ""} {
			if !got.Closed && q.WaitsOn(user) {
				got.WaitsOn = strings.TrimSpace(got.WaitsOn + " " + user)
			}
			if !got.Closed && q.ToConfirm(user) {
				got.Confirm = strings.TrimSpace(got.Confirm + " " + user)
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.rule, diff)
		}
	}
}

func TestWhoAsksAsARun(t *testing.T) {
	run := authority.Run{Hash: "r1", Sender: authority.Sender{Login: "ann", Party: authority.Person}}
	old := authority.Run{Hash: "r0", Sender: authority.Sender{Login: "ann", Party: authority.History}}
	for _, c := range []struct {
		rule   string
		sender authority.Sender
		run    authority.Run
		want   bool
	}{
		{"its token does", authority.Sender{Login: "agent", Party: authority.Process, Run: "r1"}, run, true},
		{"another run's does not, even as the same user", authority.Sender{Login: "agent", Party: authority.Process, Run: "r2"}, run, false},
		{"its process user does", authority.Sender{Login: "agent", Party: authority.Process}, run, true},
		{"its sender does", authority.Sender{Login: "ann", Party: authority.Person}, run, true},
		{"nobody else does, not even an admin", authority.Sender{Login: "lee", Letters: "a", Party: authority.Person}, run, false},
		{"history does, for a run of history", authority.Sender{Login: "agent", Party: authority.History}, old, true},
		{"but not for a later run", authority.Sender{Login: "agent", Party: authority.History}, run, false},
	} {
		if got := authority.AsksAs(c.sender, c.run, "agent"); got != c.want {
			t.Errorf("%s: got %v", c.rule, got)
		}
	}
}
