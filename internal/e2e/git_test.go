package e2e

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/gitmirror"
	"ocx/internal/ocxtest"
	"ocx/internal/tool"
)

func TestGitRoundTrip(t *testing.T) {
	t.Parallel()
	g := newGitUser(t, ocxtest.New(t))
	g.Start("widget")
	run := g.commit("work")
	branch := "run-" + run[:8]
	ocxtest.WaitFor(t, "the mirror to follow by itself", func() bool {
		_, err := g.try("git -C " + gitmirror.Dir(g.Repo) + " rev-parse " + branch)
		return err == nil
	})

	g.AddUser("dana", "o")
	g.AddUser("eve", "2")
	url := signedIn(g.URL, "dana") + "/git"
	g.sh("git fetch -q " + url + " " + branch + "; git merge-base --is-ancestor main FETCH_HEAD")
	g.fails("git ls-remote "+g.URL+"/git", "could not read Username")
	g.fails("git ls-remote "+strings.Replace(url, "dana-", "wrong-", 1), "Authentication failed")
	g.fails("git ls-remote "+signedIn(g.URL, "eve")+"/git", "capability g or o")
	g.fails("git push "+url+" main:other", "can only be cloned and fetched")
	if refs := g.sh("git ls-remote " + url + " | cut -f2 | xargs"); refs != "HEAD refs/heads/main refs/heads/"+branch {
		t.Errorf("it serves %s", refs)
	}

	g.Do("land", run, "--force")
	g.sh("c theirs; echo more >>a")
	create := g.Command("create", "true", "--pattern", "run/shell", "--manual")
	create.Dir = filepath.Join(g.Home, "widget")
	said, err := create.CombinedOutput()
	ocxtest.Must(t, err)
	ocxtest.Contains(t, string(said), "will not see", "1 commit that trunk lacks and 1 uncommitted change")

	g.sh("git checkout -q a")
	g.Stops(tool.Conflict, "ocx upstream --update", "land", run, "--push")
	g.Stops(tool.Refused, "only an admin", "upstream", "--update", g.AddUser("fred", "oi"))
	text, _ := g.Text("project", "widget", "--update")
	const fix = "ocx land upstream/trunk --force --push"
	ocxtest.Contains(t, text, "trunk has moved both here and upstream", fix)
	g.Do(strings.Fields(fix)[1:]...)
	if got := g.sh("git status --short; ls | xargs; git rev-list --count main"); got != "a theirs work\n5" {
		t.Errorf("upstream holds %q", got)
	}
	text, _ = g.Text("upstream")
	ocxtest.Contains(t, text, "0 commits ahead, 0 commits behind")
}

func TestGitUpstreamWithAToken(t *testing.T) {
	t.Parallel()
	g, token := newGitUser(t, ocxtest.New(t)), rand.Text()
	g.sh("c b; c c; git clone -q --bare . ../widget.git")
	var sawGit atomic.Bool
	forge := g.forge(token, func() {
		if len(ocxtest.Processes("/widget.git")) > 0 {
			sawGit.Store(true)
		}
		if pids := ocxtest.Processes(token); len(pids) > 0 {
			t.Errorf("the token is on the command line of %v", pids)
		}
	})
	with := func(token string) string {
		return strings.Replace(forge, "://", "://ann:"+token+"@", 1) + "/widget.git"
	}
	if text, status := g.Text("project", "widget", "--from", with("wrong-token")); status != 1 || strings.Contains(text, "wrong-token") {
		t.Errorf("with a wrong token: %d %s", status, text)
	}
	g.Start(with(token), "--depth", "2")
	if !sawGit.Load() {
		t.Error("the search for the token saw no command line of git")
	}
	if hash, _, _ := g.Checkin("a"); hash != "" {
		t.Error("old history came along")
	}
	ci := g.Send(g.Shell(`read -r run; read -r checkin; echo "$checkin"`, "process.session=true", `process.checkins=["*"]`))
	g.Started(ci)

	hook := ocxtest.Call[struct{ Webhook, Secret string }](g.Project, "upstream", "--webhook", "new")
	ring := func(secret string) int {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte("{}"))
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, hook.Webhook, strings.NewReader("{}"))
		ocxtest.Must(t, err)
		request.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
		response, err := http.DefaultClient.Do(request)
		ocxtest.Must(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	g.sh("c hooked; git push -q ../widget.git main")
	if wrong, right := ring("guess"), ring(hook.Secret); wrong != http.StatusForbidden || right != http.StatusAccepted {
		t.Fatalf("the webhook answered %d and %d", wrong, right)
	}
	ocxtest.Contains(t, g.Output(ci), `"comment":"hooked"`, `"branch":"trunk"`)
	if waiting := ocxtest.Call[struct{ Total int }](g.Project, "unaudited"); waiting.Total != 0 {
		t.Errorf("%d imported check-ins wait for an audit", waiting.Total)
	}
	g.Do("upstream", "--every", "1s", "--webhook", "off")
	g.sh("c timed; git push -q ../widget.git main")
	g.waitForTrunk("timed")
	g.Do("upstream", "--every", "off")
	if status := ring(hook.Secret); status != http.StatusForbidden {
		t.Errorf("a webhook that is off answered %d", status)
	}

	run := g.commit("work")
	g.Env = []string{"GIT_TERMINAL_PROMPT=0"}
	g.Stops(tool.Conflict, "could not read Username", "land", run, "--force", "--push")
	stored := g.Write(".git-credentials", strings.TrimSuffix(with(token), "/widget.git")+"\n")
	var holders []string
	ocxtest.Must(t, filepath.WalkDir(g.Home, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), "vault.db") {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(token)) {
				holders = append(holders, path)
			}
		}
		return nil
	}))
	if !slices.Equal(holders, []string{stored}) {
		t.Errorf("the token is in %q, want only %s", holders, stored)
	}
	g.Write(".gitconfig", "[credential]\nhelper = store\n")
	g.Do("land", run, "--push")
	g.sh("git pull -q --ff-only ../widget.git main; test -e work")
}

