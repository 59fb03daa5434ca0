//go:build browser

package e2e

import (
	"testing"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/release"
)

func TestABrowserConfinesAnApp(t *testing.T) {
	p := ocxtest.Up(t)
	work := fossiltest.Checkout(t, p.Repo)
	work.User = p.Admin
	work.Commit(map[string]string{
		release.PlanFile: `{"releases": [{"name": "greeter", "file": "page.sh"}]}`,
		"page.sh": `#!/bin/sh
			[ "$REQUEST_METHOD" ] || exec echo usage: greeter
			case $PATH_INFO in
			*/skinned) exec printf 'Content-Type: text/html\n\n<div class="fossil-doc" data-title="T"><b id=mark>still</b><script src="%s.js"></script></div>' "/ext/ocx2-cgi$PATH_INFO" ;;
			*.js) exec printf 'Content-Type: text/javascript\n\ndocument.querySelector("#mark").textContent = "scripted"' ;;
			esac
			printf 'Content-Type: text/html\n\n'
			echo "<h1>$REQUEST_METHOD from $FOSSIL_USER</h1><p>still</p><script>document.querySelector('p').textContent = 'scripted'</script>"
			echo '<form method=post><button id=own>in</button></form>'`,
	})
	p.Do("stage", work.Path, "--app", "greeter", "-R", p.Repository)
	p.Do("accept", "--app", "greeter")
	b := newBrowser(t)
	b.open(p.SignIn)
	b.open(p.URL + greeterPath + "/")
	b.sees("h1", "GET from "+p.Admin)
	b.sees("p", "still")
	b.click("#own")
	b.sees("h1", "POST from "+p.Admin)

	p.Do("app", "greeter", "--scripts")
	b.open(p.URL + greeterPath + "/")
	b.sees("p", "scripted")
	b.open(p.URL + greeterPath + "/skinned")
	b.sees("#mark", "scripted")
}
