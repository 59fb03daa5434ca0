package e2e

import (
	"net/http"
	"testing"
)

func TestTheRosterInTheConsole(t *testing.T) {
	t.Parallel()
	p := kitProject(t)
	p.AddUser("dana", "gjo4")
	s := newSurfer(t, p.URL).logIn("dana")
	s.open("roster", http.StatusOK, "has no bots")
	run := startedBy(t, p, "bot", "create", "api", "--harness", "mirror", "--charter", "Keeps <b>it</b>.", "--prompt", "Work.", "--allow", "Bash(go test:*)")
	p.Do("wiki-edit", "bot/aaa", "", "{broken")
	s.open("roster", http.StatusOK, "roster?bot=api", "main: Work.", "status?run="+run, "bot/aaa")
	s.open("roster?bot=api", http.StatusOK, "Keeps &lt;b&gt;it", "Bash(go test:*)", "approval level auto")
	s.open("roster?bot=aaa", http.StatusOK, "must mend")
	s.open("roster?bot=nobody", http.StatusNotFound, "no bot")
}
