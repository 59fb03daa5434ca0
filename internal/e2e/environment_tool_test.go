package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fossil/artifact"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

type shownEnvironment struct {
	protocol.Environment
	Version string
	Saved   bool
	Notes   []string
}

func environmentOf(p *ocxtest.Project, args ...string) shownEnvironment {
	return ocxtest.Call[shownEnvironment](p, append([]string{"environment"}, args...)...)
}

// pushWikiPage saves a page by ordinary sync, and returns the version.
func pushWikiPage(p *ocxtest.Project, login, name, text string) string {
	return p.Push(login, &artifact.Artifact{Kind: artifact.Wiki, Date: time.Now(), User: login, Page: name, Text: text})
}

func TestEnvironmentTool(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	if diff := cmp.Diff(protocol.Environment{Nodes: []string{p.Node}}, environmentOf(p).Environment); diff != "" {
		t.Errorf("the draft for an empty project (-want +got):\n%s", diff)
	}
	writer := p.AddUser("writer", "oijkf")
	pushWikiPage(p, p.Admin, protocol.EnvironmentPage, "Our words.\r\n```json\r\n{\"test\": \"make test\"}\r\n```\r\nMore words.\r\n")
	pushWikiPage(p, "writer", protocol.EnvironmentPage, `{"allow": ["*"]}`)
	ocxtest.Contains(t, strings.Join(environmentOf(p, writer).Notes, ""), "does not count")
	p.Stops(tool.Refused, "only an admin", "environment", "--allow", "example.com", writer)
	p.Stops(tool.Invalid, "is no host", "environment", "--allow", "https://example.com/")
	p.Stops(tool.NotFound, "nothing to draft from", "environment", "--draft")
	p.Do("environment", "--allow", "example.net", "--dry-run")

	text, _ := p.Text("environment", "--allow", "Example.com", "--program", "sh")
	ocxtest.Contains(t, text, "runs sent from now on", "example.com", "make test")
	first := environmentOf(p)
	if diff := cmp.Diff(protocol.Environment{Allow: []string{"example.com"}, Programs: []string{"sh"}, Test: "make test"}, first.Environment); diff != "" {
		t.Errorf("after a change (-want +got):\n%s", diff)
	}
	page, err := p.Repo.Artifact(t.Context(), first.Version)
	ocxtest.Must(t, err)
	ocxtest.Contains(t, page.Text, "Our words.", "More words.")
	if again := environmentOf(p, "--allow", "example.com"); again.Saved || again.Version != first.Version {
		t.Errorf("the same change again gave %+v", again)
	}

	var changes sync.WaitGroup
	for i := range 4 {
		changes.Go(func() { p.Text("environment", "--allow", fmt.Sprintf("h%d.example", i)) })
	}
	changes.Wait()
	if got := environmentOf(p).Allow; len(got) != 5 {
		t.Errorf("after four changes at once, it allows %q", got)
	}
}

func TestEnvironmentReachesRuns(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	pushWikiPage(p, p.Admin, protocol.EnvironmentPage, `{"env": {"A": "project", "B": "project", "C": "project"},
		"files": {"/ocx/f": "file\n"}, "setup": "echo made > made", "test": "echo tested"}`)
	const script = `echo $A $B $C $(cat /ocx/f made); sh -c "$OCX_TEST"`
	layers := p.Shell(script, "environment=true", "process.env.B=pattern")
	if got, want := p.Output(p.Send(layers, "--set", "process.env.C=set")), "project pattern set file made\ntested"; strings.TrimSpace(got) != want {
		t.Errorf("the run printed %q, want %q", got, want)
	}
	p.Stops(tool.Invalid, "change it in the pattern", "create", "x", "--pattern", p.Pattern(p.Shell("true")), "--set", "environment=true")
	p.Stops(tool.NotFound, "not a pattern", "create", "x", "--pattern", "environment")

	pushWikiPage(p, p.Admin, protocol.EnvironmentPage, `{"alow": []}`)
	p.Stops(tool.Invalid, `run/environment: unknown key "alow"`, "create", "x", "--pattern", p.Pattern(layers))
	p.Output(p.Send(p.Shell("true")))
	if text, status := p.Text("patterns"); status != 0 || strings.Contains(text, protocol.EnvironmentPage) {
		t.Errorf("patterns said:\n%s", text)
	}
}

func TestEnvironmentIsDraftedAgainUntilChanged(t *testing.T) {
	t.Parallel()
	p := ocxtest.New(t)
	// Stand-ins are enough for programs that drafting only looks for.
	p.Env = []string{"PATH=" + standIns(t, p, "make", "cargo")}
	p.Start()
	restart := func() shownEnvironment {
		p.Crash()
		p.Start()
		return environmentOf(p)
	}
	commit := func(script string) {
		p.Output(p.Send(p.Checkout(script + " && fossil addremove && fossil commit -m more")))
	}
	commit(`printf 'test:\n\ttrue\n' > Makefile`)
	second := restart()
	if second.Test != "make test" || !slices.Equal(second.Nodes, []string{p.Node}) {
		t.Errorf("once trunk has a Makefile: %+v", second)
	}
	if third := restart(); third.Version != second.Version {
		t.Error("it was drafted again with nothing new")
	}
	changed := environmentOf(p, "--allow", "example.com")
	commit("touch Cargo.toml")
	if last := restart(); last.Version != changed.Version {
		t.Error("an admin's page was drafted over")
	}

	p.Write("Cargo.toml", "")
	if got := environmentOf(p, "--draft"); !slices.Contains(got.Programs, "cargo") || got.Test != "make test" || !slices.Equal(got.Allow, changed.Allow) {
		t.Errorf("--draft should add cargo and keep the rest: %+v", got)
	}
}

// standIns returns a PATH that begins with programs of these names, which only fail.
func standIns(t *testing.T, p *ocxtest.Project, names ...string) string {
	for _, name := range names {
		ocxtest.Must(t, os.Chmod(p.Write("bin/"+name, "#!/bin/sh\nexit 1\n"), 0o700))
	}
	return p.Home + "/bin:" + os.Getenv("PATH")
}
