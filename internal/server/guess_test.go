package server

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/fossil/xfer"
	"ocx/internal/record"
)

const longPassword = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

// guessed returns a server that has the users ann, with a short password, and node, with a long one.
func guessed(t *testing.T) *Server {
	t.Helper()
	repo := fossiltest.New(t)
	fossiltest.AddUser(t, repo, "ann", "gio")
	if err := repo.AddUser(t.Context(), "node", longPassword, "goN", ""); err != nil {
		t.Fatal(err)
	}
	r, err := record.Open(t.Context(), repo.Path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return New(r, nil, slog.Default())
}

func request(path, contentType string, body []byte) *http.Request {
	r := httptest.NewRequest(http.MethodPost, path, bytes.NewReader(body))
	r.Header.Set("Content-Type", contentType)
	return r
}

// ways returns each way to present a password.
func ways(s *Server) map[string]func(login, password string) *http.Request {
	code := s.record.Repo.ProjectCode()
	return map[string]func(string, string) *http.Request{
		"a call": func(login, password string) *http.Request {
			r := request(Path+"/list", "application/json", []byte("{}"))
			r.SetBasicAuth(login, password)
			return r
		},
		"Fossil's form": func(login, password string) *http.Request {
			return request("/login", "application/x-www-form-urlencoded", []byte(url.Values{"u": {login}, "p": {password}}.Encode()))
		},
		"a sync": func(login, password string) *http.Request {
			return request("/", xfer.TypeCompressed, xfer.Compress(xfer.Sign(login, xfer.Secret(code, login, password), []byte("pull 0 "+code+"\n"))))
		},
	}
}

// held returns how long the throttle's clock ran during a request. Fossil's own work takes none of it.
func held(s *Server, r *http.Request) time.Duration {
	start := time.Now()
	s.ServeHTTP(httptest.NewRecorder(), r)
	return time.Since(start)
}

func TestEveryWayToGuessIsSlowed(t *testing.T) {
	for _, name := range []string{"a call", "Fossil's form", "a sync"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				s := guessed(t)
				try, call := ways(s)[name], ways(s)["a call"]
				if wait := held(s, try("ann", fossiltest.Password("ann"))); wait != 0 {
					t.Errorf("the right password waited %v", wait)
				}
				for range 4 {
					held(s, call("ann", "wrong"))
				}
				if wait := held(s, try("ann", "wrong")); wait != 0 {
					t.Errorf("the fifth wrong password waited %v", wait)
				}
				if wait := held(s, try("ann", fossiltest.Password("ann"))); wait != 2*time.Second {
					t.Errorf("after five wrong passwords, the right one waited %v", wait)
				}
			})
		})
	}
}

func TestGuessesAtItsOwnAddressDoNotHoldANodeUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := guessed(t)
		call, sync := ways(s)["a call"], ways(s)["a sync"]
		for range 40 {
			go held(s, call("node", "wrong"))
			go held(s, call("node2", "wrong"))
			go held(s, call("node3", "wrong"))
			go held(s, call("node4", "wrong"))
			synctest.Wait()
		}
		hash := xfer.Secret(s.record.Repo.ProjectCode(), "ann", fossiltest.Password("ann"))
		for what, c := range map[string]struct {
			r    *http.Request
			want int
		}{
			"a guess by sync":       {sync("node", "wrong"), http.StatusTooManyRequests},
			"a guess as a hash":     {call("ann", hash), http.StatusServiceUnavailable},
			"a clone's first round": {request("/", xfer.TypeCompressed, xfer.Compress([]byte("clone 3 1\n"))), http.StatusOK},
			"a page":                {httptest.NewRequest(http.MethodGet, "/timeline", nil), http.StatusOK},
		} {
			w := httptest.NewRecorder()
			if s.ServeHTTP(w, c.r); w.Code != c.want {
				t.Errorf("%s got %d, want %d", what, w.Code, c.want)
			}
		}
		for _, r := range []*http.Request{call("node", longPassword), sync("node", longPassword)} {
			w, start := httptest.NewRecorder(), time.Now()
			if s.ServeHTTP(w, r); time.Since(start) != 0 || strings.Contains(w.Body.String(), "too many") {
				t.Errorf("the node waited %v at %s, for %.200q", time.Since(start), r.URL, w.Body)
			}
		}
		time.Sleep(time.Minute) // Lets the held answers go.
	})
}

func TestOnlyATrustedProxyNamesTheSender(t *testing.T) {
	f := Front{Proxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}}
	for _, c := range []struct{ peer, forwarded, want string }{
		{"192.0.2.1:5", "198.51.100.1", "192.0.2.1:5"},
		{"10.0.0.1:5", "", "10.0.0.1:5"},
		{"10.0.0.1:5", "nonsense", "10.0.0.1:5"},
		{"10.0.0.1:5", "203.0.113.9, 198.51.100.1", "198.51.100.1:0"},
		{"10.0.0.1:5", "203.0.113.9, 2001:db8::1, 10.0.0.2", "[2001:db8::1]:0"},
	} {
		r := &http.Request{RemoteAddr: c.peer, Header: http.Header{"X-Forwarded-For": {c.forwarded}}}
		if got := f.sender(r); got != c.want {
			t.Errorf("from %s for %q: %s, want %s", c.peer, c.forwarded, got, c.want)
		}
	}
}
