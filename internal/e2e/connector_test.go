package e2e

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/record"
	"ocx/internal/tool"
)

func TestAConnectorHasFiveBriefTools(t *testing.T) {
	t.Parallel()
	p, h := upConnector(t, "")
	access, refresh := h.connect()
	if got := h.tools(access); got != "post questions status thread ticket" {
		t.Errorf("it sees %s", got)
	}
	h.expect(h.call(access, "wiki_read", `{"name":"run/shell"}`), 200, `"isError":true`, "no tool named")
	h.expect(h.send("GET", p.URL+"/ext/ocx2-cgi/list?json=true", "", "Authorization", "Bearer "+access), 401, "works only at")
	h.expect(h.rpc(access, "tools/list", "{}", "Origin", "https://elsewhere.example"), 403, "another site")

	ticket := p.Do("ticket", "Long", strings.Repeat("Words é. ", 2000))
	p.Do("post", ticket, "Which?", "--for", "voice", "--options", "This", "--options", "That")
	h.expect(h.call(access, "questions", "{}"), 200, `"options":["This","That"]`)
	h.expect(h.call(access, "post", fmt.Sprintf(`{"to":%q,"text":"Said aloud."}`, ticket)), 200, `"ok":true`)
	h.expect(h.call(access, "status", "{}"), 200, `"login":"voice"`)
	if read := h.expect(h.call(access, "thread", fmt.Sprintf(`{"of":%q}`, ticket)), 200, "…", "Said aloud."); len(read.body) > 3000 {
		t.Errorf("a thread takes %d bytes", len(read.body))
	}
	if sender := p.Said(ticket, "Said aloud.").Sender; sender != "voice" {
		t.Errorf("the post is from %s", sender)
	}

	ocxtest.Must(t, p.Repo.SetLetters(t.Context(), "voice", "2r"))
	h.expect(h.call(access, "ticket", `{"title":"a","description":"b"}`), 200, "needs the capability n")
	ocxtest.Must(t, p.Repo.SetLetters(t.Context(), "voice", "a"))
	h.expect(h.call(access, "status", "{}"), 403, "holds admin")
	ocxtest.Must(t, p.Repo.SetLetters(t.Context(), "voice", "2r"))

	files, err := filepath.Glob(filepath.Join(record.Folder(p.Repository), "vault.db*"))
	ocxtest.Must(t, err)
	var vault []byte
	for _, file := range files {
		content, err := os.ReadFile(file)
		ocxtest.Must(t, err)
		vault = append(vault, content...)
	}
	ocxtest.Contains(t, string(vault), oauthRedirect)
	for _, part := range strings.Split(access+"."+refresh, ".") {
		if strings.Contains(string(vault), part) {
			t.Error("the vault holds part of a token")
		}
	}

	listed, _ := p.Text("connector")
	ocxtest.Contains(t, listed, "voice", "<b>Chat</b>", "127.0.0.1:9", p.URL+"/mcp")
	p.Stops(tool.Refused, "admin or setup", "connector", p.Admin)
	p.Stops(tool.Refused, "is a node", "connector", p.Node)
	p.Stops(tool.NotFound, "no user", "connector", "nobody")
	p.Stops(tool.Refused, "capability s", "connector", "voice", p.AddUser("second", "a"))
	p.Do("connector", "voice", "--revoke")
	challenge := h.expect(h.call(access, "status", "{}"), 401, "revoked").header.Get("WWW-Authenticate")
	ocxtest.Contains(t, challenge, `resource_metadata="`+p.URL+"/.well-known/oauth-protected-resource", "invalid_token")
	h.expect(h.refresh(refresh), 400, "invalid_grant")
	h.expect(h.send("GET", h.authorization(), ""), 409, "ocx connector LOGIN")
}

