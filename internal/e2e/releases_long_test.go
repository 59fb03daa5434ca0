//go:build long

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/release"
	"ocx/internal/tool"
)

// withGreeter commits the greeter's files, and stages and accepts each of the apps from the checkout that it returns.
func withGreeter(t *testing.T, p *ocxtest.Project, apps ...string) *fossiltest.Dir {
	t.Helper()
	work := fossiltest.Checkout(t, p.Repo)
	work.User = p.Admin
	work.Commit(greeterFiles())
	for _, app := range apps {
		p.Do("stage", work.Path, "--app", app, "-R", p.Repository)
		p.Do("accept", "--app", app)
	}
	return work
}

func TestBadReleasesChangeNothing(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	work := withGreeter(t, p, "greeter")
	type shown struct{ Current, Previous, Next release.Summary }
	before := ocxtest.Call[shown](p, "release", "--app", "greeter").Current.Name

	stage := []string{"stage", work.Path, "--app", "greeter", "-R", p.Repository}
	work.Write("greeting", "edited")
	p.Stops(tool.Conflict, `"greeting" (edited)`, stage...)
	work.Commit(nil)
	work.Write("stray", "")
	p.Stops(tool.Conflict, `"stray" (new)`, stage...)
	red := work.Commit(map[string]string{"greeting": ""})
	p.Stops(tool.Refused, `the gate is red: "test -s greeting"`, stage...)
	work.Commit(map[string]string{"greeting": "mute", "greeter.sh": "#!/bin/sh\n"})
	p.Stops(tool.Invalid, "failed its smoke test", stage...)
	work.Commit(map[string]string{release.PlanFile: `{"releases": [{"name": "greeter", "build": "echo >>greeting", "file": "greeter.sh"}]}`})
	p.Do(append(stage, "--dry-run")...)
	p.Stops(tool.Conflict, "changed during the build", stage...)
	p.Stops(tool.Invalid, "name that file", stage[:4]...)
	for _, args := range [][]string{{"app", "../x"}, {"accept", "--app", ".."}, {"release", "--app", "a/../b"}, {"stage", work.Path, "--app", "a..b"}} {
		p.Stops(tool.Invalid, "cannot name", args...)
	}
	p.Stops(tool.NotFound, "lists no file", "release", "--app", "greeter", "--release", "current", "--file", "../../settings.json")
	p.Stops(tool.NotFound, "names neither", "release", "--app", "greeter", "--release", "..", "--file", "settings.json")

	// A pattern of a project's own, whose objective spoils what it shares.
	own := p.Checkout(`cd; printf '#!/bin/sh\necho usage: greeter' >greeter; sha256sum greeter >release.txt
		echo 'green at 2027-01-02T03:04:05Z: fine' >gate.txt; eval "$SPOIL"`, `process.env={"SPOIL":"$$objective$$"}`)
	for _, file := range []string{"greeter", "release.txt", "gate.txt"} {
		own.Process.UnversionedFiles = append(own.Process.UnversionedFiles, protocol.Share{At: "$$workspace$$/" + file, As: "releases/$$run$$/" + file})
	}
	p.SavePattern("run/own", own)
	build := func(spoil string, args ...string) string {
		run := p.Do(append([]string{"create", spoil, "--pattern", "run/own", "--node", p.Node}, args...)...)
		p.Ended(run)
		return run
	}
	refused := func(kind tool.Kind, part, run string) {
		t.Helper()
		p.Stops(kind, part, "import", run, "--app", "greeter")
	}
	good := build("true")
	refused(tool.NotFound, "no builder has been named", good)
	p.Do("app", "greeter")
	refused(tool.Refused, "the pattern of greeter is run/stage", good)
	failed := p.Do("create", "Release it", "--pattern", "run/stage", "--with", "app=greeter", "--of", red)
	p.Ended(failed)
	refused(tool.Refused, "built nothing", failed)
	p.AddUser("other", "goN")
	p.Do("app", "greeter", "own", "other")
	refused(tool.Refused, "the builder of greeter is other", good)
	if letters := p.Query(`SELECT cap FROM user WHERE login = 'other'`); letters[0] != "goNy" {
		t.Errorf("the builder has the letters %s", letters)
	}
	p.Do("app", "greeter", "own", p.Node)
	refused(tool.Refused, "differs from the newest run/own in limits", build("true", "--set", "limits.wall=1h"))
	refused(tool.Refused, "not green", build("echo 'red at noon: 1 failure' >gate.txt"))
	refused(tool.Invalid, "has the SHA-256", build("echo >>greeter"))
	refused(tool.Invalid, "cannot name", build("sha256sum ../$(basename $PWD)/greeter >>release.txt"))
	replaced := build("true")
	_, err := p.Repo.PutUnversioned(t.Context(), "other", "releases/"+replaced+"/gate.txt", []byte("green at noon: mine"))
	ocxtest.Must(t, err)
	refused(tool.Refused, "has been replaced", replaced)
	for _, kind := range []protocol.Kind{protocol.KindStarted, protocol.KindEnded} {
		run := build("true")
		work.Run("sql", "-R", p.Repository, ".timeout 30000", "INSERT INTO shun(uuid) VALUES ('"+p.Nth(run, kind, 1).Hash+"')")
		work.Run("rebuild", p.Repository)
		refused(tool.NotFound, "no longer on the record", run)
	}
	waiting := p.Do("create", "true", "--pattern", "run/own", "--node", p.Node, "--manual")
	admin := p.AddUser("deputy", "ai")
	end := protocol.Message{Re: waiting, Ended: &protocol.Ended{Outcome: protocol.Exited, Exit: new(0)}}
	p.Push("deputy", ocxtest.Forum(p.Node, waiting, end.Text("Ended.")))
	refused(tool.Conflict, "has not ended", waiting)
	for _, args := range [][]string{{"import", good}, {"accept"}, {"rollback"}, {"app", "greeter"}, {"release"}} {
		p.Stops(tool.Refused, "needs the capability s", append(args, admin)...)
	}
	p.Stops(tool.Refused, "only on the server's machine", "app", "ocx")
	p.Do("import", good, "--app", "greeter", "--dry-run")

	if now := ocxtest.Call[shown](p, "release", "--app", "greeter"); now.Current.Name != before || now.Next.Name != before || now.Previous.Name != "" {
		t.Errorf("the releases are %+v, want only %s", now, before)
	}
	p.Stops(tool.Conflict, "served already", "accept", "--app", "greeter")
	visit(t, p, p.Admin, greeterPath, "", http.StatusOK, "hello from "+before)
	p.Do("import", good, "--app", "greeter")
	refused(tool.NotFound, "has been removed", good)
}

