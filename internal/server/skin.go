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

	"ocx/internal/apps"
	"ocx/internal/fossil"
	"ocx/internal/record"
)

// The frame is an empty page, which Fossil serves in the skin as it would a CGI's. That takes one
// short process, and works with any skin.
const (
	framePath  = Path + "/frame.html"
	frameTitle = "OCXFRAMETITLE"
	frameBody  = "<div class='fossil-doc' data-title='" + frameTitle + "'></div>"
)

const policyHeader = "Content-Security-Policy"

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

// dress sends a page in the repository's skin, with Fossil's own security policy. The body's scripts
// carry a stand-in for the nonce, which Fossil chooses only now.
func (s *Server) dress(w http.ResponseWriter, r *http.Request, status int, title string, body []byte, standIn string) {
	pages, err := s.frame()
	if err != nil {
		http.Error(w, "OCX is set up wrong on this server: "+err.Error(), http.StatusInternalServerError)
		return
	}
	ask := asGet(r)
	ask.URL.Path, ask.URL.RawPath, ask.URL.RawQuery = framePath, "", ""
	// Fossil's verdict on a password would show here, also when the throttle has withheld ours.
	for _, name := range []string{"Accept-Encoding", "Authorization", "Content-Type", "If-Modified-Since", "If-None-Match"} {
		ask.Header.Del(name)
	}
	frame := newReply()
	pages.ServeHTTP(frame, ask)
	maps.Copy(w.Header(), frame.header)
	w.Header().Del("Content-Length")
	w.Header().Set("Cache-Control", "no-store")
	_, nonce, _ := strings.Cut(frame.header.Get(policyHeader), "'nonce-")
	nonce, _, _ = strings.Cut(nonce, "'")
	body = bytes.ReplaceAll(body, []byte(standIn), []byte(nonce))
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

// dressApp has Fossil render a reply that asks for the repository's skin, as it does by itself for a CGI.
func (s *Server) dressApp(r *http.Request, reply *apps.Reply) error {
	media, _, _ := mime.ParseMediaType(reply.Header.Get("Content-Type"))
	ending := map[string]string{"text/x-markdown": ".md", "text/x-fossil-wiki": ".wiki"}[media]
	if start, _, _ := bytes.Cut(bytes.TrimSpace(reply.Body), []byte(">")); media == "text/html" &&
		bytes.HasPrefix(start, []byte("<div")) && bytes.Contains(start, []byte("fossil-doc")) {
		ending = ".html"
	}
	if _, underFossil := extensionOf(r); underFossil || ending == "" {
		return nil
	}
	folder, page := filepath.Join(record.Folder(s.record.Repo.Path), "skin-"+rand.Text()), "page"+ending
	if err := os.Mkdir(folder, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if err := os.WriteFile(filepath.Join(folder, page), reply.Body, 0o600); err != nil {
		return err
	}
	ask, skinned := asGet(r), newReply()
	ask.URL.Path, ask.URL.RawPath, ask.URL.RawQuery = "/ext/"+page, "", ""
	ask.Header = http.Header{"Cookie": r.Header.Values("Cookie")}
	s.record.Repo.Handler(fossil.WebOptions{ExtRoot: folder}).ServeHTTP(skinned, ask)
	if skinned.status != http.StatusOK { // Fossil has something else to say, such as that the site needs https.
		reply.Status = skinned.status
	}
	skinned.header.Del("Content-Length")
	reply.Header = skinned.header
	reply.Body = skinned.Bytes()
	// An app knows no nonce, so it loads its scripts from the site. Whether it may run any is settled by a policy of its own.
	if policy := reply.Header.Get(policyHeader); policy != "" {
		wider := strings.Replace(policy, "script-src ", "script-src 'self' ", 1)
		reply.Header.Set(policyHeader, wider)
		reply.Body = bytes.Replace(reply.Body, []byte(policy), []byte(wider), 1) // The skin repeats it.
	}
	return nil
}

// asGet returns a request from the same sender that has no body.
func asGet(r *http.Request) *http.Request {
	get := r.Clone(r.Context())
	get.Method, get.Body, get.ContentLength = http.MethodGet, http.NoBody, 0
	return get
}