func TestOnlyASetupUserConsents(t *testing.T) {
	t.Parallel()
	p, h := upConnector(t, "")
	for _, redirect := range []string{"http://example.org/", "javascript:alert(1)", "https://a@example.org/", "https://example.org/#a", "https://example.org/" + strings.Repeat("a", 2000)} {
		h.expect(h.register("Chat", redirect), 400, "invalid_redirect_uri")
	}
	h.expect(h.register(strings.Repeat("a", 1<<15), oauthRedirect), 400, "invalid_client_metadata")
	for _, fault := range [][3]string{
		{"redirect_uri", oauthRedirect + "/more", "not one that it registered"},
		{"redirect_uri", "http://127.0.0.1:7@example.org/back", "not one that it registered"},
		{"redirect_uri", "http://a@127.0.0.1:9/back", "not one that it registered"},
		{"code_challenge_method", "plain", "S256"},
		{"code_challenge", "", "S256"},
		{"resource", "https://example.org/mcp", "the only resource"},
		{"client_id", h.id + "0", "register again"},
	} {
		h.expect(h.send("GET", h.authorization(fault[0], fault[1]), ""), 400, fault[2])
	}

	address := h.authorization()
	page := h.expect(h.send("GET", address, ""), 200, "&lt;b&gt;Chat&lt;/b&gt;", "127.0.0.1:9", `value="voice"`)
	ocxtest.Contains(t, page.header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
	h.expect(h.form(address, changed(h.consentForm(address), []string{"csrf", "0"})), 403)
	h.expect(h.form(address, h.consentForm(address), "Origin", "https://elsewhere.example"), 403)
	h.expect(h.form(address, changed(h.consentForm(address), []string{"login", p.Admin})), 403, "no connector may act")
	if told := h.decide(address, "answer", "deny"); told.Encode() != (url.Values{"error": {"access_denied"}, "state": {"a b&c"}, "iss": {p.URL}}).Encode() {
		t.Errorf("a denied client is told %v", told)
	}

	// A visitor goes by way of Fossil's own page for signing in, and comes back.
	for login, status := range map[string]int{"a": 403, "s": 200} {
		p.AddUser(login, login)
		visitor := newHosted(t, p.URL)
		visitor.expect(visitor.form(address, h.consentForm(address)), 403, "only a setup user")
		signIn, err := url.Parse(visitor.expect(visitor.send("GET", address, ""), 303).header.Get("Location"))
		ocxtest.Must(t, err)
		form := url.Values{"u": {login}, "p": {fossiltest.Password(login)}, "g": {signIn.Query().Get("g")}}
		back := visitor.form(p.URL+"/login", form, "Referer", signIn.String()).header.Get("Location")
		if !strings.HasPrefix(back, p.URL+"/oauth/authorize?") {
			t.Fatalf("signing in leads to %q", back)
		}
		visitor.expect(visitor.send("GET", back, ""), status)
	}
	listed, _ := p.Text("connector")
	ocxtest.Contains(t, listed, "none yet")
}

func TestCodesAndRefreshTokensWorkOnce(t *testing.T) {
	t.Parallel()
	_, h := upConnector(t, "")
	code := h.decide(h.authorization()).Get("code")
	h.expect(h.call(code, "status", "{}"), 401)
	h.expect(h.redeem(code, "code_verifier", oauthVerifier+"!"), 400, "code_verifier")
	h.expect(h.redeem(code, "redirect_uri", "http://127.0.0.1:7/back"), 400, "redirect_uri")
	h.expect(h.redeem(code, "resource", "https://example.org/mcp"), 400, "invalid_target")
	h.expect(h.redeem(code, "client_id", h.register("Other", oauthRedirect).field("client_id")), 400, "another client")
	access := h.expect(h.redeem(code), 200).field("access_token")
	h.expect(h.call(access, "status", "{}"), 200)
	h.expect(h.redeem(code), 400, "used before")
	h.expect(h.call(access, "status", "{}"), 401)

	_, first := h.connect()
	h.expect(h.call(first, "status", "{}"), 401)
	second := h.expect(h.refresh(first), 200)
	h.expect(h.call(second.field("access_token"), "status", "{}"), 200)
	h.expect(h.refresh(first), 400, "used before")
	h.expect(h.refresh(second.field("refresh_token")), 400, "revoked")

	access, refresh := h.connect()
	h.expect(h.form(h.url+"/oauth/revoke", url.Values{"token": {refresh}}), 200)
	h.expect(h.call(access, "status", "{}"), 401)
}

func TestOAuthIsFoundUnderAPath(t *testing.T) {
	t.Parallel()
	p, h := upConnector(t, "/team")
	host := strings.TrimSuffix(p.URL, "/team")
	h.expect(h.send("GET", host+"/.well-known/oauth-protected-resource/team/mcp", ""), 200, `"resource":"`+p.URL+`/mcp"`)
	h.expect(h.send("GET", host+"/.well-known/oauth-authorization-server/team", ""), 200, `"issuer":"`+p.URL+`"`)
	metadata := strings.Split(h.expect(newHosted(t, p.URL).send("POST", p.URL+"/mcp", ""), 401).header.Get("WWW-Authenticate"), `"`)[1]
	h.expect(h.send("GET", metadata, ""), 200, `"resource":"`+p.URL+`/mcp"`)
}

func TestAPlainTokenOpensTheServersTools(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	h := newHosted(t, p.URL)
	p.AddUser("agent", "oi")
	p.Stops(tool.Refused, "admin or setup", "token", p.Admin)
	old := ocxtest.Call[struct{ Token string }](p, "token", "agent").Token
	token := ocxtest.Call[struct{ Token string }](p, "token", "agent").Token
	h.expect(h.call(old, "echo", `{"word":"a"}`), 401)
	h.expect(h.call(token, "echo", `{"word":"a"}`), 200, `"login":"agent"`)
	h.expect(h.call(token, "save", "{}"), 200, "your own checkout")
	h.expect(h.call(token, "open", "{}"), 200, "cannot sign a browser in")
	if listed := h.tools(token); !strings.Contains(listed, " sync") || strings.Contains(listed, "save") || strings.Contains(listed, "connector") {
		t.Errorf("it sees %s", listed)
	}
	p.Do("token", "agent", "--revoke")
	h.expect(h.call(token, "echo", `{"word":"a"}`), 401, "revoked")
}
