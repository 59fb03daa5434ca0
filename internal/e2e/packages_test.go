//go:build packages

package e2e

import (
	"debug/elf"
	"debug/macho"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"ocx/internal/app"
	"ocx/internal/ocxtest"
)

func TestPackageDeb(t *testing.T) {
	t.Parallel()
	m, deb := newInstallation(t), distFile(t, "ocx_*_"+runtime.GOARCH+".deb")
	const dpkg = `dpkg --root="$PWD/system" --log=/dev/null --force-not-root --force-bad-path --path-include='*' `
	m.sh(`mkdir -p system/var/lib/dpkg/info system/var/lib/dpkg/updates; : >system/var/lib/dpkg/status`)
	ocxtest.Contains(t, m.sh("! LC_ALL=C "+dpkg+`--install "$1"`, deb), "ocx depends on fossil", "ocx depends on bubblewrap")

	m.sh(dpkg + `--purge ocx; dpkg-query --status fossil bubblewrap >system/var/lib/dpkg/status`)
	m.sh(dpkg+`--install "$1"`, deb)
	m.sh(`cd system; md5sum --quiet --check var/lib/dpkg/info/ocx.md5sums; cd usr
		ls share/man/man1/ocx.1.gz share/bash-completion/completions/ocx share/zsh/vendor-completions/_ocx share/fish/vendor_completions.d/ocx.fish \
			lib/systemd/system/ocx-up@.service lib/systemd/user/ocx-up.service share/doc/ocx/docs/install.md`)
	_, commit := sources(t)
	m.works(filepath.Join(m.Home, "system/usr/bin/ocx"), commit)

	if left := m.sh(dpkg + `--purge ocx >/dev/null 2>&1; find system -type f -not -path 'system/var/*'`); left != "" {
		t.Errorf("a purge left:\n%s", left)
	}
}

func TestPackageTarball(t *testing.T) {
	t.Parallel()
	m := newInstallation(t)
	_, commit := sources(t)
	m.works(m.untar("linux-"+runtime.GOARCH)+"/bin/ocx", commit)
}

func TestPackageFromSource(t *testing.T) {
	t.Parallel()
	m := newInstallation(t)
	top, commit := sources(t)
	// A user's go links with the C library where it can.
	m.sh(`git clone -q "file://$1" src; cd src; unset CGO_ENABLED; GOBIN=$PWD/../gobin go install ./cmd/ocx`, top)
	m.works(filepath.Join(m.Home, "gobin/ocx"), commit)
	if got := m.sh(`cd src; make -s build; bin/ocx --version`); got != "ocx "+commit[:12] {
		t.Errorf("built by make, it calls itself %q, not %.12s", got, commit)
	}

	const inFossil = `export FOSSIL_HOME=$PWD USER=tester; cd src; `
	checkin := m.sh(inFossil + `rm -rf .git; exec 3>&1 >/dev/null
		fossil init ../src.fossil; fossil open --force ../src.fossil; fossil add --dotfiles .; fossil commit --no-warnings -m sources
		fossil info | awk '/^checkout:/ { print $2 }' >&3`)
	if got := m.sh(inFossil + `make -s build; bin/ocx --version`); got != "ocx "+checkin[:12] {
		t.Errorf("built in a Fossil checkout, it calls itself %q, not %.12s", got, checkin)
	}
}

func TestPackagePlatforms(t *testing.T) {
	t.Parallel()
	m := newInstallation(t)
	if sums := m.sh(`cd "$(dirname "$1")"; sha256sum --check --strict SHA256SUMS`, distFile(t, "SHA256SUMS")); strings.Count(sums, ": OK") != 6 {
		t.Errorf("want the sums of four tarballs and two packages, got:\n%s", sums)
	}
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		program := m.untar("linux-"+arch) + "/bin/ocx"
		file, err := elf.Open(program)
		ocxtest.Must(t, err)
		defer file.Close()
		if file.Machine != machine || slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
			t.Errorf("for %s: a program for %v, or one that is not static", arch, file.Machine)
		}
		m.sh(`dpkg-deb --fsys-tarfile "$1" | tar -xO ./usr/bin/ocx | cmp - "$2"`, distFile(t, "ocx_*_"+arch+".deb"), program)
	}
	for arch, cpu := range map[string]macho.Cpu{"amd64": macho.CpuAmd64, "arm64": macho.CpuArm64} {
		file, err := macho.Open(m.untar("darwin-"+arch) + "/bin/ocx")
		ocxtest.Must(t, err)
		defer file.Close()
		if file.Cpu != cpu {
			t.Errorf("for macOS on %s: a program for %v", arch, file.Cpu)
		}
	}
}

func TestPackageManPages(t *testing.T) {
	t.Parallel()
	run := newInstallation(t).atUsrLocal()
	if warnings := run("sh", "-c", "zcat /usr/local/share/man/man1/* | groff -k -man -Tutf8 -ww -z"); warnings != "" {
		t.Errorf("groff warns:\n%s", warnings)
	}
	front, find := run("man", "ocx"), []string{"man", "-w"}
	ocxtest.Contains(t, front, "--dry-run", "OCX_ROOT")
	for _, tool := range app.Tools() {
		ocxtest.Contains(t, front, "ocx-"+tool.Command()+"(1)")
		find = append(find, "ocx-"+tool.Command())
	}
	run(find...)
	ocxtest.Contains(t, run("man", "ocx", "up"), "ocx up [SOURCE]", "--trust-proxy", "ocx-serve(1)")
}

// pressTab is a zsh script. It starts a shell on a terminal, sets it up, types a line with a tab at its
// end, and prints the arguments that ocx got.
const pressTab = `
zmodload zsh/zpty
zpty shell "$1"
zpty -w shell "$2; "'ocx() { case $1 in __complete*) command ocx "$@";; *) printf "%s<%s>\n" got "$*";; esac; }'
zpty -w shell "$3"$'\t'
zpty -r shell line '*got<*>*' && print -r -- "$line"
zpty -d shell`

func TestPackageCompletions(t *testing.T) {
	t.Parallel()
	run := newInstallation(t).atUsrLocal()
	for typed, want := range map[string]string{"ocx unaud": "unaudited", "ocx service dae": "daemon", "ocx up --tru": "--trust-proxy"} {
		ocxtest.Contains(t, run("XDG_DATA_DIRS=/usr/local/share:/usr/share", "fish", "-c", "complete -C $argv[1]", typed), want)
		for shell, setup := range map[string]string{
			"bash --norc": ". /usr/share/bash-completion/bash_completion",
			"zsh -f":      "autoload compinit; compinit -u -D",
		} {
			ocxtest.Contains(t, run("timeout", "90", "zsh", "-fc", pressTab, "zsh", shell, setup, typed), want+">")
		}
	}
}

func TestPackageUnits(t *testing.T) {
	t.Parallel()
	m := newInstallation(t)
	run := m.atUsrLocal()
	for _, role := range []string{"up", "serve", "daemon"} {
		if complaints := run("systemd-analyze", "verify", "ocx-"+role+"@root.service") +
			run("systemd-analyze", "--user", "verify", "ocx-"+role+".service"); strings.Contains(complaints, "ocx") {
			t.Errorf("systemd says of %s:\n%s", role, complaints)
		}
		unit, err := os.ReadFile(filepath.Join(m.Home, "linux-"+runtime.GOARCH, "lib/systemd/system/ocx-"+role+"@.service"))
		ocxtest.Must(t, err)
		ocxtest.Contains(t, string(unit), "User=%i\n", "KillMode=process\n")
	}
}
