//go:build long

package e2e

import (
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/client"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/release"
	"ocx/internal/root"
	"ocx/internal/tool"
)

// ocxCheckout returns a checkout whose build of OCX is a copy of the one under test.
func ocxCheckout(t *testing.T, p *ocxtest.Project) *fossiltest.Dir {
	t.Helper()
	plan, err := json.Marshal(map[string][]release.Plan{"releases": {{Name: "ocx", Build: "cp " + tool.Quote(ocxtest.Binary) + " ocx", File: "ocx"}}})
	ocxtest.Must(t, err)
	work := fossiltest.Checkout(t, p.Repo)
	work.User = p.Admin
	work.Commit(map[string]string{release.PlanFile: string(plan), ".fossil-settings/ignore-glob": "ocx\n"})
	return work
}

// throughNext calls a tool of the staged release, as the admin.
func throughNext(t *testing.T, p *ocxtest.Project, name string, result any) tool.Answer {
	t.Helper()
	credentials, err := client.ReadCredentials(root.Dir(p.Root).Login())
	ocxtest.Must(t, err)
	admin, err := client.New(credentials)
	ocxtest.Must(t, err)
	response, err := admin.Do(t.Context(), http.MethodPost, "/ext/"+release.NextCGI+"/"+name, "application/json", strings.NewReader("{}"))
	ocxtest.Must(t, err)
	defer response.Body.Close()
	answer, err := admin.ReadAnswer(response, result)
	ocxtest.Must(t, err)
	return answer
}

// tinyOCX are the files of a project whose OCX only shows that it is the one that answers.
func tinyOCX() map[string]string {
	return map[string]string{
		release.PlanFile: `{"releases": [{"name": "ocx", "file": "tiny"}]}`,
		"tiny":           "#!/bin/sh\nprintf 'Content-Type: text/html\\n\\nusage: ocx, the tiny one'",
	}
}

func stageOCX(p *ocxtest.Project, work *fossiltest.Dir) (name string) {
	return ocxtest.Call[struct{ Release string }](p, "stage", work.Path).Release
}

func wantReleases(t *testing.T, dir, current, previous string) {
	t.Helper()
	if got, err := release.Of(root.Dir(dir)).State(); got.Current != current || got.Previous != previous {
		t.Errorf("%s has %+v (%v), want %q after %q", dir, got, err, current, previous)
	}
}

func TestOCXIsReleasedUnderPlainFossil(t *testing.T) {
	t.Parallel()
	s := newPlainSite(t)
	work := ocxCheckout(t, s.Project)
	first := stageOCX(s.Project, work)
	adopt := s.Command("adopt", s.Repository, "--ext", s.ext)
	adopt.Path = filepath.Join(release.Of(root.Dir(s.Root)).Next(), release.OCX)
	if out, err := adopt.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	ocxtest.Must(t, throughNext(t, s.Project, "accept", nil).Err())
	work.Commit(map[string]string{"news": "more"})
	second := stageOCX(s.Project, work)
	const next = "/ext/" + release.NextCGI + "/list"
	s.AddUser("writer", "io")
	visit(t, s.Project, "", next, "", http.StatusUnauthorized, "only to an admin")
	visit(t, s.Project, "writer", next, "", http.StatusForbidden, "only to an admin")
	ocxtest.Contains(t, throughNext(t, s.Project, "accept", nil).Stopped, "accepts only a first release")
	s.Do("accept", "--server", s.URL)
	visit(t, s.Project, "writer", next, "", http.StatusOK, "rollback")
	// What is written down must outlast the release that writes it.
	current := filepath.Join(release.Of(root.Dir(s.Root)).Current(), release.OCX)
	ocxtest.Contains(t, ocxtest.Call[struct{ Command string }](s.Project, "hook").Command, current)
	s.Do("unhook")
	service := s.Command("service", "daemon", "--into", s.Home, "--json")
	service.Path = current
	unit, err := service.CombinedOutput()
	ocxtest.Must(t, err)
	ocxtest.Contains(t, string(unit), current)
	ocxtest.Must(t, throughNext(t, s.Project, "rollback", nil).Err())
	wantReleases(t, s.Root, first, second)
}

