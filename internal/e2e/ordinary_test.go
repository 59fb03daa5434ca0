package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"ocx/internal/ocxtest"
)

// ownServer is the start of a script that serves port 3000 on all the sandbox's addresses, and waits until that answers.
const ownServer = `perl -MIO::Socket::IP -e '$SIG{CHLD} = "IGNORE";
	($server) = grep $_, map IO::Socket::IP->new(LocalHost => $_, LocalPort => 3000, Listen => 9, V6Only => 0), "::", "0.0.0.0";
	while ($c = $server->accept) { next if fork; while (<$c>) { last if /^\r$/ } print $c "HTTP/1.0 200 OK\r\n\r\nown\n"; exit } continue { close $c }' &
	until curl -so /dev/null localhost:3000; do sleep 0.05; done; `

func TestLocalhostIsTheSandboxsOwn(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	serve := func(text string) string {
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, text) }))
		t.Cleanup(s.Close)
		return s.Listener.Addr().String()
	}
	allowed, other := serve("allowed"), serve("other")
	hosts := "localhost 127.0.0.1 0.0.0.0 app.localhost"
	if addresses, _ := os.ReadFile("/proc/net/if_inet6"); len(addresses) > 0 {
		hosts += " [::1]"
	}
	// Each host is asked as the variables say, through the proxy, in a tunnel, and directly.
	script := ownServer + `set -f; for host in ` + hosts + `; do
			curl -sS $host:3000; curl -sS --noproxy '' $host:3000; curl -sSp --noproxy '' $host:3000; curl -sS --noproxy '*' $host:3000
		done
		bash -c ': </dev/tcp/app.localhost/3000' && echo own # unlike curl, it has the system look the name up
		curl -s ` + allowed + `; curl -s ` + other + ` || echo refused; curl -s --noproxy '' ` + other + ` || echo refused`
	own := strings.Repeat("own\n", 4*len(strings.Fields(hosts))+1)
	for allow, want := range map[string]string{
		"example.test": own + "refused\nrefused\n",
		allowed:        own + "allowed\nrefused\nrefused\n",
	} {
		run := p.Send(p.Shell(script, `sandbox.network={"allow":["`+allow+`"]}`))
		if _, out := p.Ended(run); out.Stdout != want {
			t.Errorf("with %s allowed, the run printed:\n%s%s", allow, out.Stdout, out.Stderr)
		}
		if out, _ := p.Text("status", run); strings.Contains(out, "--allow") {
			t.Errorf("status suggests a port of the node:\n%s", out)
		}
	}
}

func TestTemporaryFilesLieOnDiskUntilTheSandboxEnds(t *testing.T) {
	t.Parallel()
	n := upNode(t, "")
	// No user but root can remove a folder of mode 0 without changing it first.
	script := `mkdir -p /tmp/shut/in && chmod 0 /tmp/shut && touch /var/tmp/made; ` + awaitGo
	made := func(run string) []string {
		found, err := filepath.Glob(filepath.Join(n.folder(run).Scratch(), "*", "made"))
		ocxtest.Must(t, err)
		return found
	}
	for _, crash := range []bool{false, true} {
		run := n.Send(n.Shell(script))
		ocxtest.WaitFor(t, "a file of /tmp in the run's folder", func() bool { return len(made(run)) == 1 })
		if crash {
			n.signal(run, syscall.SIGKILL)
		} else {
			n.release(run)
		}
		n.Ended(run)
		if left, _ := os.ReadDir(n.folder(run).Scratch()); len(left) > 0 {
			t.Errorf("with crash %t, %v is left", crash, left)
		}
	}
}

func TestAPatternsFilesLieAmongThoseOfEtc(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	out := p.Output(p.Send(p.Shell(`cat /etc/ssl/own /etc/debian_version; test -s /etc/ssl/openssl.cnf && test -d /etc/ssl/certs &&
		! touch /etc/ssl/openssl.cnf && ! touch /etc/new && sh -lc 'command -v ocx' >/dev/null`,
		`sandbox.created_files=[{"at":"/etc/ssl/own","text":"beside\n"},{"at":"/etc/debian_version","text":"instead\n"}]`)))
	if out != "beside\ninstead\n" {
		t.Errorf("the run printed %q", out)
	}
}
