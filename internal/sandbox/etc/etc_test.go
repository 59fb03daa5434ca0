package etc

import (
	"crypto/md5"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A host is a folder that stands for a machine's root.
type host struct {
	Copy
	t *testing.T
}

func newHost(t *testing.T) host { return host{Copy{Host: t.TempDir(), Dir: t.TempDir()}, t} }

func (h host) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h host) write(name, text string) {
	place := filepath.Join(h.Host, name)
	h.check(makeFolder(filepath.Dir(place)))
	h.check(os.WriteFile(place, []byte(text), 0o644))
	h.check(os.Chmod(place, 0o644))
}

// install writes a file of /etc as dpkg would.
func (h host) install(name, text string) {
	h.write("etc/"+name, text)
	status := textOf(filepath.Join(h.Host, dpkgStatus))
	h.write(dpkgStatus, fmt.Sprintf("%sPackage: p\nConffiles:\n /etc/%s %x\n\n", status, name, md5.Sum([]byte(text))))
}

// expect updates the copy, and compares all that it holds.
func (h host) expect(want map[string]string) {
	h.t.Helper()
	h.check(h.Update())
	got := map[string]string{}
	h.check(fs.WalkDir(os.DirFS(h.Files()), ".", func(name string, found fs.DirEntry, err error) error {
		h.check(err)
		info, err := found.Info()
		h.check(err)
		if !isPublic(info) {
			h.t.Errorf("%s has the mode %v", name, info.Mode())
		}
		if target, err := os.Readlink(filepath.Join(h.Files(), name)); err == nil {
			got[name] = "-> " + target
		} else if !found.IsDir() {
			got[name] = textOf(filepath.Join(h.Files(), name))
		}
		return nil
	}))
	if diff := cmp.Diff(want, got); diff != "" {
		h.t.Errorf("the copy (-want +got):\n%s", diff)
	}
}

func TestOnlyWhatHoldsNoCredentialIsCopied(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	h := newHost(t)
	h.install("unheard-of/app.conf", "colour = blue\n# password = sample\n")
	h.install("maven/settings.xml", "<settings/>")
	h.write("etc/maven/settings.xml", "<settings><value>s3cr3t</value></settings>")
	h.write("etc/by-hand.conf", "s3cr3t")
	for _, name := range []string{"npmrc", "pip.conf", "gitconfig", "apt/auth.conf.d/firm", "environment", "app/server.key", "profile"} {
		h.install(name, "shipped as "+name)
	}
	for i, line := range []string{"API_TOKEN=s3cr3t", `"password": "s3cr3t"`, "<password>s3cr3t</password>", "url https://me:s3cr3t@host/", "-----BEGIN PRIVATE KEY-----"} {
		h.install(fmt.Sprint("firm/", i), line)
	}
	h.install("closed.conf", "for root")
	h.check(os.Chmod(filepath.Join(h.Host, "etc/closed.conf"), 0o640))
	h.install("shut/open.conf", "behind a closed door")
	h.check(os.Chmod(filepath.Join(h.Host, "etc/shut"), 0o750))
	h.write("etc/java-17-openjdk/security/java.security", "edited")
	h.write("etc/java-17-openjdk/security/firm.jks", "\xfe\xed\xfe\xed s3cr3t")
	h.write("etc/java-17-openjdk/security/keystore", "\xfe\xed\xfe\xed s3cr3t")
	h.write("etc/ssl/openssl.cnf", "[req]\n# input_password = old\ninput_password = s3cr3t\ndefault_bits = 2048\n")
	h.write("etc/php/8.2/mods-available/xml.ini", "extension=xml.so")
	h.write(ucfRegistry, "php8.2-cli \t /etc/php/8.2/mods-available/xml.ini\n")
	h.write(dpkgInfo+"/php8.2-xml:amd64.md5sums", fmt.Sprintf("%x  usr/share/xml.ini\n", md5.Sum([]byte("extension=xml.so"))))
	h.write("etc/fonts/fonts.conf", "<fontconfig/>")
	h.check(os.Symlink("../by-hand.conf", filepath.Join(h.Host, "etc/fonts/link.conf")))

	h.expect(map[string]string{
		"unheard-of/app.conf":                    "colour = blue\n# password = sample\n",
		"java-17-openjdk/security/java.security": "edited",
		"ssl/openssl.cnf":                        "[req]\ndefault_bits = 2048\n",
		"php/8.2/mods-available/xml.ini":         "extension=xml.so",
		"fonts/fonts.conf":                       "<fontconfig/>",
		"fonts/link.conf":                        "-> /etc/by-hand.conf",
	})
}

func TestTheCopyFollowsThePackages(t *testing.T) {
	h := newHost(t)
	h.install("a/old.conf", "old")
	h.install("b", "a file")
	if h.Fresh() {
		t.Error("a copy that was never made is fresh")
	}
	h.expect(map[string]string{"a/old.conf": "old", "b": "a file"})
	if !h.Fresh() {
		t.Error("a new copy is stale")
	}
	h.check(os.RemoveAll(filepath.Join(h.Host, "etc")))
	h.install("a", "now a file")
	h.install("b/new.conf", "now in a folder")
	if h.Fresh() {
		t.Error("the copy is fresh after an installation")
	}
	h.expect(map[string]string{"a": "now a file", "b/new.conf": "now in a folder"})
}

func TestAHostWithoutDpkg(t *testing.T) {
	h := newHost(t)
	h.write("etc/fonts/fonts.conf", "<fontconfig/>")
	h.write("etc/other.conf", "of unknown origin")
	h.expect(map[string]string{"fonts/fonts.conf": "<fontconfig/>"})
}
