package toolchain

import (
	"context"
	"path/filepath"
	"regexp"
)

// rust asks nothing: a stable cargo has no command that shows its configuration.
func (d *drafter) rust(_ context.Context, program, _ string) {
	// Cargo starts these by name.
	for _, name := range []string{"rustc", "rustdoc"} {
		if beside := locate(name, []string{filepath.Dir(program)}); beside != "" {
			d.Programs = append(d.Programs, beside)
		}
	}
	d.cache("cargo", "CARGO_HOME") // all of it, since the lock that makes it safe to share lies at its top
	d.tests = append(d.tests, "cargo test")
	d.note("Cargo cannot be asked for its registry, so its hosts are left out. %s", howToAllow)
}

// makefile reads the file and never runs make, which runs a Makefile's code even to list its targets.
func (d *drafter) makefile(_ context.Context, _, marker string) {
	text := d.read(marker)
	for _, target := range []string{"test", "check"} {
		if regexp.MustCompile(`(?m)^([\w./-]+ +)*` + target + `( +[\w./-]+)* *::?([^:=]|$)`).MatchString(text) {
			d.tests = []string{"make " + target}
			return
		}
	}
}
