package e2e

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

// A surfer reads pages and sends their forms, as a browser without JavaScript does.
type surfer struct {
	t      *testing.T
	base   string
	client *http.Client
}

type webPage struct {
	status int
	url    *url.URL // after redirects
	header http.Header
	body   string
}

func newSurfer(t *testing.T, base string) *surfer {
	jar, _ := cookiejar.New(nil)
	return &surfer{t, base, &http.Client{Jar: jar}}
}

// logIn uses Fossil's own form.
func (s *surfer) logIn(login string) *surfer {
	s.t.Helper()
	s.do(http.MethodPost, s.base+"/login", url.Values{"u": {login}, "p": {fossiltest.Password(login)}})
	return s
}

func (s *surfer) do(method, address string, form url.Values) webPage {
	request, _ := http.NewRequest(method, address, strings.NewReader(form.Encode()))
	request.Header.Set("Referer", s.base+"/")
	if form != nil {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := s.client.Do(request)
	if err != nil {
		s.t.Error(err)
		return webPage{url: request.URL}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Error(err)
	}
	return webPage{response.StatusCode, response.Request.URL, response.Header, string(body)}
}

// open gets the page of a tool, which must answer with that status and hold the parts.
func (s *surfer) open(page string, status int, parts ...string) webPage {
	s.t.Helper()
	return s.expect(s.do(http.MethodGet, s.base+protocol.ToolPath+"/"+page, nil), status, parts...)
}

func (s *surfer) send(tool string, form url.Values) webPage {
	return s.do(http.MethodPost, s.base+protocol.ToolPath+"/"+tool, form)
}

func (s *surfer) expect(p webPage, status int, parts ...string) webPage {
	s.t.Helper()
	if p.status != status {
		s.t.Fatalf("%s gives %d, want %d:\n%s", p.url, p.status, status, p.body)
	}
	ocxtest.Contains(s.t, p.body, parts...)
	return p
}

// form returns the hidden fields of the first form that holds part, and the given names and values.
func (s *surfer) form(p webPage, part string, given ...string) url.Values {
	s.t.Helper()
	for _, form := range regexp.MustCompile(`(?s)<form.*?</form>`).FindAllString(p.body, -1) {
		if !strings.Contains(form, part) {
			continue
		}
		values := url.Values{}
		for _, m := range regexp.MustCompile(`type="hidden" name="(.*?)" value="(.*?)"`).FindAllStringSubmatch(form, -1) {
			values.Set(m[1], html.UnescapeString(m[2]))
		}
		for i := 0; i < len(given); i += 2 {
			values.Set(given[i], given[i+1])
		}
		return values
	}
	s.t.Fatalf("%s has no form with %q:\n%s", p.url, part, p.body)
	return nil
}