func TestANodeFollowsItsServer(t *testing.T) {
	t.Parallel()
	s := newPlainSite(t)
	s.AddUser(s.Node, "goN")
	s.setUp()
	s.SavePattern("run/own", s.Shell("true"))
	s.Do("app", "ocx", "own", "-R", s.Repository)
	nodeRoot := filepath.Join(s.Home, "node")
	follow := []string{"follow", s.URL, "--root", nodeRoot}
	s.Stops(tool.Unauthenticated, "holds no node's login", follow...)
	login := client.Credentials{Server: s.URL, Login: s.Node, Password: fossiltest.Password(s.Node)}
	ocxtest.Must(t, login.Save(filepath.Join(client.Folder(root.Dir(nodeRoot), s.URL), "node.json")))
	s.Stops(tool.NotFound, "has accepted no release", follow...)

	work := fossiltest.Checkout(t, s.Repo)
	accept := func(files map[string]string) string {
		work.Commit(files)
		name := stageOCX(s.Project, work)
		s.Do("accept")
		return name
	}
	first := accept(tinyOCX())
	s.Do(follow...)
	second := accept(map[string]string{"news": "more"})

	// The server's file goes bad, and then it is a program for another machine.
	store := release.Of(root.Dir(s.Root))
	sound, err := store.Read(second, release.OCX)
	ocxtest.Must(t, err)
	program, err := os.ReadFile("/bin/sh")
	ocxtest.Must(t, err)
	const machineAt = 18
	binary.LittleEndian.PutUint16(program[machineAt:], uint16(elf.EM_RISCV))
	ocxtest.Must(t, os.WriteFile(filepath.Join(store.Current(), release.OCX), program, 0o600))
	s.Stops(tool.Invalid, "has the SHA-256", follow...)
	ocxtest.Must(t, release.Release{Gate: sound.Gate, Files: map[string][]byte{release.OCX: program}}.Write(store.Current()))
	s.Stops(tool.Refused, "another architecture", follow...)
	wantReleases(t, nodeRoot, first, "")
	ocxtest.Must(t, sound.Write(store.Current()))

	for _, want := range []bool{true, false} {
		if moved := ocxtest.Call[struct{ Moved bool }](s.Project, follow...).Moved; moved != want {
			t.Errorf("follow moved: %t, want %t", moved, want)
		}
	}
	s.Do("rollback", "--root", nodeRoot)
	wantReleases(t, nodeRoot, first, second)
	wantReleases(t, s.Root, second, first)
	s.Do(follow...)
	s.Do("rollback", "--root", filepath.Join(s.Home, "laptop"), "--credentials", root.Dir(s.Root).Login())
	s.Do(follow...)
	wantReleases(t, nodeRoot, first, second)
}

func TestServeRunsTheStagedOCX(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	const next = "/ext/" + release.NextCGI + "/"
	visit(t, p, p.Admin, next+"list", "", http.StatusNotFound, "no release of OCX is staged")
	p.Stops(tool.Conflict, "no release of ocx is on offer", "accept")
	work := ocxCheckout(t, p)
	name := stageOCX(p, work)
	var shown struct{ Next release.Summary }
	if answer := throughNext(t, p, "release", &shown); shown.Next.Name != name {
		t.Errorf("the staged release says %+v: %v", shown, answer.Err())
	}
	visit(t, p, p.Admin, next+"list", "", http.StatusOK, "rollback")
	visit(t, p, "", next+"list", "", http.StatusUnauthorized)

	work.Commit(tinyOCX())
	p.Do("app", "ocx", "-R", p.Repository)
	run := p.Do("create", "Release OCX", "--pattern", "run/stage")
	p.Output(run)
	p.Do("import", run)
	visit(t, p, p.Admin, next+"list", "", http.StatusOK, "the tiny one")
	visit(t, p, p.Admin, "/ext/ocx2-cgi/list", "", http.StatusOK, "rollback")
}
