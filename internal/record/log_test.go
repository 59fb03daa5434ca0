package record

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestTheOldestLogsAreDeletedFirst(t *testing.T) {
	dir := t.TempDir()
	for age, name := range []string{"b", "d", "a", "c"} {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, make([]byte, 10), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-time.Duration(age)*time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		size  int64
		count int
		want  string
	}{{40, 4, "abcd"}, {40, 3, "abd"}, {29, 3, "bd"}} {
		err := trimLogs(dir, c.size, c.count)
		entries, _ := os.ReadDir(dir)
		left := ""
		for _, entry := range entries {
			left += entry.Name()
		}
		if left != c.want || err != nil {
			t.Errorf("within %d bytes and %d files, %q are left, and the error is %v", c.size, c.count, left, err)
		}
	}
}