func TestAppsUnderBothServers(t *testing.T) {
	t.Parallel()
	t.Run("ocx", func(t *testing.T) {
		t.Parallel()
		p := ocxtest.Up(t)
		servesApps(t, p, "")
		p.Do("app", "greeter", "--scripts")
		if _, header := visit(t, p, "", greeterPath, "", http.StatusOK, "trunk says ;"); header.Get("Content-Security-Policy") != "" {
			t.Errorf("an app that may run scripts has the headers %v", header)
		}
		visit(t, p, "", greeterPath+"/greedy", "", http.StatusInternalServerError, "of memory")
	})
	t.Run("fossil", func(t *testing.T) {
		t.Parallel()
		s := newPlainSite(t)
		s.Write("ext/"+release.NextCGI, "")
		s.setUp()
		ocxtest.Must(t, s.Repo.SetLetters(t.Context(), "nobody", ""))
		servesApps(t, s.Project, "/old")
		visit(t, s.Project, "", greeterPath+"/slow", "", http.StatusInternalServerError, "did not end in time")
	})
}

func servesApps(t *testing.T, p *ocxtest.Project, prefix string) {
	work := withGreeter(t, p, "greeter", "manual")
	keepsTheContract(t, p, prefix)
	if text, _ := visit(t, p, "", greeterPath, "", http.StatusOK, "trunk says ;"); strings.Contains(text, "FOSSIL_USER") {
		t.Errorf("a visitor has a name:\n%s", text)
	}
	_, header := visit(t, p, p.Admin, greeterPath+"/skinned", "", http.StatusOK, "<em>said</em>", "Title</title>", "Timeline")
	ocxtest.Contains(t, strings.Join(header.Values("Content-Security-Policy"), "\n"), "sandbox ")
	visit(t, p, p.Admin, greeterPath, strings.Repeat("x", 8<<20+1), http.StatusBadRequest, "limit of 8M")
	visit(t, p, p.Admin, protocol.ToolPath+"/app/missing/", "", http.StatusNotFound)

	const manual = protocol.ToolPath + "/app/manual"
	visit(t, p, p.Admin, manual, "", http.StatusOK, "<h1>Front</h1>")
	visit(t, p, p.Admin, manual+"/more", "", http.StatusOK, "p {}")
	if _, header := visit(t, p, p.Admin, manual+"/a.css", "", http.StatusOK); !strings.HasPrefix(header.Get("Content-Type"), "text/css") {
		t.Errorf("a style sheet has the headers %v", header)
	}
	visit(t, p, p.Admin, manual+"/gate.txt", "", http.StatusNotFound)
	visit(t, p, "", manual+"/", "", http.StatusUnauthorized)

	work.Commit(map[string]string{"greeting": "howdy"})
	p.Do("stage", work.Path, "--app", "greeter", "-R", p.Repository)
	const next = "/ext/" + release.NextCGI + "/app/greeter/"
	visit(t, p, p.Admin, next, "", http.StatusOK, "howdy from", "PATH_INFO=/app/greeter/\n")
	visit(t, p, "", next, "", http.StatusUnauthorized)
	visit(t, p, p.Admin, greeterPath, "", http.StatusOK, "hello from")
}
