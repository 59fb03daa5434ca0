package workspace

import (
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/root"
	"ocx/internal/runstate"
)

func TestARemovalThatWasCutShortIsCountedAndFinished(t *testing.T) {
	dir := root.Dir(t.TempDir())
	folder := runstate.For(dir, strings.Repeat("a", 64))
	record := runstate.Workspace{Path: filepath.Join(dir.Workspaces(), "run"), Made: true, Kept: "cannot delete it"}
	const left = 1 << 16
	if err := root.WriteFile(filepath.Join(dir.Workspaces(), asideName(folder), "file"), []byte(strings.Repeat("x", left))); err != nil {
		t.Fatal(err)
	}
	if err := folder.Workspace().Save(record); err != nil {
		t.Fatal(err)
	}
	if size := Size(folder, record); size < left {
		t.Errorf("%d bytes are left, and %d are counted", left, size)
	}
	if err := Remove(t.Context(), dir, folder, record); err != nil || Size(folder, record) != 0 {
		t.Errorf("a second removal leaves %d bytes: %v", Size(folder, record), err)
	}
}
