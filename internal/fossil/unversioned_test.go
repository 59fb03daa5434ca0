package fossil_test

import (
	"errors"
	"strings"
	"testing"

	"ocx/internal/fossil"
	"ocx/internal/fossil/fossiltest"
)

func TestEachUnversionedPutReplacesTheLast(t *testing.T) {
	ctx, repo := t.Context(), fossiltest.New(t)
	fossiltest.AddUser(t, repo, "node", "N")
	if files, err := repo.UnversionedFiles(ctx); len(files) != 0 || err != nil {
		t.Fatalf("a new repository lists %v, %v", files, err)
	}
	const name = "out/é%20.bin"
	d := fossiltest.NewDir(t)
	put := func(content string) fossil.Unversioned {
		t.Helper()
		hash, err := repo.PutUnversioned(ctx, "node", name, []byte(content))
		file, describeErr := repo.Unversioned(ctx, name)
		got, readErr := repo.UnversionedContent(ctx, file)
		if err := errors.Join(err, describeErr, readErr); err != nil || file.Hash != hash || string(got) != content {
			t.Fatalf("put %.20q, and read %.20q: %v", content, got, err)
		}
		return file
	}
	// These come faster than Fossil's clock ticks.
	for _, content := range []string{"b", "a", "", strings.Repeat("packs\x00", 1000), "c"} {
		put(content)
	}
	first := put("last")
	if again := put("last"); again != first {
		t.Errorf("a repeat changed %v to %v", first, again)
	}
	if got := d.Run("uv", "cat", name, "-R", repo.Path); got != "last" {
		t.Errorf("Fossil reads %q", got)
	}
	d.Run("uv", "rm", name, "-R", repo.Path)
	if files, err := repo.UnversionedFiles(ctx); len(files) != 0 || err != nil {
		t.Errorf("after its removal the list is %v, %v", files, err)
	}
	if _, err := repo.UnversionedContent(ctx, first); !errors.Is(err, fossil.ErrNotFound) {
		t.Errorf("reading what was removed: %v", err)
	}
	put("back")
}

func TestUnfitUnversionedNames(t *testing.T) {
	for _, name := range []string{"", "/a", "a/", "a//b", "../a", "a/./b", "a b", "a\nb", `a\b`, "\xff", "😀", "\ue000", strings.Repeat("a", 501)} {
		if fossil.CheckUnversionedName(name) == nil {
			t.Errorf("%q is taken for a name", name)
		}
	}
}
