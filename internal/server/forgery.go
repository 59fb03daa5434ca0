package server

import (
	"net/http"
	"strings"

	"ocx/internal/api"
	"ocx/internal/tool"
)

// checkOrigin refuses a change that a page of another site asks for, to which a browser would add its
// cookie, or a password that it remembers.
func checkOrigin(r *http.Request) error {
	if http.NewCrossOriginProtection().Check(r) != nil {
		return tool.Errorf(tool.Refused, "a page of another site may not call this server")
	}
	return nil
}

// csrfToken returns what a form must hold to show that it came from one of our pages. It is tied to
// the browser's login cookie, so it ends with that.
func (s *Server) csrfToken(r *http.Request, login string) string {
	return s.record.Vault.Seal(s.csrfText(r, login))
}

func (s *Server) csrfText(r *http.Request, login string) string {
	text := "csrf " + login
	if cookie, err := r.Cookie(s.record.Repo.CookieName()); err == nil {
		text += "\n" + cookie.Value
	}
	return text
}

// checkToken refuses a POST that a page of another site could have sent, unless it holds the token.
// Such a page can send only the types of a form: for any other the browser asks first, and is refused.
func (s *Server) checkToken(r *http.Request, login string) error {
	media := strings.ToLower(r.Header.Get("Content-Type"))
	if r.Method != http.MethodPost || strings.HasPrefix(media, "application/") && !strings.Contains(media, "x-www-form-urlencoded") {
		return nil
	}
	if err := api.ParseForm(r); err != nil {
		return err
	}
	if !s.record.Vault.Sealed(s.csrfText(r, login), r.Form.Get("csrf")) {
		return tool.Errorf(tool.Refused, "this form did not come from a page of this project, or you have signed in again since").
			WithFix("load the page again; from a program, send the inputs as a JSON body")
	}
	return nil
}
