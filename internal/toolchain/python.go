package toolchain

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"strings"

	"ocx/internal/protocol"
)

func (d *drafter) python(ctx context.Context, program, marker string) {
	const python = `"$VIRTUAL_ENV/bin/python"`
	d.cache("pip", "PIP_CACHE_DIR")
	d.Env["VIRTUAL_ENV"], d.Env["PIP_DISABLE_PIP_VERSION_CHECK"] = "$$workspace$$/.venv", "1"
	text, wanted, test := d.read(marker), "", python+" -m unittest discover"
	if regexp.MustCompile(`(?m)^\s*\[(project|build-system)\]`).MatchString(text) {
		wanted += " -e ."
	}
	if strings.Contains(text, "pytest") || d.project.has("pytest.ini") || d.project.has("conftest.py") {
		wanted, test = wanted+" pytest", python+" -m pytest"
	}
	d.setups, d.tests = append(d.setups, `python3 -m venv "$VIRTUAL_ENV"`), append(d.tests, test)
	if wanted != "" {
		d.setups = append(d.setups, python+" -m pip install -q"+wanted)
	}
	d.pip(ctx, program)
}

func (d *drafter) pip(ctx context.Context, python string) {
	listed, err := ask(ctx, python, "-m", "pip", "config", "list")
	if err != nil {
		d.unasked("pip config list", err)
		return
	}
	config := map[string]string{}
	for line := range strings.Lines(listed) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		config[name] = strings.ReplaceAll(strings.Trim(value, `'"`), `\n`, " ")
	}
	setting := func(name string) string {
		return cmp.Or(config[":env:."+name], config["install."+name], config["global."+name])
	}
	d.trust("PIP_CERT", setting("cert"))
	if hosts := setting("trusted-host"); hosts != "" {
		d.Env["PIP_TRUSTED_HOST"] = hosts
	}
	for address := range strings.FieldsSeq(setting("extra-index-url")) {
		if u := d.registry("pip's extra-index-url", address); u != nil {
			d.Env["PIP_EXTRA_INDEX_URL"] = strings.TrimSpace(d.Env["PIP_EXTRA_INDEX_URL"] + " " + u.String())
		}
	}
	index := setting("index-url")
	if index == "" {
		help, err := ask(ctx, python, "-m", "pip", "install", "--help")
		if err != nil {
			d.unasked("pip install --help", err)
			return
		}
		index = defaultIndex(help)
	}
	if u := d.registry("pip's index-url", index); u != nil {
		d.Env["PIP_INDEX_URL"] = u.String()
		d.pipFiles(ctx, python)
	}
}

// defaultIndex finds the default of --index-url in pip's help.
func defaultIndex(help string) string {
	if match := regexp.MustCompile(`(?s)--index-url <url>.*?\(default\s+(\S+?)\)`).FindStringSubmatch(help); match != nil {
		return match[1]
	}
	return ""
}

// pipFiles allows the host from which the index serves its files, which no setting names. Pip says
// where it would get itself from; a wheel, unlike a source package, runs no code for that.
func (d *drafter) pipFiles(ctx context.Context, python string) {
	var report struct {
		Install []struct {
			Download struct{ URL string } `json:"download_info"`
		}
	}
	err := askJSON(ctx, &report, python, "-m", "pip", "install", "--dry-run", "--report=-", "--quiet", "--no-input", "--retries=0", "--timeout=5",
		"--disable-pip-version-check", "--ignore-installed", "--no-deps", "--only-binary=:all:", "pip")
	if err != nil {
		d.note("pip's index did not say which host serves its files, and that may be another. %s", howToAllow)
	}
	for _, item := range report.Install {
		if u, err := url.Parse(item.Download.URL); err == nil && protocol.CheckHost(u.Host) == nil {
			d.allow(u.Host)
		}
	}
}
