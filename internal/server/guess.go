package server

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/zlib"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/xfer"
	"ocx/internal/throttle"
	"ocx/internal/tool"
)

// glance is how much of a body is looked at. A sign-in and its refusal are both shorter.
const glance = 4 << 10

// unguessable reports whether a password is as long as those that OCX makes. Forty characters may be
// the hash of a short one, which signs in too.
func unguessable(password string) bool { return len(password) >= 26 && len(password) != 40 }

func attemptOf(r *http.Request, login string) throttle.Attempt {
	from, _ := netip.ParseAddrPort(r.RemoteAddr) // Those with no address count as one.
	return throttle.Attempt{Address: from.Addr(), Login: login}
}

// checkPassword signs a caller in, no sooner than the throttle allows.
func (s *Server) checkPassword(r *http.Request, login, password string) (fossil.User, error) {
	user, err := s.record.Repo.SignIn(r.Context(), login, password)
	outcome := throttle.Right
	switch {
	case errors.Is(err, fossil.ErrBadLogin):
		outcome = throttle.Wrong
	case err != nil:
		return user, err
	case unguessable(password):
		outcome = throttle.Unguessable
	}
	if outcome != throttle.Wrong {
		s.longPasswords.Store(login, unguessable(password))
	}
	if held := s.throttle.Answer(r.Context(), attemptOf(r, login), outcome); held != nil {
		return fossil.User{}, tool.Errorf(tool.Unavailable, "%w", held)
	}
	return user, err
}

// throttled holds back Fossil's answer to whatever may hold a password. Fossil reads one from many
// places, so it is the answer that says whether it was wrong; the request only suggests whose it was.
func (s *Server) throttled(pages http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		login, guarded := s.mayGuess(r)
		if !guarded {
			pages.ServeHTTP(w, r)
			return
		}
		attempt, answer, err := attemptOf(r, login), newReply(), throttle.ErrTooMany
		if !s.throttle.Hopeless(attempt) {
			r.Header.Del("Accept-Encoding")
			pages.ServeHTTP(answer, r)
			err = s.throttle.Answer(r.Context(), attempt, outcomeOf(answer))
		}
		if err != nil {
			w.Header().Set("Retry-After", "60")
			http.Error(w, "OCX: "+err.Error(), http.StatusTooManyRequests)
			return
		}
		maps.Copy(w.Header(), answer.header)
		w.WriteHeader(answer.status)
		_, _ = answer.WriteTo(w) // It fails only if the client has left.
	})
}

// mayGuess reports whether a request to Fossil may be a guess at a password, and whose it seems to be.
func (s *Server) mayGuess(r *http.Request) (login string, may bool) {
	isSync := strings.HasPrefix(r.Header.Get("Content-Type"), xfer.TypeCompressed)
	login, _, basic := r.BasicAuth()
	signs := r.Header.Get("Authorization") != "" || slices.ContainsFunc(strings.Split(r.URL.Path, "/"), func(page string) bool {
		return slices.Contains([]string{"login", "logout", "my", "json", "xfer"}, page) && !isSync
	})
	if !isSync && !signs {
		return "", false
	}
	body := bufio.NewReaderSize(r.Body, glance)
	start, _ := body.Peek(glance) // Fossil's handler meets any error again.
	r.Body = io.NopCloser(body)
	if !isSync {
		form, _ := url.ParseQuery(string(start)) // Whatever can be read will do.
		if basic {
			return login, true
		}
		return cmp.Or(form.Get("u"), r.URL.Query().Get("u")), true
	}

	text := plainStart(start, r.Header.Get("Content-Type"))
	card := loginCard(r, text)
	if len(card) != 3 {
		// A clone's first request is short, and signed by nobody.
		whole := len(start) < glance && len(text) < glance && text != ""
		return login, signs || !whole || strings.Contains(text, "login") || r.URL.RawQuery != "" || r.Header.Get("Cookie") != ""
	}
	login = artifact.Unescape(card[0])
	long, _ := s.longPasswords.Load(login)
	return login, signs || long != true || !s.record.Repo.Signed(r.Context(), login, card[1], card[2])
}

// loginCard returns the login, nonce and signature of a sync. Newer Fossils send them as a cookie.
func loginCard(r *http.Request, text string) []string {
	line, _, _ := strings.Cut(text, "\n")
	if cookie, err := r.Cookie("x-f-l-c"); err == nil {
		line, _ = url.QueryUnescape(cookie.Value) // What cannot be read is no card.
	}
	if card, ok := strings.CutPrefix(line, "login "); ok {
		return strings.Fields(card)
	}
	return nil
}

// plainStart returns as much text as the start of a body holds, up to a glance.
func plainStart(start []byte, contentType string) string {
	if media, _, _ := strings.Cut(contentType, ";"); media != xfer.TypeCompressed {
		return string(start[:min(len(start), glance)])
	}
	inflated, err := zlib.NewReader(bytes.NewReader(start[min(len(start), 4):]))
	if err != nil {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(inflated, glance)) // A start ends abruptly.
	return string(text)
}

func outcomeOf(answer *reply) throttle.Outcome {
	contentType := answer.header.Get("Content-Type")
	text := plainStart(answer.Bytes(), contentType)
	if answer.status == http.StatusUnauthorized || strings.HasPrefix(text, `error login\sfailed`) ||
		strings.HasPrefix(contentType, "application/json") && strings.Contains(text, `"FOSSIL-210`) {
		return throttle.Wrong
	}
	return throttle.Unknown
}
