//go:build long

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

const oldClone = "0123456789abcdef0123456789abcdef01234567"

// oldLayers are in the words of version 1.
func oldLayers(user, env string) string {
	return fmt.Sprintf(`"workspace":[{"step":"directory","at":"$$root$$/$$user$$/$$run$$"},{"step":"password"}],"sandbox":{"own_session":true},
		"process":{"user":%q,"env":{%s},"command":["/bin/sh","-c","ocx2 post $OCX_RUN 'still here'"]}`, user, env)
}

// oldSite writes the past of a site of the original, and returns the run that it left open.
func oldSite(s plainSite) (open string) {
	for _, login := range strings.Fields("builder mute relay claude codex quiet alice bob mallory") {
		s.AddUser(login, "goiC4w")
	}
	say := func(login, thread, format string, args ...any) string {
		return s.Push(login, ocxtest.Forum(login, thread, "Words.\n\n```json\n"+fmt.Sprintf(format, args...)+"\n```"))
	}
	v1 := say(s.Admin, "", `{"ocx":1,"kind":"run","node":"builder","objective":"one",%s}`, oldLayers("claude", `"KEY":"$$secret:tunnel$$"`))
	say("builder", v1, `{"ocx":1,"kind":"started","run":%q,"values":{"user":"claude"}}`, v1)
	s.Push("claude", ocxtest.Forum("claude", v1, "An answer."))
	say("builder", v1, `{"ocx":1,"kind":"ended","run":%q,"outcome":"exited","exit":0}`, v1)
	s.Push("alice", ocxtest.Forum("alice", v1, "Thanks."))

	v2 := func(sender, to, user string) string {
		return say(sender, "", `{"ocx":2,"to":%q,"clone":%q,"run":{"objective":"two",%s}}`, to, oldClone, oldLayers(user, ""))
	}
	serve := func(node, run, user string) {
		say(node, run, `{"ocx":2,"re":%q,"started":{"values":{"process_user":%q}}}`, run, user)
		say(node, run, `{"ocx":2,"re":%q,"ended":{"outcome":"exited","exit":0}}`, run)
	}
	for _, user := range []string{"codex", "alice", "bob", s.Admin, "builder"} {
		serve("builder", v2(s.Admin, "builder", user), user)
	}
	serve("mallory", v2("mallory", "mallory", "mute"), "mute") // No admin sent it.
	open = v2(s.Admin, "builder", "codex")
	unanswered := v2(s.Admin, "mute", "relay")
	serve("relay", unanswered, "relay") // It was not addressed to this one.

	page := func(sender, author, name, text string) {
		s.Push(sender, &artifact.Artifact{Kind: artifact.Wiki, Date: time.Now(), User: author, Page: name, Text: text})
	}
	good := "Words.\r\n\r\n```json\r\n{" + oldLayers("quiet", `"KEY":"$$secret:api$$"`) + "}\r\n```\r\n"
	page(s.Admin, s.Admin, "run/good", good)
	page(s.Admin, s.Admin, "run/edited", good)
	page("mallory", s.Admin, "run/edited", "{"+oldLayers("mute", `"KEY":"$$secret:other$$"`)+"}")
	page(s.Admin, "mallory", "run/relayed", good)
	page(s.Admin, s.Admin, "run/broken", "``json\n{}\n``")
	return open
}

type adoption struct {
	Nodes, Patterns []adopted
	RunUsers        []adopted `json:"run_users"`
	Secrets         []string
	OpenRuns        []string `json:"open_runs"`
}

type adopted struct {
	Name, Left string
	Clones     []string
}

