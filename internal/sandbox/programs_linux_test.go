package sandbox

import (
	"bytes"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// install makes a home folder of executable files, and of links written "-> target".
// In their text, ~ stands for the folder.
func install(t *testing.T, files map[string]string) string {
	home := must(filepath.EvalSymlinks(t.TempDir()))
	t.Setenv("HOME", home)
	for name, text := range files {
		path, text := filepath.Join(home, name), strings.ReplaceAll(text, "~", home)
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			check(os.MkdirAll(filepath.Dir(path), 0o755))
			check(os.Symlink(target, path))
		} else {
			write(path, text, 0o755)
		}
	}
	return home
}

func TestProgramsBindWhatIsNeededAndNoMore(t *testing.T) {
	const works = "#!/bin/sh\necho works\n"
	for name, c := range map[string]struct {
		path  string
		files map[string]string
		want  []string
	}{
		"lone program behind links": {"~/.local/bin", map[string]string{
			".local/bin/tool":             "-> ../share/tool/current/tool",
			".local/share/tool/current":   "-> ~/.local/share/tool/1",
			".local/share/tool/1/tool":    works,
			".local/share/tool/token":     "",
			".local/lib/python3.12/other": "",
		}, []string{".local/bin/tool", ".local/share/tool/1/tool", ".local/share/tool/current"}},
		"npm package with siblings": {"~/npm/bin:~/nvm/bin", map[string]string{
			"npm/bin/tool":                              "-> ../lib/node_modules/@a/tool/cli.js",
			"npm/lib/node_modules/@a/tool/cli.js":       "#!/usr/bin/env -S node --flag\n",
			"npm/lib/node_modules/@a/tool/package.json": "\ufeff" + `{"dependencies":{"b":"1"},"optionalDependencies":{"absent":"1"}}`,
			"npm/lib/node_modules/b/package.json":       `{"peerDependencies":{"c":"1","@a/tool":"1"}}`,
			"npm/lib/node_modules/c/package.json":       "{}",
			"npm/lib/node_modules/other/package.json":   "{}",
			"nvm/bin/node":                              works,
			"nvm/include/node/node.h":                   "",
			"nvm/etc/npmrc":                             "",
		}, []string{"npm/bin/tool", "npm/lib/node_modules/@a/tool", "npm/lib/node_modules/b", "npm/lib/node_modules/c", "nvm/bin", "nvm/include"}},
		"a project's node_modules": {"~/app/node_modules/.bin", map[string]string{
			"app/node_modules/.bin/tool":          "-> ../tool/cli",
			"app/node_modules/.package-lock.json": "",
			"app/node_modules/tool/cli":           works,
			"app/node_modules/tool/package.json":  "{}",
			"app/.env":                            "",
		}, []string{"app/node_modules"}},
		"Go": {"~/go/bin", map[string]string{"go/bin/tool": works, "go/src/runtime/a.go": "", "go/pkg/tool/a": ""}, []string{"go"}},
		"venv": {"~/venv/bin", map[string]string{
			"venv/bin/tool":            "#!~/venv/bin/python\n",
			"venv/bin/python":          "-> ~/python/bin/python3",
			"venv/pyvenv.cfg":          "home = ~/python/bin\r\n",
			"venv/pip.conf":            "",
			"python/bin/python3":       works,
			"python/lib/python3.12/os": "",
		}, []string{"python/bin", "python/lib", "venv/bin", "venv/pyvenv.cfg"}},
		"pyenv": {"~/.pyenv/shims", map[string]string{
			".pyenv/shims/tool":      "#!/bin/sh\nexec ~/.pyenv/versions/3/tool\n",
			".pyenv/versions/3/tool": works,
		}, []string{".pyenv/shims", ".pyenv/versions"}},
		"rustup": {"~/.cargo/bin", map[string]string{
			".cargo/bin/tool":                         "-> rustup",
			".cargo/bin/rustup":                       "#!/bin/false\n",
			".cargo/credentials.toml":                 "",
			".rustup/settings.toml":                   `default_toolchain = "stable"`,
			".rustup/toolchains/stable/bin/tool":      works,
			".rustup/toolchains/stable/lib/rustlib/a": "",
		}, []string{".rustup/toolchains/stable/bin", ".rustup/toolchains/stable/lib"}},
		"a home that looks like a toolchain": {"~/bin", map[string]string{"bin/tool": works, "src/runtime/a": "", "pkg/tool/a": ""}, []string{"bin/tool"}},
	} {
		t.Run(name, func(t *testing.T) {
			home := install(t, c.files)
			var got []string
			for _, bind := range runTool(t, strings.ReplaceAll(c.path, "~", home), "tool") {
				got = append(got, strings.TrimPrefix(bind.Source, home+"/"))
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("binds (-want +got):\n%s", diff)
			}
		})
	}
}

