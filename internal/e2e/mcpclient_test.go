//go:build mcpclient

package e2e

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"ocx/internal/ocxtest"
)

func TestTheOfficialClientConnects(t *testing.T) {
	installed := os.Getenv("OCX_TEST_MCP_CLIENT")
	if installed == "" {
		t.Fatal("OCX_TEST_MCP_CLIENT is not set; run scripts/test-all with_the_official_mcp_client")
	}
	for name, path := range map[string]string{"at the top": "", "under a path": "/team"} {
		t.Run(name, func(t *testing.T) {
			p, user := upConnector(t, path)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			client := exec.CommandContext(ctx, "node", "testdata/mcpclient.cjs", p.URL, oauthRedirect)
			client.Env, client.Stderr = []string{"NODE_PATH=" + filepath.Join(installed, "node_modules")}, t.Output()
			in, err := client.StdinPipe()
			ocxtest.Must(t, err)
			out, err := client.StdoutPipe()
			ocxtest.Must(t, err)
			ocxtest.Must(t, client.Start())
			said := bufio.NewScanner(out)
			if said.Scan() {
				fmt.Fprintln(in, user.decide(said.Text()).Get("code"))
				in.Close()
			}
			said.Scan()
			ocxtest.Must(t, client.Wait())
			if sender := p.Said(said.Text(), "Said aloud.").Sender; sender != "voice" {
				t.Errorf("the ticket is from %s", sender)
			}
		})
	}
}
