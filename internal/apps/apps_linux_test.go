package apps

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/release"
	"ocx/internal/sandbox"
	"ocx/internal/tool"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	costlyCopy = 30 * time.Second // A busy machine must not make a copy lag.
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one that holds %q", err, part)
	}
}

func script(text string) release.Release {
	return release.Release{Name: "0123456789ab", Program: "hello", Gate: "green at noon: fine", Files: map[string][]byte{"hello": []byte(text)}}
}

func TestSmoke(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"#!/bin/sh\necho usage: hello WORD": "",
		"#!/bin/sh\n[ $# = 0 ] && ! grep -q . /proc/$$/environ && echo usage: hello >&2; exit 3": "",
		"#!/bin/sh\necho usage: other": `it wrote "usage: other\n"`,
		"#!/no/such/shell":             "failed its smoke test",
		"PK, but no archive":           "not a valid zip",
	} {
		folder := filepath.Join(t.TempDir(), "release")
		must(t, errors.Join(script(text).Write(folder), os.Chmod(folder, 0o755)))
		if err := Smoke(t.Context(), folder, "hello"); want == "" {
			must(t, err)
		} else {
			fails(t, err, want)
		}
	}
	fails(t, Smoke(t.Context(), "/usr/bin", "true"), "would see the secrets")
}

// shellApp returns an app that runs the body of each request as a script, and a function that asks it.
func shellApp(t *testing.T) (App, func(ctx context.Context, letters, script string) (Reply, error)) {
	app, err := Of(fossiltest.New(t), "hello")
	must(t, err)
	r := script("#!/bin/sh\nexec /bin/sh -s")
	must(t, app.Store.Stage(t.Context(), r, func(string) error { return nil }))
	must(t, app.Store.Switch(t.Context(), r.Program, "", r.Name))
	return app, func(ctx context.Context, letters, script string) (Reply, error) {
		return app.Serve(ctx, Request{Method: http.MethodPost, Letters: letters, Body: []byte(script)})
	}
}

const plain = `printf 'Content-Type: text/plain\n\n'; `

func TestAnAppSeesOnlyAPublicCopy(t *testing.T) {
	t.Parallel()
	app, ask := shellApp(t)
	work := fossiltest.Checkout(t, app.repo)
	work.Commit(map[string]string{"a": "for all"})
	private := work.Commit(map[string]string{"a": "for me"}, "--private")
	cookie, _, err := app.repo.NewCookie(t.Context(), fossiltest.Admin)
	must(t, errors.Join(err, app.repo.SetConfig(t.Context(), map[string]string{"last-sync-pw": "a-saved-password"})))
	password := strings.Trim(work.Run("sql", "SELECT pw FROM user WHERE login = 'admin'"), "'")

	reply, err := ask(t.Context(), "o", plain+`cat "$FOSSIL_REPOSITORY"`)
	must(t, err)
	if !bytes.Contains(reply.Body, []byte(app.repo.ProjectCode())) {
		t.Fatalf("the app read no repository: %s", reply.Errors)
	}
	for _, secret := range []string{password, cookie[:50], "a-saved-password"} {
		if bytes.Contains(reply.Body, []byte(secret)) {
			t.Errorf("the app read %s", secret)
		}
	}

	work.Run("update", "trunk")
	work.Commit(map[string]string{"a": "newer"})
	for letters, want := range map[string]string{"o": "newer", "j": ""} {
		reply, err = ask(t.Context(), letters, plain+`fossil cat a -r trunk -R "$FOSSIL_REPOSITORY"
			fossil artifact `+private+` -R "$FOSSIL_REPOSITORY"
			ls `+filepath.Dir(app.repo.Path)+`
			touch /app/x && echo wrote; echo x >>"$FOSSIL_REPOSITORY" && echo wrote; tail -n +3 /proc/net/dev | grep -v lo:`)
		if err != nil || string(reply.Body) != want {
			t.Errorf("with the letters %s the app saw %q, want %q: %v\n%s", letters, reply.Body, want, err, reply.Errors)
		}
	}
}

