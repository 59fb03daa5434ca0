package gitmirror

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"ocx/internal/fossil/artifact"
	"ocx/internal/tool"
)

// What is here runs on a caller's machine, which has no mirror.

const (
	// recentCommits is how far back a working copy is compared with the project.
	recentCommits = 200
	// glancePatience bounds a look at a working copy, which only ever leads to a warning.
	glancePatience = 5 * time.Second
	// pushPatience leaves a person time to type a passphrase.
	pushPatience = 30 * time.Minute
)

// A WorkingCopy is the top folder of one of git's.
type WorkingCopy string

// WorkingCopyAt returns the working copy that a folder lies in, or "". It starts no process.
func WorkingCopyAt(dir string) WorkingCopy {
	for ; filepath.IsAbs(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return WorkingCopy(dir)
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	return ""
}

func (w WorkingCopy) lines(ctx context.Context, args ...string) []string {
	ctx, cancel := context.WithTimeout(ctx, glancePatience)
	defer cancel()
	out, err := git{dir: string(w), users: true}.run(ctx, "", args...)
	if err != nil || out == "" {
		return nil
	}
	return strings.Split(out, "\n")
}

// Commits returns the last commits of HEAD, or none if git cannot tell.
func (w WorkingCopy) Commits(ctx context.Context) []string {
	return w.lines(ctx, "rev-list", fmt.Sprintf("--max-count=%d", recentCommits), "HEAD", "--")
}

// Uncommitted returns how many files are new or changed, or 0 if git cannot tell.
func (w WorkingCopy) Uncommitted(ctx context.Context) int {
	return len(w.lines(ctx, "-c", "core.fsmonitor=false", "status", "--porcelain", "--ignore-submodules"))
}

// Push sends trunk from the project's mirror to upstream, as the user: with their git settings, their
// credentials and their terminal. It never forces.
func Push(ctx context.Context, mirror Source, s Standing) error {
	// The server names upstream, and must not get to choose what runs here.
	upstream, err := ParseSource(s.Upstream, "/")
	if err != nil {
		return err
	}
	if !artifact.IsHash(s.Commit) {
		return fmt.Errorf("the server gave %.80q as trunk's commit", s.Commit)
	}
	dir, err := os.MkdirTemp("", "ocx-push-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeout(ctx, pushPatience)
	defer cancel()
	ours := git{dir: dir, source: mirror}
	if err := ours.init(ctx); err != nil {
		return err
	}
	// Upstream has all that lies deeper. The margin is for what lands meanwhile.
	depth := fmt.Sprintf("--depth=%d", s.Ahead+10)
	if _, err := ours.run(ctx, "", "fetch", "--quiet", "--no-tags", depth, "--", mirror.Location, heads+s.Branch); err != nil {
		return tool.Errorf(tool.Unavailable, "cannot fetch trunk from the project: %w", err)
	}
	args := []string{"push", "--quiet", "--no-follow-tags"}
	if upstream.Local() { // It may well have that branch checked out. Its files follow, unless they have changes.
		args = append(args, "--receive-pack=git -c receive.denyCurrentBranch=updateInstead receive-pack")
	}
	users := git{dir: dir, users: true}
	cmd := users.command(ctx, append(args, "--", upstream.Location, s.Commit+":"+heads+s.Branch)...)
	cmd.Env = append(cmd.Env, "GIT_DIR="+dir)
	said, err := cmd.CombinedOutput()
	return users.failure(ctx, "push", err, string(said))
}
