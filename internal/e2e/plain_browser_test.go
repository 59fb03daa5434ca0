//go:build browser

package e2e

import (
	"testing"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/protocol"
)

func TestABrowserRunsNoCommittedScriptUnderPlainFossil(t *testing.T) {
	s := newPlainSite(t)
	s.setUp()
	const page = `<b id=mark>still</b><script src="/old/doc/tip/x.js"></script><script>document.querySelector("#mark").textContent = "inline"</script>`
	fossiltest.Checkout(t, s.Repo).Commit(map[string]string{
		"x.js":         `document.querySelector("#mark").textContent = "scripted"`,
		"page.html":    page,
		"page.txt":     page,
		"skinned.html": `<div class="fossil-doc" data-title="T">` + page + `</div>`,
	})
	b := newBrowser(t, "Content Security Policy")
	b.open(s.URL + "/login")
	b.write("#u", s.Admin)
	b.write("#p", fossiltest.Password(s.Admin)+"\r")
	b.until(`!location.pathname.endsWith("/login")`)
	for _, path := range []string{"/doc/tip/page.html", "/doc/tip/skinned.html", "/raw?ci=tip&filename=page.txt&m=text/html"} {
		b.open(s.URL + path)
		b.until(`document.readyState == "complete"`)
		b.sees("#mark", "still")
	}

	// OCX's own script still runs: it is what brings a page up to date.
	b.open(s.URL + protocol.ToolPath + "/status")
	s.AddUser(s.Node, "goC4wN")
	s.Do("create", "sent-meanwhile", "--pattern", s.Pattern(s.Shell("true")), "--login", s.Node)
	b.sees("#ocx-page", "sent-meanwhile")
}
