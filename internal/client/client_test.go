package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"ocx/internal/client"
	"ocx/internal/tool"
)

// TestMain names a proxy that refuses everything, so that every test also shows
// that calls to this machine go round it.
func TestMain(m *testing.M) {
	proxy := httptest.NewServer(reply(http.StatusTeapot, "the proxy"))
	defer proxy.Close()
	for name, value := range map[string]string{"HTTP_PROXY": proxy.URL, "HTTPS_PROXY": proxy.URL, "NO_PROXY": "", "no_proxy": ""} {
		os.Setenv(name, value)
	}
	m.Run()
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func connect(t *testing.T, credentials client.Credentials) *client.Client {
	t.Helper()
	c, err := client.New(credentials)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func annAt(t *testing.T, handler http.HandlerFunc) *client.Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return connect(t, client.Credentials{Server: server.URL + "/project/", Login: "ann", Password: "pw"})
}

func wantStop(t *testing.T, err error, kind tool.Kind, words string) {
	t.Helper()
	if got := fmt.Sprint(err, " / ", tool.FixOf(err)); tool.KindOf(err) != kind || !strings.Contains(got, words) {
		t.Errorf("got %q error %s, want %q with %q", tool.KindOf(err), got, kind, words)
	}
}

func TestCallIsSigned(t *testing.T) {
	ann := annAt(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, `{"ok":true,"result":%q}`, fmt.Sprintf("%s %s %s%s", r.Method, r.URL, body, r.Header.Get("Authorization")))
	})
	const path = "POST /project/ext/ocx2-cgi/node/claim"
	for c, want := range map[*client.Client]string{
		ann:                  path + " \"<\"\nBasic YW5uOnB3",
		ann.WithToken("tok"): path + " \"<\"\nBearer tok",
		ann.WithDryRun():     path + "?dry_run=true \"<\"\nBasic YW5uOnB3",
		connect(t, client.Credentials{Server: ann.URL()}): path + " \"<\"\n",
	} {
		var got string
		if err := c.Call(t.Context(), "node/claim", "<", &got); err != nil || got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestCallExplainsWhatWentWrong(t *testing.T) {
	for _, test := range []struct {
		status int
		body   string
		kind   tool.Kind
		words  string
	}{
		{409, `{"ok":false,"kind":"conflict","stopped":"taken","fix":"wait"}`, tool.Conflict, "taken / wait"},
		{502, "<html>", tool.Unavailable, "try again"},
		{413, "<html>", tool.Invalid, "too large"},
		{404, "<html>", tool.Setup, "not as an OCX server"},
		{200, "", tool.Unavailable, "its CGI dies"},
		{200, `{"ok":true}`, tool.Setup, "not as an OCX server"},
		{200, `{"ok":true,"result":"three"}`, tool.Setup, "same release"},
	} {
		wantStop(t, annAt(t, reply(test.status, test.body)).Call(t.Context(), "x", nil, new(int)), test.kind, test.words)
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	ann := annAt(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/elsewhere" {
			t.Error("the redirect was followed")
			return
		}
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	})
	wantStop(t, ann.Call(t.Context(), "x", nil, nil), tool.Setup, "/elsewhere")
}

func TestNoAnswer(t *testing.T) {
	hangsUp := annAt(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	wantStop(t, hangsUp.Call(t.Context(), "x", nil, nil), tool.Unavailable, "ocx up")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := hangsUp.Call(ctx, "x", nil, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled call: %v", err)
	}

	selfSigned := httptest.NewUnstartedServer(nil)
	selfSigned.Config.ErrorLog = log.New(io.Discard, "", 0)
	selfSigned.StartTLS()
	defer selfSigned.Close()
	wantStop(t, connect(t, client.Credentials{Server: selfSigned.URL}).Call(t.Context(), "x", nil, nil), tool.Setup, "not trusted")
}

func TestSecretsStayOffPlainHTTP(t *testing.T) {
	for server, want := range map[string]string{
		"https://ocx.invalid":          "",
		"http://LocalHost:8080":        "",
		"http://[::1]:8080":            "",
		"http://ocx.invalid":           "unencrypted",
		"http://localhost.ocx.invalid": "unencrypted",
		"localhost:8080":               "not the http or https URL",
		"https://ann:pw@ocx.invalid":   "holds a login",
	} {
		_, err := client.New(client.Credentials{Server: server, Login: "ann", Password: "pw"})
		if want != "" {
			wantStop(t, err, tool.Setup, want)
		} else if err != nil {
			t.Errorf("%s: %v", server, err)
		}
	}
	// Were this sent, it would get no further than the test's own proxy.
	plain := connect(t, client.Credentials{Server: "http://ocx.invalid"}).WithToken("tok")
	wantStop(t, plain.Call(t.Context(), "x", nil, nil), tool.Setup, "unencrypted")
}
