package sandbox

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ocx/internal/textfile"
)

// isPersonal reports whether dir is a home folder, lies above one, or is one in
// which many programs keep their settings and credentials.
func isPersonal(dir string) bool {
	if home, err := filepath.EvalSymlinks(os.Getenv("HOME")); err == nil && within(dir, home) {
		return true
	}
	if slices.Contains([]string{"/", "/root", "/home", "/etc"}, dir) || filepath.Dir(dir) == "/home" {
		return true
	}
	return slices.ContainsFunc([]string{
		".local", ".local/share", ".local/state", ".config", ".cache",
		".cargo", ".npm", ".gem", ".ssh", ".gnupg", ".aws", ".docker", ".kube",
	}, func(name string) bool { return strings.HasSuffix(dir, "/"+name) })
}

// installation adds the toolchain whose programs lie in dir, if there is one. Only
// its known parts are bound, since files such as pip.conf and etc/npmrc lie
// beside them and may hold tokens.
func (f *finder) installation(dir string) error {
	root := filepath.Dir(dir)
	if !slices.Contains([]string{"bin", "sbin", "libexec", "shims"}, filepath.Base(dir)) ||
		root == "/usr" || isPersonal(root) || !f.first(dir) {
		return nil
	}
	has := func(patterns ...string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := fs.Glob(os.DirFS(root), pattern) // the patterns are well formed
			return len(matches) > 0
		})
	}
	var parts []string
	switch {
	case has("src/runtime") && has("pkg/tool"): // Go
		parts = []string{"."}
	case has("shims") && has("versions"): // pyenv, rbenv and their kin
		parts = []string{"bin", "libexec", "shims", "versions", "version", "plugins", "pyenv.d", "rbenv.d"}
	case has("lib/jvm.cfg"):
		parts = []string{"bin", "lib", "include", "conf", "release"}
	case has("pyvenv.cfg", "conda-meta", "lib/python[23]*", "include/node", "lib/rustlib", "lib/ruby", "lib/perl5", "lib/gcc"):
		parts = []string{"bin", "sbin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg", "ssl/cacert.pem", "ssl/cert.pem"}
	}
	for _, part := range parts {
		f.offer(filepath.Join(root, part))
	}
	// A virtual environment takes its standard library from the Python that made it.
	if home := setting(filepath.Join(root, "pyvenv.cfg"), "home"); filepath.IsAbs(home) && isProgram(home+"/python3") {
		return f.program(home + "/python3")
	}
	return nil
}

// behindRustup returns the default toolchain's program if path is one of
// rustup's stand-ins, which work only with their owner's home. Otherwise it
// returns path.
func behindRustup(path string) string {
	dir := filepath.Dir(path)
	program, _ := os.Stat(path) // a missing file is the same as no other
	rustup, _ := os.Stat(filepath.Join(dir, "rustup"))
	if !os.SameFile(program, rustup) {
		return path
	}
	for _, home := range []string{filepath.Join(dir, "../../.rustup"), cmp.Or(os.Getenv("RUSTUP_HOME"), os.Getenv("HOME")+"/.rustup")} {
		toolchain := setting(filepath.Join(home, "settings.toml"), "default_toolchain")
		if behind := filepath.Join(home, "toolchains", toolchain, "bin", filepath.Base(path)); isProgram(behind) {
			return behind
		}
	}
	return path
}

// setting returns the value on a file's "name = value" line, or nothing.
func setting(path, name string) string {
	text, _ := os.ReadFile(path) // a missing file has no settings
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == name {
			return strings.Trim(value, " \t\r\n\"")
		}
	}
	return ""
}

// packageRoot returns the folder of the npm package that holds path, or nothing.
func packageRoot(path string) string {
	for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		parent := filepath.Dir(dir)
		if strings.HasPrefix(filepath.Base(parent), "@") {
			parent = filepath.Dir(parent)
		}
		if filepath.Base(parent) == "node_modules" && isFile(filepath.Join(dir, "package.json")) {
			return dir
		}
	}
	return ""
}

// nodePackage adds an npm package and those that it depends on. A project's own
// node_modules holds hundreds, too many to mount one by one, so where a lock
// file shows it to be one installation it is bound whole.
func (f *finder) nodePackage(path string) {
	if within("/usr", path) || !f.first(path) {
		return
	}
	root := f.offer(path)
	if root == "" || root != path && !f.first(root) {
		return
	}
	if project, _, ok := strings.Cut(root, "/node_modules/"); ok {
		modules := project + "/node_modules"
		if isFile(modules+"/.package-lock.json") || isFile(modules+"/.modules.yaml") || isFile(modules+"/.yarn-integrity") {
			f.offer(modules)
		}
	}
	var manifest struct{ Dependencies, OptionalDependencies, PeerDependencies map[string]any }
	text, err := os.ReadFile(filepath.Join(root, "package.json"))
	if err != nil || json.Unmarshal([]byte(textfile.Unmarked(string(text))), &manifest) != nil {
		return // Node will say what is wrong with it
	}
	for _, names := range []map[string]any{manifest.Dependencies, manifest.OptionalDependencies, manifest.PeerDependencies} {
		for name := range names {
			for dir := root; dir != "/" && filepath.IsLocal(name); dir = filepath.Dir(dir) {
				if dependency := filepath.Join(dir, "node_modules", name); isFile(dependency + "/package.json") {
					f.nodePackage(dependency)
					break
				}
			}
		}
	}
}
