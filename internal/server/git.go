package server

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"

	"ocx/internal/gitmirror"
	"ocx/internal/throttle"
	"ocx/internal/tool"
)

// maxWebhook is the most that GitHub sends.
const maxWebhook = 25 << 20

// maxGitAnswers bounds the clones and fetches that are answered at once, each by a process of git.
const maxGitAnswers = 16

// routeGit serves the mirror at /git and, since a CGI has nothing but Path, there too.
func (s *Server) routeGit() {
	places := make(throttle.Places, maxGitAnswers)
	serve := func(w http.ResponseWriter, r *http.Request) { s.serveGit(w, r, places) }
	for _, base := range []string{"/git", Path + "/git"} {
		s.mux.HandleFunc("GET "+base+"/info/refs", serve)
		s.mux.HandleFunc("POST "+base+"/git-upload-pack", serve)
		s.mux.HandleFunc("POST "+base+"/git-receive-pack", serve)
		s.mux.HandleFunc("POST "+base+"/update", s.serveGitWebhook)
		s.mux.HandleFunc("POST "+base+"/update/{secret}", s.serveGitWebhook)
	}
}

func (s *Server) serveGit(w http.ResponseWriter, r *http.Request, places throttle.Places) {
	first := r.Method == http.MethodGet
	caller, err := s.admit(r)
	switch {
	case err != nil:
	case !caller.Has("go") && caller.Login == "":
		err = tool.Errorf(tool.Unauthenticated, "this project is private; sign in with your login and password")
	case !caller.Has("go"):
		err = tool.Errorf(tool.Refused, "reading the code takes the capability g or o, which %s does not have", caller.Login)
	case first && r.URL.Query().Get("service") != "git-upload-pack", !first && r.Header.Get("Content-Type") != "application/x-git-upload-pack-request":
		err = tool.Errorf(tool.Refused, "this mirror can only be cloned and fetched; push to the project's upstream instead")
	}
	if err != nil {
		s.failGit(w, r, err)
		return
	}
	if err := places.Take(r.Context()); err != nil {
		s.failGit(w, r, tool.Errorf(tool.Unavailable, "%w", err))
		return
	}
	defer places.Leave()
	w.Header().Set("Cache-Control", "no-store")
	answer := &begun{Writer: w}
	err = gitmirror.With(r.Context(), s.record.Repo, func(m *gitmirror.Mirror) error {
		if first {
			w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
			return m.Advertise(r.Context(), answer)
		}
		w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
		return m.Upload(r.Context(), answer, r.Body)
	})
	if err != nil && !answer.written { // After that, git's protocol carries its own errors.
		s.failGit(w, r, err)
	}
}

// begun notes whether anything has been written.
type begun struct {
	io.Writer
	written bool
}

func (b *begun) Write(p []byte) (int, error) {
	b.written = true
	return b.Writer.Write(p)
}

// failGit answers in plain text, which git shows to its user.
func (s *Server) failGit(w http.ResponseWriter, r *http.Request, err error) {
	switch kind := tool.KindOf(err); {
	case kind == tool.Unauthenticated:
		w.Header().Set("WWW-Authenticate", `Basic realm="OCX", charset="UTF-8"`)
	case kind == tool.Internal && r.Context().Err() == nil:
		s.log.Error("cannot serve git", "why", err)
	}
	http.Error(w, "OCX: "+err.Error(), tool.KindOf(err).Status())
	if _, underFossil := extensionOf(r); underFossil {
		w.Header().Set("Content-Type", "application/octet-stream") // Fossil would make a page of text.
	}
}

// serveGitWebhook takes word that upstream has changed. Nothing else is read from the request.
func (s *Server) serveGitWebhook(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	state, err := gitmirror.StateOf(ctx, s.record.Repo)
	if secret := state.WebhookSecret(s.record); err == nil && (secret == "" || !knows(r, secret)) {
		err = tool.Errorf(tool.Refused, "the webhook is off, or that is not its secret; an admin gets a new one with: ocx upstream --webhook new")
	}
	if err == nil {
		err = gitmirror.Ask(ctx, s.record)
	}
	if _, underFossil := extensionOf(r); err == nil && underFossil { // No server is there to hear.
		_, err = gitmirror.UpdateIfDue(context.WithoutCancel(ctx), s.record, s.log)
	}
	if err != nil {
		s.failGit(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusAccepted)
	_, _ = io.WriteString(w, `{"ok":true}`) // It fails only if the client has left.
}

// knows reports whether a request shows the secret: in its path, as GitLab does, or by GitHub's signature.
func knows(r *http.Request, secret string) bool {
	equal := func(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }
	if equal(r.PathValue("secret"), secret) || equal(r.Header.Get("X-Gitlab-Token"), secret) {
		return true
	}
	mac := hmac.New(sha256.New, []byte(secret))
	_, err := io.Copy(mac, io.LimitReader(r.Body, maxWebhook))
	return err == nil && equal(r.Header.Get("X-Hub-Signature-256"), "sha256="+hex.EncodeToString(mac.Sum(nil)))
}
