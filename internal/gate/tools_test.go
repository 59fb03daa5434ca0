package gate

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"ocx/internal/client"
	"ocx/internal/tool"
)

func TestToolCallIsSignedAsTheRun(t *testing.T) {
	server := mock(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "login=1")
		w.WriteHeader(http.StatusConflict)
		fmt.Fprintf(w, "%s|%s|%s|%d|%s", r.URL, r.Header["Authorization"], r.Header["Cookie"], r.ContentLength, must(io.ReadAll(r.Body)))
	})
	_, gate := start(t, Config{Server: runOn(server + "/project")})
	got := ask(t, "POST "+gate+toolPath+"status?follow=false", "{}", "Authorization", "Bearer other", "Cookie", "a=b")
	got.expect(t, 409, "/project/ext/ocx2-cgi/status?follow=false|[Bearer run-token]|[ocx-token=run-token]|2|{}")
	if cookie := got.header.Get("Set-Cookie"); cookie != "" {
		t.Errorf("the caller got the cookie %s", cookie)
	}
}

func TestNothingElseReachesTheServer(t *testing.T) {
	server := mock(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the server got %s", r.URL) })
	_, gate := start(t, Config{Server: runOn(server)})
	for _, name := range []string{"", client.NodeRoute("claim"), "node%2F1%2Fclaim", "..", "%2e%2e", "post/", "post/../../../setup", "post%3Fx"} {
		ask(t, "POST "+gate+toolPath+name, "", "Content-Type", syncType).expect(t, 404, "passes only")
	}
	ask(t, "POST "+gate+"/setup", "", "Content-Type", syncType).expect(t, 404, "")
	ask(t, "POST "+gate+"/xfer", "", "Content-Type", "text/plain").expect(t, 404, "")
	ask(t, "GET "+gate+"/xfer", "", "Content-Type", syncType).expect(t, 404, "")
	ask(t, "TRACE "+gate+toolPath+"post", "").expect(t, 400, "GET or POST")
	ask(t, "POST "+gate+toolPath+"post", strings.Repeat("x", maxCall+1)).expect(t, 400, "limit of 32 MiB")
}

func TestPosts(t *testing.T) {
	server := mock(t, func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(must(io.ReadAll(r.Body))) })
	g, gate := start(t, Config{Server: runOn(server)})
	for _, call := range [][2]string{
		{"post", `{"ok":true}`}, {"post", `{"ok":true,"dry_run":true}`}, {"post", `{"ok":false}`}, {"post", "<html>"}, {"thread", `{"ok":true}`},
		{"post", `{"ok":true,"result":{"closed":true}}`},
	} {
		ask(t, "POST "+gate+toolPath+call[0], call[1]).expect(t, 200, call[1])
		if g.Posts() != 1 {
			t.Fatalf("%d posts after %s", g.Posts(), call)
		}
	}
}

func TestCallWaitsForTheServer(t *testing.T) {
	address, listen := away(t)
	g, _ := start(t, Config{Server: runOn(address)})
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(must(io.ReadAll(r.Body))) })}
	defer server.Close()
	restart := sync.OnceFunc(func() { go func() { _ = server.Serve(listen()) }() })
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{ConnectDone: func(string, string, error) { restart() }})
	w := httptest.NewRecorder()
	g.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodPost, toolPath+"echo", strings.NewReader("whole")))
	reply{status: w.Code, body: w.Body.String()}.expect(t, 200, "whole")
}

func TestServerStaysAway(t *testing.T) {
	address, _ := away(t)
	_, gate := start(t, Config{Server: runOn(address)}, func(g *Gate) { g.serverWait = time.Millisecond })
	ask(t, "POST "+gate+toolPath+"post", "{}").expect(t, 503, `"kind":"unavailable"`)
}

func TestCallThatMayHaveArrivedIsNotResent(t *testing.T) {
	var calls atomic.Int64
	server := mock(t, func(http.ResponseWriter, *http.Request) { calls.Add(1); panic(http.ErrAbortHandler) })
	_, gate := start(t, Config{Server: runOn(server)})
	if ask(t, "POST "+gate+toolPath+"post", "{}").expect(t, 503, `"ok":false`); calls.Load() != 1 {
		t.Errorf("sent %d times", calls.Load())
	}
}

func TestRealFossilSync(t *testing.T) {
	dir := t.TempDir()
	fossil := func(stdin string, args ...string) (string, error) {
		command := exec.Command("fossil", args...)
		command.Dir, command.Stdin = dir, strings.NewReader(stdin)
		command.Env = []string{"HOME=" + dir, "USER=alice"}
		out, err := command.CombinedOutput()
		if err != nil {
			err = fmt.Errorf("fossil %s: %w: %s", args, err, out)
		}
		return string(out), err
	}
	must(fossil("", "init", "server.fossil"))
	must(fossil("", "sql", "-R", "server.fossil", "UPDATE user SET cap='goik' WHERE login='nobody'; REPLACE INTO config VALUES('backoffice-disable',1,0)"))

	var refuse atomic.Bool
	server := mock(t, func(w http.ResponseWriter, r *http.Request) {
		if refuse.Load() || r.URL.Path != toolPath+client.NodeRoute("sync") || r.Header.Get("Authorization") != "Bearer run-token" {
			stop(w, "sync", tool.Errorf(tool.Unauthenticated, `the token\ has ended`))
			return
		}
		request := fmt.Sprintf("POST /xfer HTTP/1.0\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s", client.UnwrapSyncType(r.Header.Get("Content-Type")), r.ContentLength, must(io.ReadAll(r.Body)))
		header, body, _ := strings.Cut(must(fossil(request, "http", "--nojail", "server.fossil")), "\r\n\r\n")
		_, contentType, _ := strings.Cut(header, "Content-Type: ")
		w.Header().Set("Content-Type", strings.Fields(contentType)[0])
		w.(http.Flusher).Flush() // so that it has no length
		_, _ = io.WriteString(w, body)
	})
	_, prefixed := start(t, Config{Server: runOn(server), Prefix: "/random"})
	_, gate := start(t, Config{Server: runOn(server)})

	must(fossil("", "clone", prefixed+"/random", "clone.fossil"))
	must(0, os.WriteFile(filepath.Join(dir, "page"), []byte("from the run"), 0o600))
	must(fossil("", "wiki", "create", "Notes", "page", "-R", "clone.fossil"))
	must(fossil("", "sync", gate, "--proxy", gate, "-R", "clone.fossil"))
	if got := must(fossil("", "wiki", "export", "Notes", "-R", "server.fossil")); !strings.Contains(got, "from the run") {
		t.Errorf("the server has %q", got)
	}

	refuse.Store(true)
	address, _ := away(t)
	_, stranded := start(t, Config{Server: runOn(address)}, func(g *Gate) { g.syncWait = 0 })
	for url, want := range map[string]string{gate: `Error: the token\ has ended`, stranded: "Error: no answer from " + address} {
		if out, _ := fossil("", "push", url, "-R", "clone.fossil"); !strings.Contains(out, want) {
			t.Errorf("Fossil said %q, want %q", out, want)
		}
	}
}
