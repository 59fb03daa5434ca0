package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

func TestShellHasTheEnvironment(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "reached") }))
	defer host.Close()
	pushWikiPage(n.Project, n.Admin, protocol.EnvironmentPage, fmt.Sprintf(`{"nodes": [%q], "env": {"WORD": "given"},
		"caches": {"c": "/cache"}, "setup": "echo noise; echo $USER >>/cache/users; exit 3"}`, n.Node))
	n.Do("environment", "--allow", host.Listener.Addr().String())
	script := `echo "got $WORD $(curl -s ` + host.URL + `) $(grep -sc . /cache/users)"`
	dana := n.AddUser("dana", "goi4R")

	// Each finds only its own line in the cache, so a holder of R feeds nothing to an admin's runs.
	for _, as := range [][]string{{dana}, nil} {
		_, out := n.ends(n.Do(append([]string{"create", script, "--pattern", "run/shell"}, as...)...), 1, "exited 0")
		if out.Stdout != "got given reached 1\n" {
			t.Errorf("with %v, the script printed %q", as, out.Stdout)
		}
		ocxtest.Contains(t, out.Stderr, "noise\n", "setup failed with status 3")
	}

	isolated := ocxtest.Call[struct {
		Run     string
		Without bool `json:"without_environment"`
	}](n.Project, "create", script, "--pattern", "run/shell", "--set", "limits.wall=10m", dana)
	if _, out := n.ends(isolated.Run, 1, "exited 0"); out != (protocol.Output{Stdout: "got\n"}) || !isolated.Without {
		t.Errorf("an isolated run printed %+v, and its sender was told %t", out, isolated.Without)
	}

	n.ends(n.Do("create", "build", "--pattern", "run/build"), 1, "failed")
}
