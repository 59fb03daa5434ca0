//go:build toolchains

package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"ocx/internal/ocxtest"
)

// A packageHost is a registry on loopback.
type packageHost struct {
	*httptest.Server
	files     map[string]string // by path; filled before the first request
	downloads atomic.Int32      // of archives
}

func newPackageHost(t *testing.T, start func(http.Handler) *httptest.Server) *packageHost {
	h := &packageHost{files: map[string]string{}}
	h.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("a credential came with %s", r.URL)
		}
		content, ok := h.files[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		if strings.HasSuffix(r.URL.Path, ".zip") || strings.HasSuffix(r.URL.Path, ".tgz") {
			h.downloads.Add(1)
		}
		w.Header().Set("Cache-Control", "max-age=3600")
		fmt.Fprint(w, content)
	}))
	t.Cleanup(h.Close)
	return h
}

// buildsTwice imports a project, and has two runs pass its tests, of which only the first may download.
func buildsTwice(t *testing.T, p *ocxtest.Project, program string, host *packageHost, files map[string]string, passed string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Fatalf("this test needs %s: %v", program, err)
	}
	for name, content := range files {
		p.Write("source/"+name, content)
	}
	git := exec.Command("sh", "-ec", "git init -q -b main; git add .; git -c user.name=a -c user.email=a@example.com commit -qm first")
	git.Dir, git.Env = filepath.Join(p.Home, "source"), p.Command().Env
	if out, err := git.CombinedOutput(); err != nil {
		t.Fatalf("git: %v\n%s", err, out)
	}
	p.Start(git.Dir)
	page, err := p.Repo.Artifact(t.Context(), environmentOf(p).Version)
	ocxtest.Must(t, err)
	if strings.Contains(page.Text, "hunter2") {
		t.Errorf("the draft holds a credential:\n%s", page.Text)
	}
	for range 2 {
		run := p.Send(p.Checkout(`sh -c "$OCX_TEST"`, "environment=true"))
		ocxtest.Contains(t, p.Output(run), passed)
		if n := host.downloads.Load(); n != 1 {
			t.Errorf("the dependency has been downloaded %d times, want once", n)
		}
		if ended, _ := p.Ended(run); ended.Workspace != "removed" {
			t.Errorf("the workspace was %s", ended.Workspace)
		}
	}
}

// goSum is the hash that go.sum holds for these files.
func goSum(files map[string]string) string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(sum, "%x  %s\n", sha256.Sum256([]byte(files[name])), name)
	}
	return "h1:" + base64.StdEncoding.EncodeToString(sum.Sum(nil))
}

func TestEnvironmentBuildsGo(t *testing.T) {
	t.Parallel()
	const mod = "module example.com/answer\n"
	module := map[string]string{
		"example.com/answer@v1.0.0/go.mod":    mod,
		"example.com/answer@v1.0.0/answer.go": "package answer\n\nconst It = 42\n",
	}
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	for name, content := range module {
		w, err := archive.Create(name)
		ocxtest.Must(t, err)
		fmt.Fprint(w, content)
	}
	ocxtest.Must(t, archive.Close())
	host := newPackageHost(t, httptest.NewServer)
	host.files["/example.com/answer/@v/v1.0.0.info"] = `{"Version": "v1.0.0"}`
	host.files["/example.com/answer/@v/v1.0.0.mod"] = mod
	host.files["/example.com/answer/@v/v1.0.0.zip"] = zipped.String()

	p := ocxtest.New(t)
	p.Write(".config/go/env", "GOSUMDB=off\nGOPROXY="+strings.Replace(host.URL, "//", "//me:hunter2@", 1)+"\n")
	buildsTwice(t, p, "go", host, map[string]string{
		"go.mod": "module example.com/app\n\ngo 1.21\n\nrequire example.com/answer v1.0.0\n",
		"go.sum": "example.com/answer v1.0.0 " + goSum(module) + "\nexample.com/answer v1.0.0/go.mod " + goSum(map[string]string{"go.mod": mod}) + "\n",
		"app_test.go": `package app
			import ("testing"; "example.com/answer")
			func TestIt(t *testing.T) { if answer.It != 42 { t.Fail() } }`,
	}, "ok  \texample.com/app")
}

func TestEnvironmentBuildsNode(t *testing.T) {
	t.Parallel()
	buildsNode(t, ocxtest.New(t), newPackageHost(t, httptest.NewServer), "")
}

// The bundle that holds the registry's certificate lies where no sandbox can see it.
func TestEnvironmentTrustsAPrivateCertificate(t *testing.T) {
	t.Parallel()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	ocxtest.Must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "localhost"}, DNSNames: []string{"localhost"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	ocxtest.Must(t, err)
	host := newPackageHost(t, func(h http.Handler) *httptest.Server {
		server := httptest.NewUnstartedServer(h)
		server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
		server.StartTLS()
		server.URL = strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
		return server
	})
	p := ocxtest.New(t)
	buildsNode(t, p, host, "cafile="+p.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))))
}

func buildsNode(t *testing.T, p *ocxtest.Project, host *packageHost, setting string) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for name, content := range map[string]string{"package.json": `{"name": "answer", "version": "1.0.0"}`, "index.js": "module.exports = 42"} {
		ocxtest.Must(t, archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(content))}))
		fmt.Fprint(archive, content)
	}
	ocxtest.Must(t, archive.Close())
	ocxtest.Must(t, compressor.Close())
	sum := sha512.Sum512(packed.Bytes())
	host.files["/answer-1.0.0.tgz"] = packed.String()
	host.files["/answer"] = fmt.Sprintf(`{"name": "answer", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "answer", "version": "1.0.0",
		"dist": {"tarball": "%s/answer-1.0.0.tgz", "integrity": "sha512-%s"}}}}`, host.URL, base64.StdEncoding.EncodeToString(sum[:]))

	_, address, _ := strings.Cut(host.URL, ":")
	p.Write(".npmrc", fmt.Sprintf("registry=%s/\n%s/:_authToken=hunter2\n%s\n", host.URL, address, setting))
	buildsTwice(t, p, "npm", host, map[string]string{
		".gitignore":   "node_modules\n",
		"package.json": `{"name": "app", "version": "1.0.0", "dependencies": {"answer": "1.0.0"}, "scripts": {"test": "node test.js"}}`,
		"test.js":      "console.log('the answer is', require('answer'))",
	}, "the answer is 42")
}