func TestGitImportLeavesNoHalfProject(t *testing.T) {
	t.Parallel()
	g := newGitUser(t, ocxtest.New(t))
	g.sh(`mkdir sub; git init -q --object-format=sha256 ../new; cp -r . ../torn; cp -r . ../lost
		(cd ../new; c a); (cd ../lost; git branch other; git switch -q --detach); cd ../torn; rm -f .git/objects/$(git rev-parse HEAD:a | sed 's|..|&/|')`)
	for source, why := range map[string]string{"widget/sub": "top folder", "new": "SHA-256", "lost": "git switch", "torn": "cannot read"} {
		g.Stops(tool.Invalid, why, "project", "p", "--from", source)
	}
	left := func() []os.DirEntry {
		entries, err := os.ReadDir(filepath.Join(g.Root, "repos"))
		ocxtest.Must(t, err)
		return entries
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if entries := left(); len(entries) > 0 {
			t.Errorf("a failed import left %v", entries)
		}
		reached, release := make(chan struct{}), make(chan struct{})
		cmd := g.Command("project", "p", "--from", g.forge("token", sync.OnceFunc(func() { close(reached); <-release }))+"/widget")
		ocxtest.Must(t, cmd.Start())
		<-reached
		ocxtest.Must(t, cmd.Process.Signal(signal))
		if cmd.Wait() == nil {
			t.Error("an interrupted import succeeded")
		}
		close(release)
	}
	g.Do("project", "p", "--from", "widget")
	if entries := left(); len(entries) != 2 {
		t.Errorf("besides the project and its folder there is more: %v", entries)
	}
}

func TestGitUnderPlainFossil(t *testing.T) {
	t.Parallel()
	s := newPlainSite(t)
	s.setUp()
	g := newGitUser(t, s.Project)
	fossiltest.AddUser(t, g.Repo, "dana", "go")
	ocxtest.Must(t, g.Repo.SetLetters(t.Context(), "nobody", ""))
	url := signedIn(g.URL, "dana") + "/ext/ocx2-cgi/git"
	g.fails("git ls-remote "+g.URL+"/ext/ocx2-cgi/git", "could not read Username")
	// So many commits to tell of make git compress its request.
	g.sh(`for i in $(seq 70); do printf 'commit refs/heads/many\ncommitter A <a@b> %s +0000\ndata 0\n' $i; done | git fast-import --quiet
		git fetch -q ` + url + ` main`)

	ocxtest.Must(t, g.Repo.SetConfig(t.Context(), map[string]string{"hooks": `[{"cmd":"ocx2-hook %R","type":"after-receive"},{"cmd":"true","type":"disabled"}]`}))
	g.Do("hook", "-R", g.Repository)
	g.Do("hook", "-R", g.Repository)
	fossiltest.Checkout(t, g.Repo).Commit(map[string]string{"hooked": "yes"})
	fossiltest.NewDir(t).Run("hook", "test", "1", "-R", g.Repository)
	ocxtest.WaitFor(t, "the hook's export", func() bool {
		_, err := g.try("git -C " + gitmirror.Dir(g.Repo) + " show main:hooked")
		return err == nil
	})
	g.Do("unhook", "-R", g.Repository)
	var hooks []struct{ Cmd string }
	list, err := g.Repo.Config(t.Context(), "hooks")
	if err != nil || json.Unmarshal([]byte(list), &hooks) != nil || len(hooks) != 1 || hooks[0].Cmd != "true" {
		t.Errorf("the hooks are %s: %v", list, err)
	}
}
