package fossil_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/fossil/xfer"
)

func TestRealClientClonesAndPushes(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), fossiltest.New(t)
	check(t, repo.SetLetters(ctx, "nobody", ""))
	fossiltest.AddUser(t, repo, "ann", "gi")
	dir := fossiltest.Clone(t, fossiltest.Serve(t, repo), "ann")
	dir.Run("settings", "max-upload", "1000") // so that the push takes several rounds
	hash := dir.Commit(map[string]string{"a": strings.Repeat("a\n", 1000), "b": strings.Repeat("b\n", 1000), "c": "c"})

	same(t, must(repo.Checkin(ctx, "trunk")), hash)
	files := must(repo.Files(ctx, hash))
	same(t, len(files), 3)
	for _, f := range files {
		same(t, must(repo.Arrival(ctx, f.Hash)).Sender, "ann")
	}
}

func TestPagesNeedNoHome(t *testing.T) {
	t.Parallel()
	repo := fossiltest.New(t)
	address := fossiltest.Serve(t, repo)
	value, _, err := repo.NewCookie(t.Context(), fossiltest.Admin)
	check(t, err)
	for _, path := range []string{"/timeline", "/forum", "/tktnew", "/stat", "/setup_settings", "/setup_access", "/secaudit0", "/zip/trunk/a.zip"} {
		if got := get(t, address+path, &http.Cookie{Name: repo.CookieName(), Value: value}); got.status != http.StatusOK || strings.Contains(got.body, "home directory") {
			t.Errorf("%s: status %d\n%s", path, got.status, got.body)
		}
	}
}

func TestHandlerGivesLoopbackNoRights(t *testing.T) {
	t.Parallel()
	repo := fossiltest.New(t)
	address := fossiltest.Serve(t, repo)
	req := must(http.NewRequestWithContext(t.Context(), http.MethodGet, address+"/setup_ulist", nil))
	req.Host = "code.example:8443"
	if to := fetch(t, req).header.Get("Location"); !strings.HasPrefix(to, "http://code.example:8443/login") {
		t.Errorf("redirected to %q", to)
	}

	body := xfer.Compress(xfer.Encode([]xfer.Card{{Name: "push", Args: []string{repo.ProjectCode(), repo.ProjectCode()}}}))
	req = must(http.NewRequestWithContext(t.Context(), http.MethodPost, address+"/xfer", bytes.NewReader(body)))
	req.Header.Set("Content-Type", xfer.TypeCompressed)
	reply := fetch(t, req)
	same(t, hasCard(must(xfer.Decode([]byte(reply.body), reply.header.Get("Content-Type"), 1000)), "error"), true)
}

// Not parallel: a child of another test could hold the new script open for writing, and so stop it from running.
func TestHandlerHeaders(t *testing.T) {
	repo, root := fossiltest.New(t), t.TempDir()
	const script = "#!/bin/sh\nprintf 'Content-Type: application/json\\r\\n\\r\\n%s' \"$REMOTE_ADDR $FOSSIL_USER $REQUEST_SCHEME\"\n"
	check(t, os.WriteFile(filepath.Join(root, "who"), []byte(script), 0o700))
	serve := func(method, path string, header http.Header) *httptest.ResponseRecorder {
		req, w := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
		req.RemoteAddr, req.Header = "127.0.0.2:1234", header
		repo.Handler(fossil.WebOptions{ExtRoot: root}).ServeHTTP(w, req)
		return w
	}
	cookie, _, err := repo.NewCookie(t.Context(), fossiltest.Admin)
	check(t, err)
	long := strings.Repeat("x", 2000)

	same(t, serve("GET", "/ext/who", http.Header{
		"X-Forwarded-For": {"192.0.2.9"},
		"Https":           {"on"},
		"Cookie":          {"other=" + long, repo.CookieName() + "=" + cookie},
	}).Body.String(), "127.0.0.2 admin http")
	same(t, serve("GET", "https://example.com/ext/who", nil).Body.String(), "127.0.0.2  https")
	same(t, serve("HEAD", "/ext/who", nil).Code, http.StatusOK)
	same(t, serve("PUT", "/ext/who", nil).Code, http.StatusMethodNotAllowed)
	same(t, serve("GET", "/"+long, nil).Code, http.StatusRequestURITooLong)
	same(t, serve("GET", "/", http.Header{"Referer": {long}}).Code, http.StatusRequestHeaderFieldsTooLarge)
	same(t, serve("GET", "/", http.Header{"Referer": {"x\r\nHttps: on"}}).Code, http.StatusBadRequest)
}

func TestCloneAndUpdate(t *testing.T) {
	t.Parallel()
	ctx, repo := t.Context(), fossiltest.New(t)
	const password = "p@ss w/rd:%41+&"
	check(t, repo.SetLetters(ctx, "nobody", ""))
	check(t, repo.AddUser(ctx, "ann@example.org", password, "s", ""))
	server := httptest.NewServer(repo.Handler(fossil.WebOptions{}))
	defer server.Close()
	path := filepath.Join(t.TempDir(), "clone.fossil")

	fails(t, fossil.Clone(ctx, server.URL, "ann@example.org", "wrong", path), fossil.ErrBadLogin)
	failsWith(t, fossil.Clone(ctx, server.URL, "", "", path), "not authorized")
	failsWith(t, fossil.Clone(ctx, repo.Path, "", "", path), "http://")
	same(t, len(must(os.ReadDir(filepath.Dir(path)))), 0)

	check(t, fossil.Clone(ctx, server.URL, "ann@example.org", password, path))
	hash := push(t, repo, post("New."))
	fails(t, fossil.Update(ctx, server.URL, "ann@example.org", "wrong", path), fossil.ErrBadLogin)
	failsWith(t, fossil.Update(ctx, server.URL, "", "", path), "not authorized")
	check(t, fossil.Update(ctx, server.URL, "ann@example.org", password, path))

	raw := string(must(os.ReadFile(path)))
	for _, secret := range []string{
		password, "p%40ss", "last-sync-pw",
		xfer.Secret(repo.ProjectCode(), "ann@example.org", password),
		xfer.Secret(repo.ProjectCode(), fossiltest.Admin, fossiltest.Password(fossiltest.Admin)),
	} {
		if strings.Contains(raw, secret) {
			t.Errorf("the clone holds %q", secret)
		}
	}
	same(t, must(fossiltest.Open(t, path).Artifact(ctx, hash)).Kind, artifact.Forum)
}

func TestUpdateReportsABrokenServer(t *testing.T) {
	t.Parallel()
	repo := fossiltest.New(t)
	for name, handler := range map[string]http.HandlerFunc{
		"not found": http.NotFound,
		"hangs up":  func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"a page":    func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>Hello.</html>")) },
	} {
		server := httptest.NewServer(handler)
		if err := fossil.Update(t.Context(), server.URL, "ann", "secret", repo.Path); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", name, err)
		}
		server.Close()
	}
}
