package root_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/root"
)

func TestFind(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	for _, test := range []struct{ flag, env, data, home, want string }{
		{"relative", "/env", "/data", "/home", filepath.Join(here, "relative")},
		{"", "/env", "/data", "/home", "/env"},
		{"", "", "/data", "/home", "/data/ocx"},
		{"", "", "relative", "/home", "/home/.local/share/ocx"},
		{"", "", "", "", ""},
	} {
		t.Setenv("OCX_ROOT", test.env)
		t.Setenv("XDG_DATA_HOME", test.data)
		t.Setenv("HOME", test.home)
		if got, err := root.Find(test.flag); string(got) != test.want || (err != nil) != (test.want == "") {
			t.Errorf("%+v: got %q, %v", test, got, err)
		}
	}
}

func wantMode(t *testing.T, path string, want os.FileMode) {
	t.Helper()
	if info, err := os.Stat(path); err != nil {
		t.Error(err)
	} else if got := info.Mode().Perm(); got != want {
		t.Errorf("%s has mode %o, want %o", path, got, want)
	}
}

func TestMake(t *testing.T) {
	dir := root.Dir(filepath.Join(t.TempDir(), "new"))
	for range 2 {
		if err := dir.Make(); err != nil {
			t.Fatal(err)
		}
	}
	wantMode(t, string(dir), 0o700)
	wantMode(t, dir.Credentials(), 0o700)
	wantMode(t, filepath.Join(string(dir), "format"), 0o600)
}

func TestMakeLeavesOtherFormatsAlone(t *testing.T) {
	for format, want := range map[string]string{"2\r\n": "upgrade OCX", "A4": "not hold a format version"} {
		dir := root.Dir(t.TempDir())
		if err := root.WriteFile(filepath.Join(string(dir), "format"), []byte(format)); err != nil {
			t.Fatal(err)
		}
		if err := dir.Make(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("format %q: %v", format, err)
		}
		if _, err := os.Stat(dir.Repos()); err == nil {
			t.Errorf("format %q: folders were made", format)
		}
	}
}

func TestWriteFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "sub", "file")
	for _, content := range []string{"the longer one", "short"} {
		if err := root.WriteFile(path, []byte(content)); err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(path); string(got) != content {
			t.Errorf("read %q, %v", got, err)
		}
		wantMode(t, path, 0o600)
	}
	if err := root.WriteFile(filepath.Dir(path), nil); err == nil {
		t.Error("replaced a folder")
	}
	if entries, err := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("a failed write left %v, %v", entries, err)
	}
}
