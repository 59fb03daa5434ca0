package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"html"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"ocx/internal/client"
	"ocx/internal/ocxtest"
)

// A registration is what `register` answers.
type registration struct {
	Login, Credentials, Link string
	Approved                 bool
}

// joinAs has a machine ask for a login, which the project's admin approves.
func joinAs(machine, admin *ocxtest.Project, address string, args ...string) registration {
	asked := ocxtest.Call[registration](machine, append([]string{"register", address}, args...)...)
	admin.Do("approve", asked.Link)
	return asked
}

func startDaemon(machine *ocxtest.Project) *exec.Cmd {
	daemon := machine.Command("--json", "daemon")
	machine.Serve(daemon, new(any))
	return daemon
}

func savedLogin(t *testing.T, file string) client.Credentials {
	t.Helper()
	credentials, err := client.ReadCredentials(file)
	ocxtest.Must(t, err)
	return credentials
}

// sparePort returns the port of an [ocxtest.Address].
func sparePort(t *testing.T) string {
	t.Helper()
	_, port, _ := net.SplitHostPort(ocxtest.Address(t))
	return port
}

// A privateCA issues certificates for localhost, as cert.pem and key.pem in a project's folder.
type privateCA struct {
	t    *testing.T
	p    *ocxtest.Project
	file string
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

func newPrivateCA(t *testing.T, p *ocxtest.Project) *privateCA {
	ca := &privateCA{t: t, p: p}
	ca.cert, ca.key = ca.sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: "authority"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	ca.file = ca.write("ca.pem", "CERTIFICATE", ca.cert.Raw)
	ca.issue("first")
	return ca
}

func (ca *privateCA) sign(template *x509.Certificate) (*x509.Certificate, *ecdsa.PrivateKey) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	ocxtest.Must(ca.t, err)
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	parent, signer := ca.cert, ca.key
	if parent == nil {
		parent, signer = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	ocxtest.Must(ca.t, err)
	cert, err := x509.ParseCertificate(der)
	ocxtest.Must(ca.t, err)
	return cert, key
}

func (ca *privateCA) write(name, kind string, der []byte) string {
	return ca.p.Write(name, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
}

func (ca *privateCA) issue(name string) {
	cert, key := ca.sign(&x509.Certificate{Subject: pkix.Name{CommonName: name}, DNSNames: []string{"localhost"}})
	der, err := x509.MarshalPKCS8PrivateKey(key)
	ocxtest.Must(ca.t, err)
	ca.write("cert.pem", "CERTIFICATE", cert.Raw)
	ca.write("key.pem", "PRIVATE KEY", der)
}

// machine returns another machine, which trusts the authority.
func (ca *privateCA) machine() *ocxtest.Project {
	m := ocxtest.New(ca.t)
	m.Env = []string{"SSL_CERT_FILE=" + ca.file}
	return m
}

// A guest is a browser with no scripts.
type guest struct {
	*http.Client
	t *testing.T
}

// newGuest trusts ca, unless that is nil.
func newGuest(t *testing.T, ca *privateCA) guest {
	trusted := x509.NewCertPool()
	if ca != nil {
		trusted.AddCert(ca.cert)
	}
	jar, err := cookiejar.New(nil)
	ocxtest.Must(t, err)
	return guest{&http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: trusted}}}, t}
}

// A sight is where a guest ended up.
type sight struct {
	status          int
	url, body, cert string
}

// visit gets a page or, given a form, posts that as the page's own site would.
func (g guest) visit(address string, form url.Values) sight {
	g.t.Helper()
	r, err := http.NewRequestWithContext(g.t.Context(), http.MethodGet, address, strings.NewReader(form.Encode()))
	ocxtest.Must(g.t, err)
	if form != nil {
		r.Method, r.Header = http.MethodPost, http.Header{
			"Content-Type": {"application/x-www-form-urlencoded"}, "Origin": {r.URL.Scheme + "://" + r.URL.Host}, "Referer": {address},
		}
	}
	response, err := g.Do(r)
	ocxtest.Must(g.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	ocxtest.Must(g.t, err)
	seen := sight{status: response.StatusCode, url: response.Request.URL.String(), body: string(body)}
	if response.TLS != nil {
		seen.cert = response.TLS.PeerCertificates[0].Subject.CommonName
	}
	return seen
}

// is checks whom a project takes the guest for.
func (g guest) is(base, login string) {
	g.t.Helper()
	body := g.visit(base+"/ext/ocx2-cgi/echo?word=x&json=true", nil).body
	if strings.Contains(body, `"login":"`+login+`"`) || login == "" && strings.Contains(body, `"ok":true`) && !strings.Contains(body, `"login"`) {
		return
	}
	g.t.Errorf("want to be %q at %s: %s", login, base, body)
}

// press opens a link, and sends the last form on its page that posts as it stands.
func (g guest) press(link string) sight {
	g.t.Helper()
	page, form := g.visit(link, nil).body, url.Values{}
	start := strings.LastIndex(page, ` method="post"`)
	if start < 0 {
		g.t.Fatalf("no form in:\n%.3000s", page)
	}
	fields, _, _ := strings.Cut(page[start:], "</form>")
	for _, m := range regexp.MustCompile(`<input[^>]* name="([^"]*)"[^>]* value="([^"]*)"`).FindAllStringSubmatch(fields, -1) {
		form.Add(m[1], html.UnescapeString(m[2]))
	}
	address, _, _ := strings.Cut(link, "?")
	return g.visit(address, form)
}
