//go:build soak

package soak

import (
	"bytes"
	"context"
	"database/sql"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"ocx/internal/fossil/fossiltest"
	"ocx/internal/store"
)

// These checks are of what remains on the disks.

func leakedSecrets(e evidence) (found findings) {
	look := func(where string, content []byte) {
		for _, value := range []string{secret, fossiltest.Password(nodeLogin)} {
			if bytes.Contains(content, []byte(value)) {
				found.add("%s holds %s", where, value)
			}
		}
	}
	for hash, content := range e.artifacts {
		look("artifact "+hash, content)
	}
	for _, folder := range e.folders {
		if err := eachFile(folder, look); err != nil {
			found.add("cannot search %s: %v", folder, err)
		}
	}
	return found
}

// eachFile calls look with the content of each regular file under a folder.
func eachFile(folder string, look func(path string, content []byte)) error {
	return filepath.WalkDir(folder, func(path string, d fs.DirEntry, err error) error {
		var content []byte
		if err == nil && d.Type().IsRegular() {
			content, err = os.ReadFile(path)
			look(path, content)
		}
		if os.IsNotExist(err) {
			return nil
		}
		return err
	})
}

func damage(e evidence) (found findings) {
	for _, file := range e.repositories {
		cmd := fossilCommand("test-integrity", "--parse", "-R", file)
		// It exits with 0 whatever it finds.
		if said, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(said, []byte(" 0 errors\n")) || bytes.Contains(said, []byte("failed")) {
			found.add("%s: %v: %q", file, err, said[max(0, len(said)-500):])
		}
	}
	for _, file := range slices.Concat(e.repositories, e.databases) {
		if said, err := integrity(file); said != "ok" {
			found.add("%s: %v: %.500s", file, err, said)
		}
	}
	return found
}

func fossilCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("fossil", args...)
	cmd.Env = []string{"FOSSIL_HOME=" + inFolder()}
	return cmd
}

func integrity(file string) (string, error) {
	db, err := sql.Open("sqlite3", "file:"+file+"?mode=ro&_pragma=busy_timeout(30000)")
	if err != nil {
		return "", err
	}
	defer db.Close()
	return store.One[string](context.Background(), db, "PRAGMA integrity_check")
}

func misplacedWork(e evidence) (found findings) {
	for _, r := range e.runs {
		if r.workspace && !r.kept {
			found.add("%v: its workspace was left behind", r)
		}
		for _, entry := range r.diary {
			if entry.verb == "committed" && e.artifacts[entry.hash] == nil && !r.workspace {
				found.add("%v: its workspace is gone, and with it check-in %.10s", r, entry.hash)
			}
		}
	}
	return found
}
