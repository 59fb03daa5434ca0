package toolchain

import (
	"encoding/pem"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/sandbox/system"
)

const (
	howToAllow = "`ocx status RUN` names each host that a run was denied, and `ocx environment --allow HOST` adds it."

	// settingsDir is where a run finds the files that a draft makes.
	settingsDir = "/ocx/"
	// maxCertificates bounds a bundle that is copied, since each run's message holds it.
	maxCertificates = 32 << 10
)

// registry allows the host of the URL in a toolchain's setting. It returns the URL that runs are to
// use, or nil if they can use none.
func (d *drafter) registry(setting, address string) *url.URL {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || protocol.CheckHost(u.Host) != nil || strings.Contains(u.Path, "@") {
		d.note("%s holds an address that is no http or https URL, so that is left out.", setting)
		return nil
	}
	if looksLikeKey(u.Path) {
		d.note("%s holds a URL whose path looks like a key, so that is left out. If it is none, add it to the page.", setting)
		return nil
	}
	if u.User != nil || u.RawQuery != "" {
		d.note("%s holds a credential, which is left out. Runs reach %s without signing in.", setting, u.Host)
	}
	d.allow(u.Host)
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}
}

// looksLikeKey reports whether a path has a long run of characters that is no word. Some registries
// take their token there.
func looksLikeKey(path string) bool {
	long := regexp.MustCompile(`[[:alnum:]]{16,}|[[:xdigit:]-]{32,}`).FindAllString(path, -1)
	return slices.ContainsFunc(long, func(s string) bool { return strings.Trim(s, "abcdefghijklmnopqrstuvwxyz") != "" })
}

// allow names a host exactly, since only such an entry reaches a private address.
func (d *drafter) allow(host string) {
	if host = strings.ToLower(host); !slices.Contains(d.Allow, host) {
		d.Allow = append(d.Allow, host)
	}
}

// certificates returns where runs find the bundle that a setting names, or nothing. One that no
// sandbox shows is copied into the draft: its certificates alone, and never a key.
func (d *drafter) certificates(setting, path string) string {
	if path == "" {
		return ""
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil && shown(path) && shown(resolved) {
		return path
	}
	rest, err := os.ReadFile(path)
	var bundle []byte
	for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes})...)
		}
	}
	if err != nil || len(bundle) == 0 || len(bundle) > maxCertificates {
		d.note("%s names %s, which runs cannot see, and which is no bundle of at most %s to copy. Put it under /etc/ssl/certs, and name it in the page.",
			setting, path, protocol.Size(maxCertificates))
		return ""
	}
	at := settingsDir + strings.ToLower(strings.ReplaceAll(setting, " ", "-")) + ".pem"
	d.Files[at] = string(bundle)
	return at
}

// trust passes on a variable that names a bundle of certificates.
func (d *drafter) trust(variable, path string) {
	if at := d.certificates(variable, path); at != "" {
		d.Env[variable] = at
	}
}

// shown reports whether every sandbox shows path.
func shown(path string) bool {
	return slices.ContainsFunc(system.Paths(), func(dir string) bool { return strings.HasPrefix(filepath.Clean(path), dir+"/") })
}
