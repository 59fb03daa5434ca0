package checkout

import (
	"strings"
	"testing"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/record"
	"ocx/internal/tool"
)

func TestAFileOver190MiBIsRefusedUnread(t *testing.T) {
	repo := fossiltest.New(t)
	if _, err := repo.PutUnversioned(t.Context(), fossiltest.Admin, "large", []byte("a")); err != nil {
		t.Fatal(err)
	}
	fossiltest.NewDir(t).Run("sql", "-R", repo.Path, "UPDATE unversioned SET sz = (190 << 20) + 1")
	_, err := unversionedGet(t.Context(), &tool.Call{Env: &record.Record{Repo: repo}}, unversionedGetInput{Name: "large"})
	if tool.KindOf(err) != tool.Invalid || !strings.Contains(err.Error(), "larger than the 190") {
		t.Errorf("got %v", err)
	}
}
