package authority

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/protocol"
)

var (
	admin   = Sender{Login: "admin", Letters: "as", Party: Person}
	dana    = Sender{Login: "dana", Letters: "goi24R", Party: Person}
	lee     = Sender{Login: "lee", Letters: "goi24rkw", Party: Person}
	node    = Sender{Login: "node", Letters: "go24N", Party: Node}
	agent   = Sender{Login: "run-1", Letters: "goi24rkwcR", Party: Process, Run: "1"}
	history = Sender{Login: "admin", Party: History}
)

// said returns what a rule says: "" for yes.
func said(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func expect(t *testing.T, what string, err error, want string) {
	t.Helper()
	if got := said(err); (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func compose(t *testing.T, page string, with map[string]string, sets ...string) protocol.Run {
	t.Helper()
	run := protocol.Run{Objective: "x", With: with, Pattern: &protocol.PatternRef{Name: "run/x"}}
	run, err := run.Compose(page, nil, sets...)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

const (
	bare = `{"sandbox": {}, "process": {"command": ["true"]}}`
	open = `{"senders": ["R"], "sandbox": {"network": true},
		"parameters": {"approval": {"default": "auto", "ordered": true, "choices": ["ask", "auto", "skip"]}},
		"process": {"command": ["agent"], "session": true, "env": {"KEY": "$$secret:key$$"}}}`
)

func TestWhoMaySendAnOpenPattern(t *testing.T) {
	level := func(choice string) Levels {
		return Levels(nil).With(compose(t, open, map[string]string{"approval": choice}))
	}
	for what, c := range map[string]struct {
		sender Sender
		set    []string
		node   string
		parent *Parent
		trust  Trust
		why    string
	}{
		"an admin sends anything":          {sender: admin, set: []string{"process.user=x"}, node: "any", trust: Trusted},
		"R sends it as it is":              {sender: dana, trust: Open},
		"R chooses whom it hears":          {sender: dana, set: []string{`process.hears=["lee"]`}, trust: Open},
		"R changes nothing else":           {sender: dana, set: []string{`process.command=["env"]`}, why: "differs from the newest run/x in process.command"},
		"R does not even lower a limit":    {sender: dana, set: []string{"limits.wall=1s"}, why: "in limits"},
		"R sends its secrets to no other":  {sender: dana, node: "danas-laptop", why: "not among the nodes"},
		"without R, nothing":               {sender: lee, why: "ocx sender lee"},
		"a node sends nothing":             {sender: node, why: "may not send"},
		"history sends nothing":            {sender: history, why: "may not send"},
		"a run sends as R does":            {sender: agent, parent: &Parent{Levels: level("auto")}, trust: Open},
		"not above its own level":          {sender: agent, parent: &Parent{Levels: level("ask")}, why: "approval may not be above"},
		"not too deep":                     {sender: agent, parent: &Parent{Depth: MaxDepth}, why: "depth"},
		"not with too many live children":  {sender: agent, parent: &Parent{Children: MaxChildren}, why: "live children"},
		"up to the last child at the last": {sender: agent, parent: &Parent{Depth: MaxDepth - 1, Children: MaxChildren - 1}, trust: Open},
	} {
		if c.node == "" {
			c.node = "node"
		}
		pattern := compose(t, open, nil).Layers
		trust, err := MaySend(c.sender, compose(t, open, nil, c.set...), Sending{Node: c.node, Nodes: []string{"node"}, Pattern: &pattern, Parent: c.parent})
		if expect(t, what, err, c.why); trust != c.trust {
			t.Errorf("%s: trust %q, want %q", what, trust, c.trust)
		}
	}
	closed := compose(t, open, nil, "senders=null")
	_, err := MaySend(dana, closed, Sending{Node: "node", Nodes: []string{"node"}, Pattern: &closed.Layers})
	expect(t, "a pattern that is not open", err, "not open to R")
}

func TestALevelBindsGrandchildren(t *testing.T) {
	parent := Levels(nil).With(compose(t, open, map[string]string{"approval": "ask"}))
	_, err := MaySend(agent, compose(t, open, nil), Sending{Parent: &Parent{Levels: parent.With(compose(t, bare, nil))}})
	expect(t, "through a child with no such parameter", err, "may not be above")
}

func TestWhatAnIsolatedRunMayHave(t *testing.T) {
	wide := protocol.RSenders{
		Network: true, Nested: true, ReadOnly: []string{"/opt"}, Programs: []string{"go"}, Homes: []string{"/home/x/.cfg"},
		Limits: protocol.Limits{Wall: 1 << 60},
	}
	// What a node says by default, and what the widest one says.
	for set, want := range map[string][2]string{
		`process.session=true`:                                  {},
		`workspace=[{"step":"password"}]`:                       {},
		`sandbox.read_only=["/usr","$$release$$"]`:              {},
		`process.unversioned_files=[{"at":"a","as":"$$run$$"}]`: {},
		`sandbox.network=true`:                                  {"network", ""},
		`sandbox.network={"allow":["example.com"]}`:             {"example.com", ""},
		`process.services.x.url=http://example.com`:             {"services", ""},
		`sandbox.nested=true`:                                   {"nested", ""},
		`sandbox.read_only=["/opt"]`:                            {"/opt", ""},
		`sandbox.programs=["go"]`:                               {"programs", ""},
		`sandbox.homes=["/home/x/.cfg"]`:                        {"homes", ""},
		`limits.wall=2h`:                                        {"at most 1h", ""},
		`limits.memory=1T`:                                      {"at most 4G", "at most 4G"},
		`sandbox.read_only=["/usr/../root"]`:                    {"read_only", "read_only"},
		`sandbox.read_only=["$$root$$"]`:                        {"read_only", "read_only"},
		`sandbox.read_write=["/tmp"]`:                           {"read_write", "read_write"},
		`sandbox=null`:                                          {"needs a sandbox", "needs a sandbox"},
		`sandbox.linux_capabilities=["CAP_SYS_ADMIN"]`:          {"linux_capabilities", "linux_capabilities"},
		`process.env.K=$$secret:key$$`:                          {"no secret", "no secret"},
		`process.user=bot`:                                      {"process.user", "process.user"},
		`process.restart=true`:                                  {"process.restart", "process.restart"},
		`process.unversioned_files=[{"at":"a","as":"b"}]`:       {"$$run$$", "$$run$$"},
		`workspace=[{"step":"cache","name":"a","at":"/c"}]`:     {"no cache", "no cache"},
		`workspace=[{"step":"directory","at":"/srv/$$run$$"}]`:  {"directory", "directory"},
		`workspace=[{"step":"directory","at":"$$root$$/a"}]`:    {"directory", "directory"},
	} {
		for i, settings := range []protocol.RSenders{{}, wide} {
			run := compose(t, bare, nil, set)
			_, err := MaySend(dana, run, Sending{})
			if err == nil {
				_, err = Isolate(run, settings)
			}
			expect(t, fmt.Sprint(set, " on node ", i), err, want[i])
		}
	}

	run, err := Isolate(compose(t, bare, nil, "limits.processes=5", `workspace=[{"step":"directory","at":"$$root$$/another/tree/$$run$$"}]`), protocol.RSenders{})
	if err != nil || run.Limits.Processes != 5 || run.Wall().Hours() != 1 || *run.Sandbox.Nested || run.Workspace[0].At != "$$root$$/isolated/$$run$$" {
		t.Errorf("isolated: %+v, %v", run, err)
	}
	_, err = Isolate(run, protocol.RSenders{Off: true})
	expect(t, "a node that takes none", err, "no isolated runs")
	_, err = MaySend(Sender{Login: "blind", Letters: "4R"}, compose(t, bare, nil, `workspace=[{"step":"files","into":"x"}]`), Sending{})
	expect(t, "files for a sender who may not read them", err, "may not read")
}

func TestChildBranches(t *testing.T) {
	for _, c := range []struct{ own, parent, want []string }{
		{nil, nil, nil},
		{[]string{"trunk"}, nil, []string{"trunk"}},
		{nil, []string{"work-*"}, []string{"kid*", "work-*"}},
		{[]string{"kid*", "work-*", "work-a", "trunk", "*", "w*"}, []string{"work-*"}, []string{"kid*", "work-*", "work-a"}},
		{[]string{"trunk"}, []string{}, []string{}},
	} {
		if diff := cmp.Diff(c.want, ChildBranches(c.own, c.parent, "kid")); diff != "" {
			t.Errorf("%q under %q:\n%s", c.own, c.parent, diff)
		}
	}
}
