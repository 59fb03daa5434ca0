package beneath

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// hostile returns a folder as a run might leave it, and checks at the test's end
// that the folder to which its links lead is untouched.
func hostile(t *testing.T) string {
	dir, outside := t.TempDir(), t.TempDir()
	check(t,
		os.WriteFile(outside+"/secret", []byte("secret"), 0o644),
		os.Chmod(outside, 0o750),
		os.Mkdir(dir+"/sub", 0o755),
		os.WriteFile(dir+"/sub/file", []byte("12345"), 0o644),
		os.WriteFile(dir+"/huge", nil, 0o644),
		os.Truncate(dir+"/huge", 1<<40),
		os.Symlink(outside, dir+"/sub/out"),
		os.Symlink("sub/file", dir+"/inside"),
		os.Symlink(outside+"/new", dir+"/dangling"),
		syscall.Mkfifo(dir+"/fifo", 0o644),
	)
	t.Cleanup(func() {
		entries, err := os.ReadDir(outside)
		info, statErr := os.Stat(outside)
		check(t, err, statErr)
		if len(entries) != 1 || info.Mode().Perm() != 0o750 {
			t.Errorf("the folder outside is now %v and holds %v", info.Mode(), entries)
		}
	})
	return dir
}

func TestReadFile(t *testing.T) {
	dir := hostile(t)
	if got, err := ReadFile(dir, "sub/file", 5); string(got) != "12345" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for name, want := range map[string]error{
		"sub/out/secret": ErrLink,
		"inside":         ErrLink,
		"fifo":           ErrNotRegular,
		"fifo/file":      syscall.ENOTDIR,
		"sub":            ErrNotRegular,
		"huge":           ErrTooLarge,
		"sub/file":       ErrTooLarge,
		"absent":         fs.ErrNotExist,
		"sub/../../file": ErrOutside,
		"/sub/file":      ErrOutside,
		"":               ErrOutside,
	} {
		if _, err := ReadFile(dir, name, 4); !errors.Is(err, want) || !strings.Contains(err.Error(), name) {
			t.Errorf("%q: got %v, want %v", name, err, want)
		}
	}
}

func TestCreateFollowsNoLink(t *testing.T) {
	dir := hostile(t)
	for i, c := range []struct{ got, want error }{
		{WriteFile(dir, "dangling", nil, 0o644, Owner{}), fs.ErrExist},
		{WriteFile(dir, "fifo", nil, 0o644, Owner{}), fs.ErrExist},
		{WriteFile(dir, "sub/file", nil, 0o644, Owner{}), fs.ErrExist},
		{WriteFile(dir, "sub/out/new", nil, 0o644, Owner{}), ErrLink},
		{MkdirAll(dir, "dangling", Owner{}), ErrLink},
		{MkdirAll(dir, "sub/out/a/b", Owner{}), ErrLink},
		{MkdirAll(dir, "sub", Owner{}), nil},
		{Symlink(dir, "sub/out/new", "/", Owner{}), ErrLink},
		{RemoveAll(dir, "sub/out/secret"), ErrLink},
		{RemoveAll(dir, "."), ErrOutside},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("case %d: got %v, want %v", i, c.got, c.want)
		}
	}
}

func TestWriterChecksEachName(t *testing.T) {
	w := Writer{Dir: hostile(t)}
	defer w.Close()
	for _, c := range []struct {
		name string
		want error
	}{
		{"sub/a", nil}, {"sub/b", nil}, {"sub/out", fs.ErrExist}, {"sub/out/new", ErrLink}, {"sub/out/again", ErrLink},
		{"sub/c", nil}, {"top", nil}, {"..", ErrOutside}, {"dangling", fs.ErrExist}, {"made/on/the/way", nil},
	} {
		if err := w.WriteFile(c.name, []byte(c.name), 0o644); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, err, c.want)
		} else if got, _ := os.ReadFile(w.Dir + "/" + c.name); err == nil && string(got) != c.name {
			t.Errorf("%s holds %q", c.name, got)
		}
	}
}

func TestOwnerGetsAllThatIsCreated(t *testing.T) {
	dir, owner := t.TempDir(), Owner{os.Geteuid(), os.Getegid()}
	if owner.UID == 0 {
		owner = Owner{61235, 61236}
	}
	check(t, WriteFile(dir, "a/file", []byte("text"), 0o600, owner), MkdirAll(dir, "b/c", owner), Symlink(dir, "d/link", "../a/file", owner))
	for _, name := range []string{"a", "a/file", "b", "b/c", "d", "d/link"} {
		var stat syscall.Stat_t
		check(t, syscall.Lstat(dir+"/"+name, &stat))
		if got := (Owner{int(stat.Uid), int(stat.Gid)}); got != owner {
			t.Errorf("%s belongs to %v, want %v", name, got, owner)
		}
	}
	if got, err := os.ReadFile(dir + "/d/link"); string(got) != "text" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRemoveAll(t *testing.T) {
	dir := hostile(t)
	deeperThanAnyPath := "sub/" + strings.Repeat("a-folder-with-a-long-name/", 3*maxDepth) + "file"
	check(t,
		WriteFile(dir, deeperThanAnyPath, nil, 0, Owner{}),
		WriteFile(dir, "sub/closed/read-only/file", nil, 0, Owner{}),
		os.Chmod(dir+"/sub/closed/read-only", 0o500),
		os.Chmod(dir+"/sub/closed", 0),
		os.Chmod(dir+"/sub", 0),
	)
	for _, name := range []string{"sub", "huge", "inside", "dangling", "fifo", "absent", "absent/too"} {
		check(t, RemoveAll(dir, name))
	}
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
		t.Errorf("left %v, %v", left, err)
	}
}
