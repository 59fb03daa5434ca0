package server

import (
	"bytes"
	"crypto/rand"
	"errors"
	"html"
	"maps"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/web"
)

// wantsJSON reports whether a call of a tool comes from a program.
func wantsJSON(r *http.Request) bool {
	media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	query := r.URL.Query()
	return strings.HasPrefix(r.Header.Get("Authorization"), "Bearer ") || media == "application/json" || query.Has("json") && query.Get("json") != "false"
}

func (s *Server) servePage(w http.ResponseWriter, r *http.Request) {
	caller, err := s.admit(r)
	if err == nil {
		err = s.checkToken(r, caller.Login) // However the visitor signed in.
	}
	_, underFossil := extensionOf(r)
	visit := web.Visit{
		Call:  &tool.Call{Caller: caller, Door: tool.DoorHTTP, URL: baseURL(r), Tools: s.tools, Env: s.record},
		Vault: s.record.Vault, CSRF: s.csrfToken(r, caller.Login), Live: !underFossil,
	}
	if !underFossil {
		visit.Dress = func(status int, title string, body []byte) { s.dress(w, r, status, title, body) }
	}
	if err != nil {
		web.Fail(w, r, err, visit)
		return
	}
	web.Serve(w, r, r.PathValue("tool"), visit)
}

// The frame is an empty page, which Fossil serves in the skin as it would a CGI's. That takes one
// short process, and works with any skin.
const (
	framePath  = Path + "/frame.html"
	frameTitle = "OCXFRAMETITLE"
	frameBody  = "<div class='fossil-doc' data-title='" + frameTitle + "'></div>"
)

// frame returns a Fossil that serves the frame, which it first writes beside the repository if need be.
func (s *Server) frame() (http.Handler, error) {
	folder := record.Folder(s.record.Repo.Path)
	pages, file := s.record.Repo.Handler(fossil.WebOptions{ExtRoot: filepath.Join(folder, "ext")}), filepath.Join(folder, framePath)
	if held, _ := os.ReadFile(file); string(held) == frameBody {
		return pages, nil
	}
	// Another request may be reading it, so it appears whole.
	draft := file + "." + rand.Text()
	return pages, errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(draft, []byte(frameBody), 0o600), os.Rename(draft, file))
}

// dress sends a page in the repository's skin, with Fossil's own security policy.
func (s *Server) dress(w http.ResponseWriter, r *http.Request, status int, title string, body []byte) {
	pages, err := s.frame()
	if err != nil {
		http.Error(w, "OCX is set up wrong on this server: "+err.Error(), http.StatusInternalServerError)
		return
	}
	ask := r.Clone(r.Context())
	ask.Method, ask.Body, ask.ContentLength = http.MethodGet, http.NoBody, 0
	ask.URL.Path, ask.URL.RawPath, ask.URL.RawQuery = framePath, "", ""
	for _, name := range []string{"Accept-Encoding", "Content-Type", "If-Modified-Since", "If-None-Match"} {
		ask.Header.Del(name)
	}
	frame := newReply()
	pages.ServeHTTP(frame, ask)
	maps.Copy(w.Header(), frame.header)
	w.Header().Del("Content-Length")
	w.Header().Set("Cache-Control", "no-store")
	before, after, found := bytes.Cut(frame.Bytes(), []byte(frameBody))
	if !found { // Fossil has something else to say, such as that the site needs https.
		status, body = frame.status, nil
	}
	w.WriteHeader(status)
	titled := func(part []byte) []byte {
		return bytes.ReplaceAll(part, []byte(frameTitle), []byte(html.EscapeString(title)))
	}
	_, _ = w.Write(bytes.Join([][]byte{titled(before), body, titled(after)}, nil)) // A visitor who has gone cannot be told.
}
