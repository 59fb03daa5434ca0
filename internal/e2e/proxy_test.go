//go:build proxy

package e2e

import (
	"bufio"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
)

// The locations and routes are those of docs/operating.md. The one passes the prefix on, and the other cuts it off.
const (
	nginxConfig = `daemon off; master_process off; pid HOME/nginx.pid; error_log stderr;
events {}
http {
	access_log off;
	client_body_temp_path HOME/body; proxy_temp_path HOME/proxy;
	fastcgi_temp_path HOME/fastcgi; uwsgi_temp_path HOME/uwsgi; scgi_temp_path HOME/scgi;
	server {
		listen 127.0.0.1:FRONT ssl http2;
		ssl_certificate HOME/cert.pem; ssl_certificate_key HOME/key.pem;
		location /ocx {
			proxy_pass http://127.0.0.1:BACK;
			proxy_http_version 1.1;
			proxy_set_header Upgrade $http_upgrade;
			proxy_set_header Connection $http_connection;
			proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
			proxy_buffering off;
			proxy_read_timeout 10m;
			client_max_body_size 512m;
		}
	}
}
`
	caddyConfig = `{
	admin off
	auto_https off
	servers {
		protocols h1 h2
	}
}
https://localhost:FRONT {
	bind 127.0.0.1
	tls HOME/cert.pem HOME/key.pem
	@ocx path /ocx /ocx/*
	handle @ocx {
		uri strip_prefix /ocx
		reverse_proxy 127.0.0.1:BACK
	}
}
`
)

func TestBehindNginx(t *testing.T) {
	behind(t, nginxConfig, func(file string) *exec.Cmd { return exec.Command("/usr/sbin/nginx", "-e", "stderr", "-c", file) })
}

func TestBehindCaddy(t *testing.T) {
	behind(t, caddyConfig, func(file string) *exec.Cmd {
		return exec.Command("caddy", "run", "--adapter", "caddyfile", "--config", file)
	})
}

func behind(t *testing.T, config string, command func(file string) *exec.Cmd) {
	t.Parallel()
	p, port, back := ocxtest.New(t), sparePort(t), sparePort(t)
	ca, origin := newPrivateCA(t, p), "https://localhost:"+port
	address := origin + "/ocx"
	p.Do("project", "one")
	site := serveProjects(p, "--listen", "127.0.0.1:"+back, "--url", address, "--trust-proxy", "127.0.0.1").Projects[0]
	p.Repository, p.Repo = site.Repository, fossiltest.Open(t, site.Repository)

	proxy := command(p.Write("proxy.conf", strings.NewReplacer("HOME", p.Home, "FRONT", port, "BACK", back).Replace(config)))
	log, err := os.OpenFile(filepath.Join(p.Home, "log"), os.O_APPEND|os.O_WRONLY, 0)
	ocxtest.Must(t, err)
	defer log.Close()
	proxy.Env, proxy.Stderr = []string{"HOME=" + p.Home}, log
	ocxtest.Must(t, proxy.Start())
	t.Cleanup(func() { ocxtest.Kill(proxy) })
	ocxtest.WaitFor(t, "the proxy to listen", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})

	// An admin signs in, and presses the links of a node and a person.
	admin, machine, person := newGuest(t, ca), ca.machine(), ca.machine()
	if seen := admin.visit(site.SignIn, nil); seen.url != address+"/ext/ocx2-cgi/console" || seen.status != http.StatusOK {
		t.Fatalf("signing in led to %s: %d", seen.url, seen.status)
	}
	if outside, _ := url.Parse(origin + "/other"); len(admin.Jar.Cookies(outside)) > 0 {
		t.Errorf("%s would get %v", outside, admin.Jar.Cookies(outside))
	}
	admin.press(ocxtest.Call[registration](machine, "register", address, "--login", "far").Link)
	admin.press(ocxtest.Call[registration](person, "register", address, "--as", "person", "--login", "ann").Link)
	p.Do("environment", "--node", "far")
	startDaemon(machine)

	// Her run commits, and she sees its output while it runs.
	run := person.Do("create", `echo x >x; fossil add x; fossil commit -m far --branch "$USER"; echo so far; sleep 600`, "--pattern", "run/shell", "--node", "far")
	follow := person.Command("logs", run, "--follow")
	out, err := follow.StdoutPipe()
	ocxtest.Must(t, err)
	ocxtest.Must(t, follow.Start())
	defer ocxtest.Kill(follow)
	seen := false
	for lines := bufio.NewScanner(out); !seen && lines.Scan(); {
		seen = lines.Text() == "so far"
	}
	if hash, _, _ := p.Checkin("far"); !seen || hash == "" {
		t.Fatalf("the run's output was seen: %t; its check-in is %q", seen, hash)
	}
	ann := newGuest(t, ca)
	ann.visit(ocxtest.Call[struct{ Link string }](person, "open").Link, nil)
	ann.is(address, "ann")
	ocxtest.Contains(t, ann.visit(address+"/timeline", nil).body, `href="/ocx/info/`)
	for from, want := range map[string]bool{origin: true, "https://elsewhere.invalid": false} {
		socket, _, err := websocket.Dial(t.Context(), address+"/ext/ocx2-cgi/live/output?run="+run, //nolint:bodyclose // Dial closes it.
			&websocket.DialOptions{HTTPClient: &http.Client{Jar: ann.Jar, Transport: ann.Transport}, HTTPHeader: http.Header{"Origin": {from}}})
		if (err == nil) != want {
			t.Fatalf("a WebSocket from %s: %v", from, err)
		}
		for text := ""; want && !strings.Contains(text, "so far"); {
			_, message, err := socket.Read(t.Context())
			ocxtest.Must(t, err)
			text += string(message)
		}
		if want {
			ocxtest.Must(t, socket.CloseNow())
		}
	}
	person.Do("stop", run)
	p.Ended(run)
}

func TestSystemdTakesTheUnits(t *testing.T) {
	t.Parallel()
	p := ocxtest.New(t)
	program, err := os.ReadFile(ocxtest.Binary)
	ocxtest.Must(t, err)
	odd := p.Write("50% of $HOME é/ocx", string(program))
	ocxtest.Must(t, os.Chmod(odd, 0o700))
	for _, role := range []string{"up", "serve", "daemon"} {
		for _, scope := range []string{"system", "user"} {
			write := p.Command("service", role, "--scope", scope, "--into", scope, "--root", `a "b" \c 'd' %h $e ;`)
			write.Path = odd
			if out, err := write.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			verify := exec.Command("systemd-analyze", "verify", "--man=no", "--"+scope, filepath.Join(p.Home, scope, "ocx-"+role+".service"))
			verify.Env = []string{"HOME=" + p.Home, "XDG_RUNTIME_DIR=" + p.Home}
			if out, err := verify.CombinedOutput(); err != nil || strings.Contains(string(out), "ocx") {
				t.Errorf("the %s unit for %s: %v: %s", scope, role, err, out)
			}
		}
	}
}
