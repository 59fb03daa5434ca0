package server

import (
	"context"
	"net/http"
	"sync"
	"time"

	"ocx/internal/client"
	"ocx/internal/notify"
	"ocx/internal/retry"
	"ocx/internal/tool"
)

const (
	// longCall is how long a call lasts before its process starts to follow the record. Most never do.
	longCall = 100 * time.Millisecond
	// stirEvery bounds how late a call learns what another process told only the vault, such as tokens spent.
	stirEvery = 3 * time.Second
)

// serveAlone answers one request where no server runs between requests. So it settles the record
// before and after, and while the call waits it does what a server does between requests.
func (s *Server) serveAlone(w http.ResponseWriter, r *http.Request) {
	s.settle(r.Context())
	ctx, cancel := context.WithCancel(r.Context())
	var background sync.WaitGroup
	background.Go(func() {
		if retry.Sleep(ctx, longCall) != nil {
			return
		}
		background.Go(func() { s.record.Follow(ctx, s.log) })
		background.Go(func() { notify.Run(ctx, s.record, s.log) })
		for retry.Sleep(ctx, stirEvery) == nil {
			s.record.Stir()
		}
	})
	s.ServeHTTP(w, r)
	cancel()
	background.Wait()
	s.settle(r.Context())
}

func (s *Server) settle(ctx context.Context) {
	if err := s.record.Settle(ctx); err != nil {
		s.log.Error("cannot settle the record; the next request will try again", "why", err)
	}
}

// restoreToken gives a request back the token that Fossil dropped. It fails if Fossil ignored a password.
func restoreToken(r *http.Request, ext extension) error {
	if token, err := r.Cookie(client.TokenCookie); err == nil {
		r.Header.Set("Authorization", "Bearer "+token.Value)
	} else if _, err := r.Cookie(client.BasicCookie); err == nil && ext.login == "" {
		return tool.Errorf(tool.Setup, "Fossil ignored the password: its setting http_authentication_ok is off, or a proxy drops the Authorization header").
			WithFix("on the server: ocx adopt REPOSITORY --ext FOLDER")
	}
	return nil
}
