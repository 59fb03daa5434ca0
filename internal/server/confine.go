package server

import (
	"net/http"
	"strings"
)

// confined keeps what users and runs have committed or shared from scripting the site. Fossil serves
// such files as HTML and JavaScript on its own origin, where an admin's browser is signed in.
func confined(pages http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, rest, _ := strings.Cut(strings.TrimLeft(r.URL.Path, "/"), "/")
		if strings.HasPrefix(page, "draft") { // Under /draft1 to /draft9 is the whole site again, in a skin being made.
			page, _, _ = strings.Cut(strings.TrimLeft(rest, "/"), "/")
		}
		switch page {
		case "doc", "docfile", "uv", "raw", "secureraw", "attachview", "attachdownload", "attachimage", "chat-download":
			w = confiner{w}
		}
		pages.ServeHTTP(w, r)
	})
}

// A confiner adds its policy after Fossil has set its own, so that both hold.
type confiner struct{ http.ResponseWriter }

func (c confiner) WriteHeader(status int) {
	c.Header().Add("Content-Security-Policy", "sandbox allow-same-origin allow-popups allow-downloads")
	c.ResponseWriter.WriteHeader(status)
}