func TestTheCopyLosesWhatIsTakenBack(t *testing.T) {
	t.Parallel()
	app, ask := shellApp(t)
	work := fossiltest.Checkout(t, app.repo)
	filler := strings.Repeat("Enough for a delta.\n", 50)
	older := work.Commit(map[string]string{"a": "older\n" + filler})
	work.Commit(map[string]string{"a": "leaked\n" + filler})
	work.Run("unversioned", "add", "a")
	sees := func(want string) {
		t.Helper()
		reply, err := ask(t.Context(), "o", plain+`for how in "cat a -r `+older+`" "cat a -r trunk" "unversioned cat a"; do
			fossil $how -R "$FOSSIL_REPOSITORY" | head -n 1; done | xargs`)
		if err != nil || string(reply.Body) != want+"\n" {
			t.Errorf("the app saw %q, want %q: %v\n%s", reply.Body, want, err, reply.Errors)
		}
	}
	sees("older leaked leaked")
	work.Run("unversioned", "rm", "a")
	sees("older leaked")
	work.Run("sql", "INSERT INTO shun(uuid) VALUES('"+artifact.Hash([]byte("leaked\n"+filler))+"')")
	sees("older")
}

func TestACostlyCopyRests(t *testing.T) {
	t.Parallel()
	app, err := Of(fossiltest.New(t), "hello")
	must(t, errors.Join(err, os.MkdirAll(app.path(".serving"), 0o700)))
	for took, rests := range map[time.Duration]bool{costlyCopy: false, time.Minute: true, 2 * copyPatience: false} {
		before, err := app.publicCopy(t.Context())
		must(t, errors.Join(err, os.Chtimes(before, time.Time{}, restsUntil(took))))
		must(t, app.repo.SetConfig(t.Context(), map[string]string{"project-name": took.String()}))
		if after, err := app.publicCopy(t.Context()); err != nil || (after == before) != rests {
			t.Errorf("a copy that took %v was kept: %t, want %t: %v", took, after == before, rests, err)
		}
		must(t, os.RemoveAll(filepath.Dir(before)))
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	app, ask := shellApp(t)
	soon := func() context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		t.Cleanup(cancel)
		return ctx
	}
	_, err := ask(t.Context(), "", plain+"cat /dev/zero")
	fails(t, err, "more than the limit of 32M")
	_, err = ask(t.Context(), "", plain+"echo half; kill -9 $$")
	fails(t, err, "SIGKILL ended it")
	if reply, err := ask(t.Context(), "", plain+"sleep 1000 & echo left"); err != nil || string(reply.Body) != "left\n" {
		t.Errorf("an app that left a process answered %q: %v", reply.Body, err)
	}
	box, err := openBox(t.Context(), app.Store.Current())
	must(t, err)
	_, err = execute(soon(), box, app.Name, nil, []byte("sleep 1000"))
	fails(t, err, "did not end in time")

	for range slots {
		free, err := app.takeSlot(t.Context())
		must(t, err)
		defer free()
	}
	if _, err := ask(soon(), "", plain); tool.KindOf(err) != tool.Unavailable {
		t.Errorf("with every slot taken: %v", err)
	}
}

func TestParseReply(t *testing.T) {
	for output, want := range map[string]Reply{
		"Status: 404 Gone\r\ncontent-type: text/html\r\nSet-Cookie: a=b\r\nContent-Security-Policy: x\r\n\r\nbody\r\n": {
			Status: 404, Header: http.Header{"Content-Type": {"text/html"}}, Body: []byte("body\r\n"),
		},
		"Status: 307\nLocation: /setup\n\n": {Status: 302, Header: http.Header{"Location": {"/setup"}}, Body: []byte{}},
	} {
		got, err := parseReply([]byte(output))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", output, err, diff)
		}
	}
	for output, want := range map[string]string{
		"":                    "does not start with headers",
		"usage hello\n":       "does not start with headers",
		"Status: 101\n\n":     "no number from 200",
		"Status: 200\n\nbody": "no Content-Type",
		"Content-Type:  application/x-th1; a=b\n\n":           "a TH1 script",
		"Content-Type: " + strings.Repeat("x", 1000) + "\n\n": "up to 900 bytes",
	} {
		_, err := parseReply([]byte(output))
		fails(t, err, want)
	}
}
