package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"ocx/internal/ocxtest"
)

const (
	oauthRedirect = "http://127.0.0.1:9/back"
	oauthVerifier = "a-verifier-that-is-long-enough-for-the-rules-of-pkce"
)

// A hosted is a client of a project's MCP address, and the browser of its user. It follows no redirect.
type hosted struct {
	t       *testing.T
	url, id string
	browser *http.Client
}

type hostedReply struct {
	status int
	header http.Header
	body   string
}

func (r hostedReply) field(name string) string {
	var fields map[string]any
	_ = json.Unmarshal([]byte(r.body), &fields) // Then it has no such field.
	text, _ := fields[name].(string)
	return text
}

func newHosted(t *testing.T, base string) *hosted {
	jar, err := cookiejar.New(nil)
	ocxtest.Must(t, err)
	return &hosted{t: t, url: base, browser: &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
}

func (h *hosted) send(method, address, body string, headers ...string) hostedReply {
	h.t.Helper()
	request, err := http.NewRequestWithContext(h.t.Context(), method, address, strings.NewReader(body))
	ocxtest.Must(h.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := h.browser.Do(request)
	ocxtest.Must(h.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	ocxtest.Must(h.t, err)
	return hostedReply{response.StatusCode, response.Header, string(text)}
}

func (h *hosted) form(address string, form url.Values, headers ...string) hostedReply {
	h.t.Helper()
	return h.send("POST", address, form.Encode(), append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
}

func (h *hosted) expect(r hostedReply, status int, parts ...string) hostedReply {
	h.t.Helper()
	if r.status != status {
		h.t.Fatalf("want status %d with %q, got %d: %.500s", status, parts, r.status, r.body)
	}
	ocxtest.Contains(h.t, r.body, parts...)
	return r
}

func (h *hosted) register(name, redirect string) hostedReply {
	h.t.Helper()
	body, err := json.Marshal(map[string]any{"client_name": name, "redirect_uris": []string{redirect}})
	ocxtest.Must(h.t, err)
	return h.send("POST", h.url+"/oauth/register", string(body), "Content-Type", "application/json")
}

// changed returns values with some set anew, by pairs of name and value.
func changed(values url.Values, pairs []string) url.Values {
	for i := 0; i < len(pairs); i += 2 {
		values.Set(pairs[i], pairs[i+1])
	}
	return values
}

func (h *hosted) authorization(changes ...string) string {
	digest := sha256.Sum256([]byte(oauthVerifier))
	return h.url + "/oauth/authorize?" + changed(url.Values{
		"client_id": {h.id}, "redirect_uri": {oauthRedirect}, "response_type": {"code"}, "state": {"a b&c"}, "resource": {h.url + "/mcp"},
		"code_challenge": {base64.RawURLEncoding.EncodeToString(digest[:])}, "code_challenge_method": {"S256"},
	}, changes).Encode()
}

// consentForm returns what the page at an address would send for approval.
func (h *hosted) consentForm(address string) url.Values {
	h.t.Helper()
	form := url.Values{"answer": {"approve"}}
	for _, input := range regexp.MustCompile(`<input [^>]*name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(h.expect(h.send("GET", address, ""), 200).body, -1) {
		form.Set(input[1], input[2])
	}
	return form
}

// decide answers the page at an address, and returns what the client is told.
func (h *hosted) decide(address string, changes ...string) url.Values {
	h.t.Helper()
	back, err := url.Parse(h.expect(h.form(address, changed(h.consentForm(address), changes)), 303).header.Get("Location"))
	ocxtest.Must(h.t, err)
	return back.Query()
}

func (h *hosted) redeem(code string, changes ...string) hostedReply {
	h.t.Helper()
	return h.form(h.url+"/oauth/token", changed(url.Values{
		"grant_type": {"authorization_code"}, "code": {code}, "client_id": {h.id}, "code_verifier": {oauthVerifier}, "redirect_uri": {oauthRedirect},
	}, changes))
}

func (h *hosted) refresh(token string) hostedReply {
	h.t.Helper()
	return h.form(h.url+"/oauth/token", url.Values{"grant_type": {"refresh_token"}, "refresh_token": {token}, "client_id": {h.id}})
}

func (h *hosted) connect() (access, refresh string) {
	h.t.Helper()
	given := h.expect(h.redeem(h.decide(h.authorization()).Get("code")), 200)
	return given.field("access_token"), given.field("refresh_token")
}

func (h *hosted) rpc(token, method, params string, headers ...string) hostedReply {
	h.t.Helper()
	return h.send("POST", h.url+"/mcp", `{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":`+params+`}`,
		append(headers, "Authorization", "Bearer "+token, "Content-Type", "application/json", "Accept", "application/json, text/event-stream")...)
}

func (h *hosted) call(token, name, arguments string) hostedReply {
	h.t.Helper()
	return h.rpc(token, "tools/call", `{"name":"ocx_`+name+`","arguments":`+arguments+`}`)
}

func (h *hosted) tools(token string) string {
	h.t.Helper()
	var names []string
	for _, name := range regexp.MustCompile(`"name":"ocx_(\w+)"`).FindAllStringSubmatch(h.expect(h.rpc(token, "tools/list", "{}"), 200).body, -1) {
		names = append(names, name[1])
	}
	return strings.Join(names, " ")
}

// upConnector returns a project under a path, whose connectors act as voice, and a registered client whose user is the admin.
func upConnector(t *testing.T, path string) (*ocxtest.Project, *hosted) {
	p := ocxtest.New(t)
	if path == "" {
		p.Start()
	} else {
		host := ocxtest.Address(t)
		p.URL = "http://" + host + path
		p.Start("--listen", host, "--url", p.URL)
	}
	p.AddUser("voice", "oi4rnw")
	p.Do("connector", "voice")
	h := newHosted(t, p.URL)
	h.expect(h.send("GET", p.SignIn, ""), 303)
	h.id = h.expect(h.register("<b>Chat</b>", "http://127.0.0.1:7/back"), 201).field("client_id")
	return p, h
}
