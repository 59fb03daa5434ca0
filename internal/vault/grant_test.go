package vault

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAnUnknownGrantCostsNoFlush(t *testing.T) {
	path := filepath.Join(t.TempDir(), "vault.db")
	v, err := Open(t.Context(), path, "project", 0)
	if err != nil {
		t.Fatal(err)
	}
	defer v.Close()
	if err := v.AddConnector(t.Context(), "ann"); err != nil {
		t.Fatal(err)
	}
	if err := v.ChangeGrant(t.Context(), "unknown", func(*Grant) bool { return false }); err != nil {
		t.Fatal(err)
	}
	if log, err := os.Stat(path + "-wal"); err != nil || log.Size() == 0 {
		t.Errorf("the log was flushed: %v", err)
	}
}
