package authority

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ocx/internal/protocol"
)

// Each run tries the same cases, unless the command line says -rapid.seed=0. Most cases are refused early, so it takes many.
func init() { _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "300") }

func pick[T any](t *rapid.T, label string, from ...T) T {
	return rapid.SampledFrom(from).Draw(t, label)
}

func anyLetters(t *rapid.T) string {
	return rapid.StringOf(rapid.RuneFrom([]rune("asgoiR234rkwcnqlyNMe5"))).Draw(t, "letters")
}

func TestNoRunHoldsMoreThanItsSender(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sender := Sender{Letters: anyLetters(t)}
		for range MaxDepth + 1 {
			run := Sender{Letters: TokenLetters(sender.Letters)}
			if run.Has("asyNMe5") {
				t.Fatalf("a run holds %s", run.Letters)
			}
			for _, letter := range strings.Split(run.Letters, "") {
				if !sender.Has(letter) && (letter != "R" || !sender.Admin()) {
					t.Fatalf("a run holds %s, and its sender only %s", letter, sender.Letters)
				}
			}
			sender = run
		}
	})
}

func TestAChildCommitsOnlyWhereItsMakerMayOrInItsOwnName(t *testing.T) {
	word := func(parts ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 2), func(p []string) string { return strings.Join(p, "") })
	}
	globs := rapid.SliceOfN(word("trunk", "fix", "/", "kid", "*", "?", "[a-z]", `\*`), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		parent, own := append([]string{}, globs.Draw(t, "parent")...), append([]string{}, globs.Draw(t, "own")...)
		if rapid.Bool().Draw(t, "asks for nothing") {
			own = nil
		}
		child := ChildBranches(own, parent, "kid")
		for _, branch := range append(rapid.SliceOfN(word("trunk", "fix", "/", "kid", "x", "*"), 8, 8).Draw(t, "branches"), own...) {
			if AmongBranches(child, branch) && !AmongBranches(parent, branch) && !strings.HasPrefix(branch, "kid") {
				t.Fatalf("with %q the child may commit to %q", child, branch)
			}
		}
	})
}

func TestNoDescendantIsAboveAnAncestorsLevel(t *testing.T) {
	order := []string{"ask", "auto", "skip"}
	rapid.Check(t, func(t *rapid.T) {
		var parent *Parent
		lowest := len(order)
		for depth := 0; ; depth++ {
			// Any run of the line may leave the parameter out, or list the choices in an order that suits it.
			run, level := protocol.Run{}, -1
			if rapid.Bool().Draw(t, "has a level") {
				p, names := protocol.Parameter{Ordered: true}, order
				if lowest < len(order) {
					names = rapid.Permutation(order).Draw(t, "choices")
				}
				for _, name := range names {
					p.Choices = append(p.Choices, protocol.Choice{Name: name})
				}
				level = pick(t, "level", 2, 1, 0)
				run.Parameters, run.With = map[string]protocol.Parameter{"approval": p}, map[string]string{"approval": order[level]}
			}
			if _, err := MaySend(Sender{Party: Server}, run, Sending{Parent: parent}); err != nil {
				return
			}
			if level > lowest || depth > MaxDepth {
				t.Fatalf("at depth %d a run has level %d, under one of level %d", depth, level, lowest)
			}
			if level >= 0 && lowest == len(order) {
				lowest = level
			}
			var above Levels
			if parent != nil {
				above = parent.Levels
			}
			parent = &Parent{Depth: depth, Levels: above.With(run)}
		}
	})
}

// wishes are what a sender might write into a run: some harmless, and some that reach for the host.
var wishes = []string{
	`limits.wall="30m"`, `limits.wall="30d"`, `limits.memory="1T"`, `limits.gpus=1`, `limits.processes=9999`, `process.cwd="/tmp"`, `process.env.A="b"`,
	`sandbox=null`, `sandbox.network=true`, `sandbox.network={"allow":["example.org"]}`, `sandbox.read_only=["/usr"]`, `sandbox.read_only=["/usr/../root"]`,
	`sandbox.read_write=["/"]`, `sandbox.read_write=["$$workspace$$"]`, `sandbox.homes=[".ssh"]`, `sandbox.nested=true`, `sandbox.linux_capabilities=["CAP_SYS_ADMIN"]`,
	`process.env.K="$$secret:key$$"`, `sandbox.created_files=[{"at":"/k","text":"$$secret:key$$"}]`, `process.user="admin"`, `process.restart=true`,
	`process.services={"s":{"url":"https://example.org"}}`, `workspace=[{"step":"command","command":["echo","$$secret:key$$"]}]`,
	`workspace=[{"step":"directory","at":"$$root$$/other/$$run$$"}]`, `workspace=[{"step":"directory","at":"/$$run$$"}]`, `workspace=[{"step":"cache","name":"go","at":"/c"}]`,
}

func anyRun(t *rapid.T, page string) protocol.Run {
	sets := rapid.SliceOfN(rapid.SampledFrom(wishes), 0, 3).Draw(t, "sets")
	run, err := protocol.Run{Objective: "x", Pattern: &protocol.PatternRef{Name: "run/x"}}.Compose(page, nil, sets...)
	if err != nil {
		t.Skip(err)
	}
	return run
}

