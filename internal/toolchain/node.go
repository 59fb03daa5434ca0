package toolchain

import (
	"context"
	"encoding/json"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
)

// node needs only npm among the programs, whose #! line brings Node along.
func (d *drafter) node(ctx context.Context, program, marker string) {
	d.cache("npm", "npm_config_cache")
	var manifest struct{ Scripts struct{ Test string } }
	if err := json.Unmarshal([]byte(d.read(marker)), &manifest); err != nil {
		d.note("%s is not as npm needs it (%v), so it gives no setup and no test command.", marker, err)
	} else {
		d.nodeCommands(manifest.Scripts.Test)
	}

	var config map[string]any
	if err := askJSON(ctx, &config, program, "config", "list", "--json", "--no-update-notifier"); err != nil {
		d.unasked("npm config list", err)
		return
	}
	// As a user's file and not as variables, these yield to the project's own .npmrc, as they do here.
	settings := []string{"audit=false", "fund=false", "update-notifier=false"}
	if config["registry"] == nil {
		d.note("npm does not tell its registry, as when the URL holds a credential, so it is left out. Add it to the npmrc in the page. %s", howToAllow)
	}
	for _, name := range slices.Sorted(maps.Keys(config)) {
		value, _ := config[name].(string)
		switch {
		case name == "registry" || strings.HasPrefix(name, "@") && strings.HasSuffix(name, ":registry"):
			if u := d.registry("npm's "+name, value); u != nil {
				settings = append(settings, name+"="+u.String())
				if u.Scheme == "https" && net.ParseIP(u.Hostname()) != nil {
					d.note("Through a proxy, npm cannot check the certificate of a bare address. Give %s a name, in the page's npmrc and its allow.", u.Host)
				}
			}
		case name == "cafile":
			if at := d.certificates("npm cafile", value); at != "" {
				settings = append(settings, name+"="+at)
			}
		case name == "strict-ssl" && config[name] == false:
			settings = append(settings, name+"=false")
		}
	}
	d.Env["npm_config_userconfig"], d.Files[settingsDir+"npmrc"] = settingsDir+"npmrc", strings.Join(settings, "\n")+"\n"
	d.trust("NODE_EXTRA_CA_CERTS", os.Getenv("NODE_EXTRA_CA_CERTS"))
	if d.project.has(".npmrc") {
		d.note("A registry that only the project's .npmrc names is not allowed. %s", howToAllow)
	}
}

func (d *drafter) nodeCommands(test string) {
	if test != "" && !strings.Contains(test, "no test specified") { // which is what npm init writes
		d.tests = append(d.tests, "npm test")
	}
	switch has := d.project.has; {
	case has("package-lock.json") || has("npm-shrinkwrap.json"):
		d.setups = append(d.setups, "npm ci")
	case slices.ContainsFunc([]string{"yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb"}, has):
		d.note("The project's lock file is not npm's. Add its package manager with `ocx environment --program NAME`, and its install command as `setup` in the page.")
	default:
		d.setups = append(d.setups, "npm install --no-package-lock") // a new file would count as unsaved work
	}
}
