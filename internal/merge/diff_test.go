package merge

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func writeFolder(t *testing.T, tree files) string {
	dir := t.TempDir()
	for name, content := range tree {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		switch perm, content := splitPerm(content); perm {
		case linkPerm:
			must(t, os.Symlink(content, path))
		case programPerm:
			must(t, os.WriteFile(path, []byte(content), 0o755))
		default:
			must(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	return dir
}

func readFolder(t *testing.T, dir string) files {
	tree := files{}
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		name := strings.TrimPrefix(path, dir+"/")
		if target, err := os.Readlink(path); err == nil {
			tree[name] = "l:" + target
			return nil
		}
		content, err := os.ReadFile(path)
		if tree[name] = string(content); info.Mode()&0o100 != 0 {
			tree[name] = "x:" + tree[name]
		}
		return err
	}))
	return tree
}

func TestPatchApplies(t *testing.T) {
	before := files{
		"edited": "a\nb\n", "gone": "bye\n", "gone empty": "", "emptied": "full\n", "mode": "run\n", "moved": "1\n2\n3\n", "moved as is": "\x00same",
		"crlf": "a\r\nb\r\n", "latin": "\xe9\n", "unended": "a", "link": "l:edited", "to link": "plain\n", "to file": "l:crlf", "old link": "l:mode",
	}
	after := files{
		"edited": "a\n--- b\n", "new/empty": "", "emptied": "", "mode": "x:run\n", "moved=>to here": "x:1\n2\nthree\n", "dir/as is": "\x00same",
		"crlf": "a\r\nB\r\n", "latin": "\xe8\n", "unended": "b", "link": "l:latin", "to link": "l:unended", "to file": "plain again\n", "new link": "l:mode",
		`-é "odd" name`: "x:odd\n",
	}
	h := newHistory(t)
	from := h.commit(before)
	to := h.commit(after, from)
	h.push()
	d, err := Diff(t.Context(), h.repo, from, to, Options{Room: 1 << 20})
	must(t, err)
	if got := Measure(d.Patch()); got != d.Size {
		t.Errorf("the patch measures %v, and the diff %v", got, d.Size)
	}
	after["to here"] = after["moved=>to here"]
	delete(after, "moved=>to here")
	for _, command := range [][]string{{"patch", "-p1", "--batch"}, {"git", "apply"}} {
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Dir, cmd.Stdin = writeFolder(t, before), strings.NewReader(d.Patch())
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s\n%s", command, err, out, d.Patch())
		} else if diff := cmp.Diff(after, readFolder(t, cmd.Dir)); diff != "" {
			t.Errorf("%s:\n%s", command, diff)
		}
	}
}

func TestDiffSaysWhatItLeavesOut(t *testing.T) {
	h := newHistory(t)
	to := h.commit(files{"a/binary": "\x00", "a/huge": strings.Repeat("x", MaxText+1), "a/long": strings.Repeat("x\n", 50), "a/short": "x\n", "ab": "x\n"})
	h.push()
	d, err := Diff(t.Context(), h.repo, "", to, Options{Paths: []string{"./a/"}, Room: 20})
	must(t, err)
	var got []string
	for _, f := range d.Files {
		got = append(got, fmt.Sprintf("%s +%d %s", f.Path, f.Added, f.Omitted))
	}
	if diff := cmp.Diff([]string{"a/binary +0 binary", "a/huge +0 too large", "a/long +50 cut", "a/short +1 "}, got); diff != "" {
		t.Error(diff)
	}
	if got := Measure(d.Patch()); got != (Size{Files: 1, Added: 1}) {
		t.Errorf("the patch has %v, want only the short file", got)
	}
}
