package checkout

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/tool"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newCheckout commits files in a checkout that holds its own repository, as project.fossil.
func newCheckout(t *testing.T, files map[string]string) (*Checkout, *fossiltest.Dir) {
	t.Helper()
	t.Setenv("FOSSIL_HOME", t.TempDir())
	t.Setenv(TestVariable, "")
	d := fossiltest.NewDir(t)
	d.Run("init", "project.fossil")
	d.Run("open", "--force", "project.fossil")
	d.Run("user", "default", fossiltest.Admin)
	d.Commit(files)
	c, err := Open(t.Context(), d.Path)
	must(t, err)
	t.Cleanup(func() { c.Close() })
	return c, d
}

func TestNoPathLeadsOut(t *testing.T) {
	c, d := newCheckout(t, map[string]string{"a.txt": "inside\n", "binary": "a\x00b"})
	outside := fossiltest.NewDir(t)
	outside.Write("secret", "outside\n")
	for link, target := range map[string]string{
		"out": outside.Path, "own": ".fslckout", "nowhere": filepath.Join(outside.Path, "new"), "near": "a.txt",
	} {
		must(t, os.Symlink(target, filepath.Join(d.Path, link)))
	}
	must(t, syscall.Mkfifo(filepath.Join(d.Path, "pipe"), 0o600))
	for path, want := range map[string]string{
		"../x": "leads out", outside.Path + "/secret": "leads out", "out/secret": "leads out", "out/new/file": "leads out",
		".fslckout": "Fossil's own", "x/../.FSLCKOUT-journal": "Fossil's own", "own": "Fossil's own", "project.fossil": "Fossil's own",
		"sub/_FOSSIL_": "Fossil's own", "nowhere": "leads nowhere", "pipe": "no regular file", "binary": "not UTF-8", "a\nb": "control",
	} {
		_, readErr := c.Read(path, 1)
		_, findErr := c.Find(t.Context(), "side", path)
		_, _, editErr := c.Edit(path, "", "x")
		for _, err := range []error{readErr, findErr, editErr} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: %v; want %q", path, err, want)
			}
		}
	}
	for _, path := range []string{"near", "./a.txt", filepath.Join(d.Path, "a.txt")} {
		if got, err := c.Read(path, 1); got.Text != "inside\n" {
			t.Errorf("%q: %+v, %v", path, got, err)
		}
	}
	found, err := c.Find(t.Context(), "side", "")
	must(t, err)
	if diff := cmp.Diff(Found{Hits: []Hit{{"a.txt", 1, "inside"}}, Total: 1, Skipped: 5}, found); diff != "" {
		t.Error(diff)
	}
	if err := c.Commit(t.Context(), fossiltest.Admin, c.Branch, "Links"); tool.KindOf(err) != tool.Refused {
		t.Errorf("committing links that Fossil would follow: %v", err)
	}
}

func TestAnswersAreBounded(t *testing.T) {
	long := strings.Repeat("é", 50_000)
	c, _ := newCheckout(t, map[string]string{"many": strings.Repeat("hit\r\n", 450), "wide": strings.Repeat("x"+long+"needle"+long+"\n", 40)})
	if got, err := c.Read("many", 201); err != nil || got.Text != strings.Repeat("hit\n", 200) || got.To != 400 || got.Lines != 450 {
		t.Errorf("lines %d to %d of %d: %v", got.From, got.To, got.Lines, err)
	}
	if _, err := c.Read("many", 451); tool.KindOf(err) != tool.Invalid {
		t.Errorf("reading past the end: %v", err)
	}
	if got, err := c.Read("wide", 1); err != nil || len(got.Text) > maxExcerpt+maxLine+4 || len(got.Cut) != got.To || !utf8.ValidString(got.Text) {
		t.Errorf("%d bytes, to line %d, cut %v: %v", len(got.Text), got.To, got.Cut, err)
	}
	if found, err := c.Find(t.Context(), "hit", ""); err != nil || len(found.Hits) != maxHits || found.Total != 450 {
		t.Errorf("%d hits of %d: %v", len(found.Hits), found.Total, err)
	}
	found, err := c.Find(t.Context(), "needle", "wide")
	must(t, err)
	if text := found.Hits[0].Text; len(text) > maxHit+6 || !strings.Contains(text, "needle") || !utf8.ValidString(text) {
		t.Errorf("the hit in a long line is %q", text)
	}
}

