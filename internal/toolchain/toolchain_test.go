package toolchain

import (
	"encoding/pem"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func projectOf(files map[string]string) Project {
	return Project{slices.Collect(maps.Keys(files)), func(name string) ([]byte, error) { return []byte(files[name]), nil }}
}

// machine leaves a test only these scripts, by their paths under a new home folder, whose bin is the PATH.
func machine(t *testing.T, scripts map[string]string) (home string) {
	home = t.TempDir()
	for name, value := range map[string]string{"HOME": home, "PATH": home + "/bin", "SSL_CERT_FILE": "", "NODE_EXTRA_CA_CERTS": ""} {
		t.Setenv(name, value)
	}
	for name, script := range scripts {
		write(t, filepath.Join(home, name), "#!/bin/sh\ntest \"$PWD\" = / || exit 9\n"+script)
	}
	return home
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func notes(t *testing.T, d Draft, part string) {
	t.Helper()
	if !strings.Contains(strings.Join(d.Notes, "\n"), part) {
		t.Errorf("no note says %q: %q", part, d.Notes)
	}
	if all := fmt.Sprint(d); strings.Contains(all, "hunter2") {
		t.Errorf("the draft holds a credential: %s", all)
	}
}

func TestGoProxies(t *testing.T) {
	for _, c := range []struct{ setting, want, allow string }{
		{"https://a.example,direct", "https://a.example,direct", "a.example"},
		{"A.example/go|https://b.example:8443,off", "https://A.example/go|https://b.example:8443,off", "a.example b.example:8443"},
		{"https://me:hunter2@a.example/go?token=hunter2", "https://a.example/go", "a.example"},
		{"https://me:12/hunter2@a.example,direct", "direct", ""},
		{"https://a.example/hunter2hunter2hunter2/go,direct", "direct", ""},
		{"http://127.0.0.1:3000,file:///modules", "http://LOCALHOST:3000", "localhost:3000"},
		{"http://[::1]", "http://LOCALHOST", "localhost"},
	} {
		var d drafter
		same(t, c.setting, d.goProxies(c.setting), c.want)
		same(t, c.setting+" allows", strings.Join(d.Allow, " "), c.allow)
		notes(t, d.Draft, "")
	}
}

func TestGo(t *testing.T) {
	machine(t, map[string]string{"bin/go": `echo '{"GOPROXY": "https://a.example", "GOSUMDB": "sums.example+01+key", "GONOSUMDB": "b.example"}'`})
	d := projectOf(map[string]string{"go.mod": ""}).Draft(t.Context())
	same(t, "allow", d.Allow, []string{"a.example", "sums.example"})
	same(t, "env", d.Env, map[string]string{
		"GOPROXY": "https://a.example", "GOSUMDB": "sums.example+01+key", "GONOSUMDB": "b.example",
		"GOMODCACHE": d.Caches["go-mod"], "GOCACHE": d.Caches["go-build"],
	})
}

func TestGoWorkspaceWithNoModuleAtItsTop(t *testing.T) {
	dir, files := t.TempDir(), map[string]string{"go.work": "go 1.22\nuse ./a\n", "a/go.mod": "module a\ngo 1.22\n", "a/b/b.go": "package b\n"}
	for name, content := range files {
		write(t, filepath.Join(dir, name), content)
	}
	test := projectOf(files).Draft(t.Context()).Test
	// Listing takes the same patterns as testing, and compiles nothing.
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", strings.Replace(test, "go test", "go list", 1))
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=", "GOFLAGS=")
	if out, err := cmd.CombinedOutput(); string(out) != "a/b\n" {
		t.Errorf("%s finds %q: %v", test, out, err)
	}
}

func TestNodeUnderAHomeFolder(t *testing.T) {
	const npm = ".nvm/versions/node/v22.0.0/bin/npm"
	home := machine(t, map[string]string{npm: `echo '{"registry": "https://me:hunter2@a.example/", "@us:registry": "http://b.example:81/",
		"//a.example/:_authToken": "hunter2", "cafile": "'$HOME'/ca.pem"}'`})
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("public")}))
	write(t, home+"/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("private")}))+certificate)
	d := projectOf(map[string]string{"package.json": "\ufeff{\"scripts\": {\"test\": \"jest\"}}\r\n", "package-lock.json": ""}).Draft(t.Context())
	same(t, "programs", d.Programs, []string{filepath.Join(home, npm)})
	same(t, "allow", d.Allow, []string{"b.example:81", "a.example"})
	same(t, "commands", []string{d.Setup, d.Test}, []string{"npm ci", "npm test"})
	same(t, "files", d.Files, map[string]string{
		"/ocx/npm-cafile.pem": certificate,
		"/ocx/npmrc":          "audit=false\nfund=false\nupdate-notifier=false\n@us:registry=http://b.example:81/\ncafile=/ocx/npm-cafile.pem\nregistry=https://a.example/\n",
	})
	notes(t, d, "holds a credential")
}

func TestPython(t *testing.T) {
	machine(t, map[string]string{"bin/python3": `case "$*" in
		*"config list") echo "global.extra-index-url='https://hunter2@b.example/simple'" ;;
		*--help) printf -- '-i, --index-url <url>  Base URL (default\n  https://a.example/simple). More.' ;;
		*--dry-run*) echo '{"install": [{"download_info": {"url": "https://files.example/pip.whl?hunter2"}}]}' ;;
		esac`})
	d := projectOf(map[string]string{"pyproject.toml": "[project]\r\n[tool.pytest]\r\n"}).Draft(t.Context())
	same(t, "allow", d.Allow, []string{"b.example", "a.example", "files.example"})
	same(t, "index", d.Env["PIP_INDEX_URL"], "https://a.example/simple")
	same(t, "setup", d.Setup, `python3 -m venv "$VIRTUAL_ENV" && "$VIRTUAL_ENV/bin/python" -m pip install -q -e . pytest`)
	notes(t, d, "holds a credential")
}

func TestWhatCannotBeAskedIsLeftOut(t *testing.T) {
	home := machine(t, map[string]string{"bin/go": "echo hunter2 >&2; exit 1", ".cargo/bin/cargo": "", ".cargo/bin/rustc": ""})
	p := projectOf(map[string]string{"go.mod": "", "Cargo.toml": "", "package.json": "{}"})
	d := p.Draft(t.Context())
	same(t, "allow", d.Allow, nil)
	same(t, "programs", d.Programs, []string{"go", home + "/.cargo/bin/cargo", home + "/.cargo/bin/rustc"})
	same(t, "sources", p.Sources(), d.From)
	for _, part := range []string{"`go env` failed", "Cargo cannot be asked", "npm was not found"} {
		notes(t, d, part)
	}
}

func TestMakefile(t *testing.T) {
	machine(t, map[string]string{"bin/make": "", "bin/cargo": ""})
	for text, want := range map[string]string{
		"all:\r\ntest: all\r\n":             "make test",
		"lint check: all\n":                 "make check",
		".PHONY: test\ntest := 1\ntests:\n": "cargo test",
	} {
		same(t, text, projectOf(map[string]string{"Makefile": text, "Cargo.toml": ""}).Draft(t.Context()).Test, want)
	}
}
