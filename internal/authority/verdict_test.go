package authority

import (
	"testing"

	"ocx/internal/fossil/artifact"
)

// auditors returns a cast of voices, by name.
func auditors() map[string]Voice {
	person := func(login, letters string) Sender { return Sender{Login: login, Letters: letters, Party: Person} }
	admin, dana := person("admin", "ai"), person("dana", "iR")
	voices := map[string]Voice{
		"admin": VoiceOf(admin, nil), "dana": VoiceOf(dana, nil), "erin": VoiceOf(person("erin", "i"), nil),
		"a reader":  VoiceOf(person("reader", "o"), nil),
		"history":   VoiceOf(Sender{Login: "erin", Letters: "i", Party: History}, nil),
		"no sender": VoiceOf(Sender{}, nil),
		"node":      VoiceOf(Sender{Login: "node", Letters: "N", Party: Node}, nil),
	}
	send := func(name string, by Sender, above ...Run) (Sender, []Run) {
		s, line := Sender{Login: name, Letters: "iR", Party: Process, Run: name}, append([]Run{{Hash: name, Sender: by}}, above...)
		voices[name] = VoiceOf(s, line)
		return s, line
	}
	agent, line := send("agent", admin)
	child, line := send("agent's child", agent, line...)
	send("agent's grandchild", child, line...)
	send("reviewer", admin)
	danas, line := send("dana's run", dana)
	send("dana's run's child", danas, line...)
	send("dana's other run", dana)
	return voices
}

func TestWhoMayAuditWhom(t *testing.T) {
	voices := auditors()
	for _, c := range []struct {
		auditor, author string
		may             bool
	}{
		// No one audits their own.
		{"dana", "dana", false}, {"admin", "admin", false}, {"agent", "agent", false},
		{"erin", "dana", true}, {"dana", "admin", true}, {"admin", "dana", true},
		// A person and all runs under them are one party.
		{"dana", "dana's run", false}, {"dana's run", "dana", false}, {"dana", "dana's run's child", false},
		{"dana's other run", "dana's run", false}, {"erin", "dana's run", true}, {"dana's run", "agent", true},
		// An admin is a party alone, and each run that it sent, with its descendants, is another.
		{"admin", "agent", true}, {"agent", "admin", true}, {"reviewer", "agent", true}, {"reviewer", "agent's child", true},
		{"agent's child", "agent", false}, {"agent", "agent's grandchild", false},
		// An audit needs a sender who may write tags.
		{"a reader", "dana", false}, {"history", "dana", false}, {"no sender", "dana", false},
	} {
		if err := MayAudit(voices[c.auditor], voices[c.author]); (err == nil) != c.may {
			t.Errorf("%s audits %s: got %v, want allowed = %v", c.auditor, c.author, err, c.may)
		}
	}
}

func TestWhichVerdictStands(t *testing.T) {
	type tag struct{ by, name, value string } // the name starts with its sign
	voices := auditors()
	for _, c := range []struct {
		rule, on string
		tags     []tag // on a check-in by agent
		want     int
	}{
		{"an audit starts with pass or fail", "audited", []tag{{"erin", "+audited", "FAIL - it leaks"}}, 0},
		{"other words are no verdict", "audited", []tag{{"erin", "+audited", "passable"}, {"erin", "+audited", ""}}, -1},
		{"Stone's spelling counts", "audited", []tag{{"erin", "+sym-audited", "pass: fine"}}, 0},
		{"other tags do not", "audited", []tag{{"erin", "+reviewed", "pass"}, {"node", "+ci", "pass"}}, -1},
		{"nor does the author's party", "audited", []tag{{"agent", "+audited", "pass"}, {"agent's child", "+audited", "pass"}}, -1},
		{"nor history", "audited", []tag{{"history", "+audited", "pass"}}, -1},
		{"an auditor can change its mind", "audited", []tag{{"erin", "+audited", "fail"}, {"erin", "+sym-audited", "pass: after all"}}, 1},
		{"or take its verdict back", "audited", []tag{{"erin", "+audited", "pass"}, {"erin", "-audited", ""}}, -1},
		{"which uncovers another's", "audited", []tag{{"dana", "+audited", "pass"}, {"erin", "+audited", "fail"}, {"erin", "-audited", ""}}, 0},
		{"no one cancels another's", "audited", []tag{{"erin", "+audited", "fail"}, {"admin", "-audited", ""}, {"agent", "-audited", ""}}, 0},
		{"a pass hides no other party's fail", "audited", []tag{{"reviewer", "+audited", "fail"}, {"admin", "+audited", "pass"}}, 0},
		{"a fail outweighs an earlier pass", "audited", []tag{{"admin", "+audited", "pass"}, {"erin", "+audited", "fail"}}, 1},
		{"of two passes, the later is shown", "audited", []tag{{"admin", "+audited", "pass"}, {"erin", "+audited", "pass"}}, 1},
		{"a person overrules their own run", "audited", []tag{{"dana's run", "+audited", "fail"}, {"dana", "+audited", "pass"}}, 1},
		{"but not the other way round", "audited", []tag{{"dana", "+audited", "fail"}, {"dana's run", "+audited", "pass"}}, 0},
		{"the last build decides", "ci", []tag{{"node", "+ci", "fail"}, {"node", "+ci", "pass"}}, 1},
		{"a branch named ci is no verdict", "ci", []tag{{"node", "*sym-ci", "pass"}}, -1},
	} {
		var claims []Claim
		for _, tag := range c.tags {
			claim, ok := ClaimOf(artifact.Tag{Op: tag.name[0], Name: tag.name[1:], Value: tag.value}, voices[tag.by])
			if !ok {
				claim = Claim{}
			}
			claims = append(claims, claim)
		}
		if got := Standing(c.on, voices["agent"], claims); got != c.want {
			t.Errorf("%s: tag %d stands, want %d", c.rule, got, c.want)
		}
	}
}

func TestOnlyABuildsNodeGivesCI(t *testing.T) {
	node, build := Sender{Login: "node", Party: Node}, Build{Node: "node", Checkin: "abc"}
	for _, c := range []struct {
		who    string
		sender Sender
		build  Build
		want   bool
	}{
		{"its node", node, build, true},
		{"another node", Sender{Login: "other", Party: Node}, build, false},
		{"an admin", Sender{Login: "admin", Letters: "as", Party: Person}, build, false},
		{"its node's login, once it is no node", Sender{Login: "node", Party: Person}, build, false},
		{"history", Sender{Login: "node", Party: History}, build, false},
		{"the node of another check-in's build", node, Build{Node: "node", Checkin: "def"}, false},
		{"the node of a run without verdict", node, Build{Node: "node"}, false},
		{"the node of a refused build", node, Build{Node: "node", Checkin: "abc", Refused: true}, false},
	} {
		if got := GivesCI(c.sender, "abc", c.build); got != c.want {
			t.Errorf("%s: counts = %v, want %v", c.who, got, c.want)
		}
	}
}
