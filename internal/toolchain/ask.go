package toolchain

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// askTimeout is ample for a toolchain to start on a busy machine, and short enough to wait out.
const askTimeout = 20 * time.Second

// locate returns a program's bare name if it is on the PATH, which other nodes can find too. Otherwise
// it returns the full path of the one that was last installed in homes, or nothing.
func locate(name string, homes []string) (found string) {
	if _, err := exec.LookPath(name); err == nil {
		return name
	}
	var newest time.Time
	for _, glob := range homes {
		if rest, ok := strings.CutPrefix(glob, "~"); ok {
			glob = os.Getenv("HOME") + rest
		}
		paths, _ := filepath.Glob(filepath.Join("/", glob, name)) // a malformed glob finds nothing
		for _, path := range paths {
			if info, err := os.Lstat(filepath.Dir(path)); err == nil && (found == "" || info.ModTime().After(newest)) {
				found, newest = path, info.ModTime()
			}
		}
	}
	return found
}

// ask runs a toolchain with this process's environment, and returns its standard output.
func ask(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = "/", time.Second
	cmd.Env = append(cmd.Environ(), "COLUMNS=1000") // or help would wrap its URLs
	if filepath.IsAbs(program) {
		cmd.Env = append(cmd.Env, "PATH="+os.Getenv("PATH")+":"+filepath.Dir(program))
	}
	out, err := cmd.Output()
	return string(out), err
}

func askJSON(ctx context.Context, answer any, program string, args ...string) error {
	out, err := ask(ctx, program, args...)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(out), answer)
}

// unasked notes that a toolchain did not say where its packages come from.
func (d *drafter) unasked(command string, err error) {
	d.note("`%s` failed (%v), so its package hosts are left out. %s", command, err, howToAllow)
}
