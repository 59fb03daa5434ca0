package e2e

import (
	"errors"
	"net/http"
	"path/filepath"
	"testing"

	"ocx/internal/gitmirror"
	"ocx/internal/ocxtest"
	"ocx/internal/record"
)

// A gitHook is the webhook that tells a project of news upstream.
type gitHook struct{ Webhook, Secret string }

// ring posts to the hook's URL with a path after it, and with GitLab's header, and returns the status.
func (h gitHook) ring(t *testing.T, path, token string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, h.Webhook+path, http.NoBody)
	ocxtest.Must(t, err)
	request.Header.Set("X-Gitlab-Token", token)
	response, err := http.DefaultClient.Do(request)
	ocxtest.Must(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestGitWebhookByTokenAndByPath(t *testing.T) {
	t.Parallel()
	g := newGitUser(t, ocxtest.New(t))
	g.Start("widget")
	old := ocxtest.Call[gitHook](g.Project, "upstream", "--webhook", "new")
	hook := ocxtest.Call[gitHook](g.Project, "upstream", "--webhook", "new")
	refuses := func(path, token string) {
		t.Helper()
		if status := hook.ring(t, path, token); status != http.StatusForbidden {
			t.Errorf("the path %q with the token %q got %d", path, token, status)
		}
	}
	refuses("", "")
	refuses("", old.Secret)
	refuses("/"+old.Secret, "")
	for name, way := range map[string]struct{ path, token string }{"gitlab": {"", hook.Secret}, "path": {"/" + hook.Secret, ""}} {
		g.sh("c " + name)
		if status := hook.ring(t, way.path, way.token); status != http.StatusAccepted {
			t.Fatalf("by %s, the webhook answered %d", name, status)
		}
		g.waitForTrunk(name)
	}
	g.Do("upstream", "--webhook", "off")
	refuses("", "")
	refuses("/"+hook.Secret, hook.Secret)
}

func TestGitWebhookUnderPlainFossil(t *testing.T) {
	t.Parallel()
	s := newPlainSite(t)
	s.setUp()
	g := newGitUser(t, s.Project)
	r, err := record.Open(t.Context(), g.Repo.Path)
	ocxtest.Must(t, err)
	_, err = gitmirror.Update(t.Context(), r, gitmirror.Source{Location: filepath.Join(g.Home, "widget")}, t.Logf)
	ocxtest.Must(t, errors.Join(err, r.Close()))

	hook := ocxtest.Call[gitHook](g.Project, "upstream", "--webhook", "new")
	g.sh("c hooked")
	if wrong, right := hook.ring(t, "/guess", ""), hook.ring(t, "/"+hook.Secret, ""); wrong != http.StatusForbidden || right != http.StatusAccepted {
		t.Fatalf("the webhook answered %d and %d", wrong, right)
	}
	// No server stays to do it later, so the answer comes after the update.
	if hash, _, _ := g.Checkin("hooked"); hash == "" {
		t.Error("the commit has not come")
	}
}