// runTool checks that a program prints "works" in a box with the binds that it returns.
func runTool(t *testing.T, path string, args ...string) []Bind {
	t.Helper()
	binds, dirs, err := Programs(args[:1], path)
	if err != nil {
		t.Fatal(err)
	}
	wantOutput(t, open(t, testSpec(binds...)), Command{Args: args, Env: []string{"PATH=" + strings.Join(dirs, ":")}}, "works")
	return binds
}

func TestProgramsFollowAnELFSearchPath(t *testing.T) {
	// A copy of the shell, altered to need a library that only its own search path has.
	shell := must(os.ReadFile("/bin/sh"))
	libraries := strings.Fields(string(must(exec.Command("ldd", "/bin/sh").Output())))
	libc := libraries[slices.Index(libraries, "libc.so.6")+2]
	home := install(t, map[string]string{"opt/lib/libq.so.6": "-> libq.so.6.1", "opt/lib/unrelated.so": ""})
	write(home+"/opt/lib/libq.so.6.1", string(must(os.ReadFile(libc))), 0o755)
	shell = withRunpath(bytes.Replace(shell, []byte("libc.so.6\x00"), []byte("libq.so.6\x00"), 1), "$ORIGIN/../lib")
	write(home+"/opt/bin/tool", string(shell), 0o755)
	if binds := runTool(t, home+"/opt/bin", "tool", "-c", "echo works"); len(binds) != 3 {
		t.Errorf("got %+v, want the program, the library and its link", binds)
	}
}

// withRunpath turns a program's DT_DEBUG entry into a DT_RUNPATH, whose text
// takes the place of a weak symbol's name.
func withRunpath(program []byte, runpath string) []byte {
	file := must(elf.NewFile(bytes.NewReader(program)))
	names, dynamic := file.Section(".dynstr"), file.Section(".dynamic")
	at := uint64(bytes.Index(must(names.Data()), []byte("_ITM_registerTMCloneTable")))
	copy(program[names.Offset+at:], runpath+"\x00")
	for entry := range slices.Chunk(program[dynamic.Offset:][:dynamic.Size], 16) {
		if elf.DynTag(file.ByteOrder.Uint64(entry)) == elf.DT_DEBUG {
			file.ByteOrder.PutUint64(entry, uint64(elf.DT_RUNPATH))
			file.ByteOrder.PutUint64(entry[8:], at)
		}
	}
	return program
}

func TestProgramsNameWhatIsMissing(t *testing.T) {
	home := install(t, map[string]string{"bin/tool": "#!/usr/bin/env absent\n", "bin/loop": "-> loop"})
	for name, want := range map[string]string{
		"other":    `"other" is not on this host's PATH`,
		"loop":     `"loop" is not on this host's PATH`,
		"tool":     `tool needs its interpreter: the program "absent"`,
		"bin/tool": "a bare name or an absolute path",
	} {
		_, _, err := Programs([]string{name}, home+"/bin")
		wantError(t, err, want)
	}
}
