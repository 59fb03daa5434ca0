package e2e

import (
	"testing"

	"ocx/internal/ocxtest"
	"ocx/internal/tool"
)

func TestBackupToAMissingFolderMakesNoFileOfItsName(t *testing.T) {
	t.Parallel()
	ocxtest.Up(t).Stops(tool.NotFound, "there is no folder", "backup", "backups/")
}
