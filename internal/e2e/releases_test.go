package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/release"
	"ocx/internal/tool"
)

// greeterFiles are a project with an app, which says what it was given, and docs.
func greeterFiles() map[string]string {
	return map[string]string{
		".fossil-settings/ignore-glob": "out/*\n",
		release.PlanFile: `{"version": 1, "releases": [
			{"name": "greeter", "checks": ["sh -n greeter.sh", "test -s greeting"], "file": "out/greeter",
			 "build": "mkdir -p out; sed \"s/GREETING/$(cat greeting) from $OCX_RELEASE/\" greeter.sh >out/greeter"},
			{"name": "manual", "build": "mkdir -p out/site/more; echo '<h1>Front</h1>' >out/site/index.html; echo 'p {}' | tee out/site/a.css >out/site/more/index.html", "file": "out/site"}]}`,
		"greeting": "hello",
		"greeter.sh": `#!/bin/sh
			[ "$REQUEST_METHOD" ] || { echo 'usage: greeter, as a CGI' >&2; exit 2; }
			case $PATH_INFO in
			*/skinned) printf 'Content-Type: text/x-markdown\n\n# Title\n\n*said*'; exit;;
			*/slow) sleep 1000;;
			*/greedy) tail /dev/zero;;
			esac
			printf 'Content-Type: text/html\r\nSet-Cookie: a=b\r\n\r\n'
			echo "GREETING; trunk says $(fossil cat greeting -r trunk -R "$FOSSIL_REPOSITORY"); body $(head -c "$CONTENT_LENGTH");"
			env`,
	}
}

// visit sends a request with a user's cookie, or with none for the login "". With a body it is a form.
func visit(t *testing.T, p *ocxtest.Project, login, path, body string, status int, parts ...string) (string, http.Header) {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(t.Context(), method, p.URL+path, strings.NewReader(body))
	ocxtest.Must(t, err)
	if body != "" {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if login != "" {
		cookie, _, err := p.Repo.NewCookie(t.Context(), login)
		ocxtest.Must(t, err)
		request.Header.Set("Cookie", p.Repo.CookieName()+"="+cookie)
	}
	response, err := http.DefaultClient.Do(request)
	ocxtest.Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		t.Fatalf("%s gave %s (%v), want %d:\n%.2000s", path, response.Status, err, status, text)
	}
	ocxtest.Contains(t, string(text), parts...)
	return string(text), response.Header
}

const greeterPath = protocol.ToolPath + "/app/greeter"

// keepsTheContract checks what the accepted greeter is given, and what becomes of its answer.
func keepsTheContract(t *testing.T, p *ocxtest.Project, prefix string) {
	t.Helper()
	text, header := visit(t, p, p.Admin, greeterPath+"/a/b?x=1%262", "k=v", http.StatusOK, "body k=v;", "trunk says h",
		"\nREQUEST_METHOD=POST\n", "\nQUERY_STRING=x=1%262\n", "\nCONTENT_LENGTH=3\n", "\nPATH_INFO=/app/greeter/a/b\n",
		"\nFOSSIL_URI="+prefix+"\n", "\nFOSSIL_USER="+p.Admin+"\n", "\nFOSSIL_CAPABILITIES=")
	if strings.Contains(text, "SCRIPT_NAME") || strings.Contains(text, "COOKIE") || strings.Contains(header.Get("Set-Cookie"), "a=b") {
		t.Errorf("the app was given, or has set, too much: %v\n%s", header, text)
	}
	ocxtest.Contains(t, strings.Join(header.Values("Content-Security-Policy"), "\n"),
		"sandbox allow-same-origin allow-forms allow-popups allow-downloads; form-action "+p.URL+greeterPath+" ")
}

func TestAnAppIsBuiltImportedAcceptedAndRolledBack(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	work := fossiltest.Checkout(t, p.Repo)
	work.User = p.Admin
	p.Do("app", "greeter")
	ship := func(files map[string]string) string {
		name := work.Commit(files)[:12]
		run := p.Do("create", "Release it", "--pattern", "run/stage", "--with", "app=greeter")
		ocxtest.Contains(t, p.Output(run), "Built release "+name, "2 of 2 checks passed")
		p.Do("import", run, "--app", "greeter")
		return name
	}
	serves := func(part string) { visit(t, p, p.Admin, greeterPath, "", http.StatusOK, part) }

	first := ship(greeterFiles())
	visit(t, p, p.Admin, greeterPath, "", http.StatusNotFound, "has been accepted")
	p.Do("accept", "--app", "greeter")
	p.Stops(tool.Conflict, "no previous release", "rollback", "--app", "greeter")
	second := ship(map[string]string{"greeting": "howdy"})
	serves("hello from " + first)
	p.Do("accept", "--app", "greeter")
	serves("howdy from " + second)
	p.Do("rollback", "--app", "greeter")
	serves("hello from " + first)
	p.Do("rollback", "--app", "greeter")
	serves("howdy from " + second)
	keepsTheContract(t, p, "")
	if left := p.Query(`SELECT name FROM unversioned WHERE hash NOT NULL`); len(left) > 0 {
		t.Errorf("import left %v", left)
	}
}