func TestAdopt(t *testing.T) {
	t.Parallel()
	s := newPlainSite(t)
	open := oldSite(s)
	args := []string{"adopt", s.Repository, "--ext", s.ext, "--person", "bob"}

	before, err := os.ReadFile(s.Repository)
	ocxtest.Must(t, err)
	dry := ocxtest.Call[adoption](s.Project, append(args, "--dry-run")...)
	text, _ := s.Text(append(args, "--dry-run")...)
	ocxtest.Contains(t, text, "give builder the letter N", "secret tunnel < FILE", "http_authentication_ok", protocol.Short(open))
	after, _ := os.ReadFile(s.Repository)
	links, _ := os.ReadDir(s.ext)
	if _, err := os.Stat(s.Repository + ".ocx"); err == nil || len(links) > 0 || !bytes.Equal(before, after) {
		t.Fatal("the dry run changed something")
	}

	got := ocxtest.Call[adoption](s.Project, args...)
	want := adoption{
		Nodes: []adopted{{Name: "builder", Clones: []string{oldClone}}},
		Patterns: []adopted{
			{Name: "run/broken", Left: "it does not parse: it holds no JSON; put it between a line of ```json and a line of ```"},
			{Name: "run/edited", Left: "its last version was sent by mallory, who is no admin"},
			{Name: "run/good"},
			{Name: "run/relayed", Left: "its last version was written by mallory, who is no admin"},
		},
		RunUsers: []adopted{
			{Name: s.Admin, Left: "it is an admin's"},
			{Name: "alice", Left: "it seems to be a person's, since it wrote while no run acted as it; if not, give --run-user alice"},
			{Name: "bob", Left: "it is a person's"},
			{Name: "builder", Left: "it is a node's"},
			{Name: "claude"}, {Name: "codex"}, {Name: "quiet"},
		},
		Secrets: []string{"api", "tunnel"},
	}
	if len(got.OpenRuns) != 2 || got.OpenRuns[0] != open {
		t.Errorf("the open runs are %v, want %s and the one that nobody answered", got.OpenRuns, open)
	}
	want.OpenRuns = got.OpenRuns
	if diff := cmp.Diff(want, got) + cmp.Diff(dry, got); diff != "" {
		t.Error(diff)
	}
	if nodes := s.Query(`SELECT login FROM user WHERE cap GLOB '*N*'`); !cmp.Equal(nodes, []string{"builder"}) {
		t.Errorf("N is held by %v", nodes)
	}
	for login, ended := range map[string]bool{"claude": true, "quiet": true, "alice": false, "bob": false, "builder": false, "mute": false, s.Admin: false} {
		if _, err := s.Repo.SignIn(t.Context(), login, fossiltest.Password(login)); errors.Is(err, fossil.ErrBadLogin) != ended {
			t.Errorf("signing in as %s gives %v", login, err)
		}
	}

	// An existing client's run, and one of an adopted pattern, with its secret entered as adopt said.
	s.machine("new")
	if a := s.TryWith("a long enough value", "-R", s.Repository, "secret", "api"); !a.OK {
		t.Fatal(a.Stopped)
	}
	stone := s.Push(s.Admin, ocxtest.Forum(s.Admin, "", fmt.Sprintf("```json\n"+`{"ocx":2,"to":"builder","clone":%q,"run":{"objective":"new",%s}}`+"\n```",
		oldClone, oldLayers("claude", ""))))
	for run, user := range map[string]string{stone: "claude", s.Do("create", "again", "--pattern", "run/good"): "quiet"} {
		s.Output(run)
		if post := s.Said(run, "still here"); post.Sender != user {
			t.Errorf("the run posted as %s, want %s", post.Sender, user)
		}
	}
	s.counts(open, 0, 0)
	if a := s.Try("create", "no", "--pattern", "run/edited"); a.OK {
		t.Error("a pattern that was left counts")
	}

	pages := s.Query(`SELECT count(*) FROM event WHERE type = 'w'`)
	if again := ocxtest.Call[adoption](s.Project, append(args, "--run-user", "alice")...); !cmp.Equal(again.Secrets, []string{"tunnel"}) {
		t.Errorf("the second time, the secrets are %v", again.Secrets)
	}
	if _, err := s.Repo.SignIn(t.Context(), "alice", fossiltest.Password("alice")); err == nil {
		t.Error("--run-user did not adopt alice")
	}
	if now := s.Query(`SELECT count(*) FROM event WHERE type = 'w'`); !cmp.Equal(now, pages) {
		t.Errorf("the second time saved pages again: %v, then %v", pages, now)
	}
}
