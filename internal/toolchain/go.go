package toolchain

import (
	"context"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
)

// golang needs no setup: go fetches what it lacks as it builds.
func (d *drafter) golang(ctx context.Context, program, marker string) {
	d.cache("go-mod", "GOMODCACHE")
	d.cache("go-build", "GOCACHE")
	packages := "./..."
	if marker == "go.work" { // The top is in no module, and there go refuses that pattern.
		packages = "$(go list -m -f '{{.Path}}/...')"
	}
	d.tests = append(d.tests, "go test "+packages)

	copied := []string{"GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOINSECURE"}
	var env map[string]string
	if err := askJSON(ctx, &env, program, append([]string{"env", "-json", "GOPROXY", "GOSUMDB"}, copied...)...); err != nil {
		d.unasked("go env", err)
		return
	}
	for _, name := range copied {
		if env[name] != "" {
			d.Env[name] = env[name]
		}
	}
	if env["GONOPROXY"] != "" {
		d.note("Go fetches the modules in GONOPROXY from their own hosts, which are not allowed. %s", howToAllow)
	}
	if proxies := d.goProxies(env["GOPROXY"]); proxies != "" {
		d.Env["GOPROXY"] = proxies
	}
	if database := d.goChecksums(env["GOSUMDB"]); database != "" {
		d.Env["GOSUMDB"] = database
	}
	d.trust("SSL_CERT_FILE", os.Getenv("SSL_CERT_FILE"))
}

// goProxies rewrites a GOPROXY, keeping the commas and bars that say when to try the next entry.
func (d *drafter) goProxies(list string) string {
	list = regexp.MustCompile(`[^,|]+[,|]?`).ReplaceAllStringFunc(list, func(entry string) string {
		address := strings.TrimRight(entry, ",|")
		separator := entry[len(address):]
		if address = strings.TrimSpace(address); address == "direct" || address == "off" {
			return address + separator
		}
		if u := d.goRegistry("GOPROXY", address); u != nil {
			return u.String() + separator
		}
		return ""
	})
	return strings.Trim(list, ",|")
}

// goChecksums rewrites a GOSUMDB, which is off, or NAME[+PUBLICKEY] and perhaps a URL.
func (d *drafter) goChecksums(setting string) string {
	database, address, _ := strings.Cut(strings.TrimSpace(setting), " ")
	if name, _, _ := strings.Cut(database, "+"); address == "" && name != "" && name != "off" && d.registry("GOSUMDB", "https://"+name) == nil {
		return ""
	}
	if address == "" {
		return database
	}
	if u := d.goRegistry("GOSUMDB", address); u != nil {
		return database + " " + u.String()
	}
	return database
}

// goRegistry is registry for Go, which takes a bare host for https.
//
// Go sends nothing for a loopback address or for "localhost" through a proxy, and a sandbox's own
// loopback is empty. It compares that name letter for letter, while resolvers, certificates and the
// gate do not, so in capitals it reaches the node's loopback both with the gate and without it.
func (d *drafter) goRegistry(setting, address string) *url.URL {
	if !strings.Contains(address, ":/") && !strings.HasPrefix(address, "/") {
		address = "https://" + address
	}
	if u, err := url.Parse(address); err == nil && slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, u.Hostname()) {
		u.Host = strings.TrimSuffix("LOCALHOST:"+u.Port(), ":")
		address = u.String()
	}
	return d.registry(setting, address)
}