func TestEditKeepsModeAndMakesFolders(t *testing.T) {
	c, d := newCheckout(t, map[string]string{"run.sh": "\uFEFFone\r\n"})
	must(t, os.Chmod(filepath.Join(d.Path, "run.sh"), 0o750))
	for path, want := range map[string]string{"run.sh": "\uFEFFone\r\ntwo\r\n", "new/deep/file": "two\n"} {
		_, write, err := c.Edit(path, "", "two\n")
		must(t, err)
		must(t, write())
		if got, err := os.ReadFile(filepath.Join(d.Path, path)); string(got) != want {
			t.Errorf("%s holds %q: %v", path, got, err)
		}
	}
	info, err := os.Stat(filepath.Join(d.Path, "run.sh"))
	must(t, err)
	if info.Mode() != 0o750 {
		t.Errorf("the mode became %v", info.Mode())
	}
}

func TestCommitTakesWhatIsNotIgnored(t *testing.T) {
	c, d := newCheckout(t, map[string]string{"gone": "x", "kept.log": "1", ".fossil-settings/ignore-glob": "*.o\n"})
	for _, name := range []string{"a.o", "b.log", "build/x", "sub/.dot", "sub/local", "--flag", "two words", "kept.log", ".git/config"} {
		d.Write(name, "2\r\n")
	}
	d.Write(".gitignore", "*.log\r\nbuild/\r\n")
	d.Write("sub/.gitignore", "local\n")
	must(t, os.Remove(filepath.Join(d.Path, "gone")))
	changes, err := c.Changes(t.Context())
	must(t, err)
	want := []Change{{"gone", "missing"}, {"kept.log", "edited"},
		{"--flag", "new"}, {".gitignore", "new"}, {"sub/.dot", "new"}, {"sub/.gitignore", "new"}, {"two words", "new"}}
	if diff := cmp.Diff(want, changes); diff != "" {
		t.Error(diff)
	}
	before, err := c.Snapshot(t.Context())
	must(t, err)
	const comment = "--branch=x [no link] <b\n\nIntent: i"
	must(t, c.Commit(t.Context(), fossiltest.Admin, "work", comment))
	if got := d.Run("ls", "-r", "work"); got != "--flag\n.fossil-settings/ignore-glob\n.gitignore\nkept.log\nsub/.dot\nsub/.gitignore\ntwo words" {
		t.Errorf("the check-in holds:\n%s", got)
	}
	if got := d.Run("sql", ".mode list", "SELECT comment FROM event ORDER BY objid DESC LIMIT 1"); got != comment || c.Branch != "work" {
		t.Errorf("the comment is %q, on %s", got, c.Branch)
	}
	if after, err := c.Snapshot(t.Context()); err != nil || len(before.Differences(after)) > 0 {
		t.Errorf("the commit changed %v: %v", before.Differences(after), err)
	}
}

func TestOnlyWhatFossilGeneratesIsLeftOut(t *testing.T) {
	c, d := newCheckout(t, map[string]string{".fossil-settings/manifest": "u\n"})
	d.Write("manifest.uuid", "")
	d.Write("manifest", "the project's own\n")
	changes, err := c.Changes(t.Context())
	must(t, err)
	if diff := cmp.Diff([]Change{{"manifest", "new"}}, changes); diff != "" {
		t.Error(diff)
	}
	must(t, c.Commit(t.Context(), fossiltest.Admin, c.Branch, "A manifest"))
	if got := d.Run("cat", "manifest"); got != "the project's own" {
		t.Errorf("the check-in holds %q", got)
	}
}
