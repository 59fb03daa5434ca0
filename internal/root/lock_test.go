package root_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"ocx/internal/root"
)

func TestLocks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	reader, err := root.Lock(t.Context(), path, root.Shared)
	must(t, err)
	other, err := root.Lock(t.Context(), path, root.Shared)
	must(t, err)
	other.Close()
	if _, err := root.TryLock(path, root.Exclusive); !errors.Is(err, root.ErrLocked) {
		t.Fatalf("TryLock beside a reader gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := root.Lock(ctx, path, root.Exclusive); !errors.Is(err, context.Canceled) {
		t.Fatalf("a cancelled wait gave %v", err)
	}
	reader.Close()
	writer, err := root.Lock(t.Context(), path, root.Exclusive)
	must(t, err)
	writer.Close()
}

func TestAWaitThatIsGivenUpMakesNoFileLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "lock")
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		for range 200 {
			holder, err := root.TryLock(path, root.Exclusive)
			must(t, err)
			if _, err := root.Lock(ctx, path, root.Exclusive); !errors.Is(err, context.Canceled) {
				t.Fatalf("a cancelled wait gave %v", err)
			}
			must(t, errors.Join(os.Remove(path), holder.Close()))
			synctest.Wait()
			if _, err := os.Stat(path); err == nil {
				t.Fatal("the file is back")
			}
		}
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