func TestASenderWithOnlyRNeverReachesTheHost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run := anyRun(t, bare)
		if _, err := MaySend(dana, run, Sending{}); err != nil {
			return
		}
		run, err := Isolate(run, protocol.RSenders{})
		if err != nil {
			return
		}
		s, l, caps := run.Sandbox, run.Limits, protocol.RSenders{}.Caps()
		written := string(run.Message("node", "").Run)
		for _, reach := range []string{"secret:", "example.org", ".ssh", "CAP_", "..", `"/"`, `"network"`, `"admin"`, `"cache"`, "other/"} {
			if strings.Contains(written, reach) {
				t.Fatalf("an isolated run has %s: %s", reach, written)
			}
		}
		if s.Nested == nil || *s.Nested || l.Wall == 0 || l.Wall > caps.Wall || l.Memory == 0 || l.Memory > caps.Memory || l.Processes > caps.Processes || l.GPUs > 0 {
			t.Fatalf("an isolated run is past the node's caps: %s", written)
		}
	})
}

func TestAnOpenPatternCannotBeAltered(t *testing.T) {
	pattern := compose(t, open, nil)
	rapid.Check(t, func(t *rapid.T) {
		run := anyRun(t, open)
		trust, _ := MaySend(dana, run, Sending{Node: "node", Nodes: []string{"node"}, Pattern: &pattern.Layers})
		if same := slices.Equal(run.Message("", "").Run, pattern.Message("", "").Run); same != (trust == Open) {
			t.Fatalf("the grounds are %q for %s", trust, run.Message("", "").Run)
		}
	})
}

func anySender(t *rapid.T, label string) Sender {
	return pick(t, label, admin, dana, lee, node, agent, history, Sender{Login: "dana", Party: History})
}

func TestOnlyItsAskersCloseAQuestion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		q := Question{For: anySender(t, "for").Login, Sender: anySender(t, "asker")}
		if q.Sender.Party == Process {
			q.RunSender = anySender(t, "the run's sender").Login
		}
		for range 6 {
			s, withdrawn := anySender(t, "decider"), rapid.Bool().Draw(t, "withdrawn")
			own := s.Login == q.Sender.Login || s.Login == q.RunSender
			effect := q.OnDecision(s, withdrawn)
			switch {
			case s.Party == History && q.Sender.Party != History && effect != Ignored:
				t.Fatalf("a name in history, which anyone could have written, has the effect %d", effect)
			case effect == Closes && !own && (!withdrawn || !s.Admin() || q.Sender.Party != History):
				t.Fatalf("%s closed a question of %s", s.Login, q.Sender.Login)
			case own && s.Party != History && effect != Closes:
				t.Fatalf("%s cannot close their own question", s.Login)
			case withdrawn && s.Party != History && (MayWithdraw(s, q) == nil) != (effect == Closes):
				t.Fatalf("the tool and the record disagree on a withdrawal by %s", s.Login)
			case effect == Decides:
				q.Deciders = append(q.Deciders, s.Login)
			}
			if !q.WaitsOn(q.For) && !q.ToConfirm(q.Sender.Login) {
				t.Fatalf("the open question %+v waits on nobody", q)
			}
		}
	})
}

func TestASessionNeverHearsItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run := Run{Hash: agent.Run, Sender: anySender(t, "sender"), Hears: rapid.SliceOf(rapid.SampledFrom([]string{"*", "dana", "admin", agent.Login})).Draw(t, "hears")}
		user := pick(t, "user", agent.Login, "dana")
		for _, s := range []Sender{agent, {Login: user, Party: Person}, history} {
			if Hears(run, user, s) {
				t.Fatalf("as %s it hears %+v", user, s)
			}
		}
	})
}

// anyVoice draws a person, or a run at some depth under one.
func anyVoice(t *rapid.T) (v Voice, person Sender) {
	person = pick(t, "person", dana, lee, Sender{Login: "kim", Letters: "i", Party: Person})
	s, line := person, []Run(nil)
	for depth := range rapid.IntRange(0, 2).Draw(t, "depth") {
		hash := fmt.Sprint(person.Login, depth)
		line = slices.Insert(line, 0, Run{Hash: hash, Sender: s})
		s = Sender{Login: "run-" + hash, Letters: "i", Party: Process, Run: hash}
	}
	return VoiceOf(s, line), person
}

func TestNobodyCanPassTheirOwnWorkOrBuryAnothersFail(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		author, owner := anyVoice(t)
		var claims []Claim
		standing := func() Claim {
			if i := Standing(protocol.TagAudited, author, claims); i >= 0 {
				return claims[i]
			}
			return Claim{}
		}
		personOf := map[string]string{}
		for range 8 {
			before := standing()
			by, person := anyVoice(t)
			personOf[by.Sender.Login] = person.Login
			claims = append(claims, Claim{Tag: protocol.TagAudited, Word: pick(t, "word", protocol.Pass, protocol.Fail, ""), By: by})
			switch after := standing(); {
			case person == owner && after != before:
				t.Fatalf("%s changed the verdict on the work of %s", by.Sender.Login, author.Sender.Login)
			case before.Word == protocol.Fail && after.Word != protocol.Fail && person.Login != personOf[before.By.Sender.Login]:
				t.Fatalf("%s buried the fail of %s", by.Sender.Login, before.By.Sender.Login)
			}
		}
	})
}
