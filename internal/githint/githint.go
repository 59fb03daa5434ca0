// Package githint is the `git` that comes first on a run's PATH.
//
// Agents type git by habit, and a run's checkout is Fossil's. There, a command that needs a git
// repository fails as it would anyway, with git's own status, and names the Fossil command to use.
// It does not run that command: a script that asks git must not take Fossil's output for the answer.
//
// Anywhere else, in a git repository inside the checkout, and for what needs no repository, such as
// clone, the process becomes the next git on the PATH. So toolchains fetch as they always do.
package githint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"ocx/internal/fossil"
)

const (
	noRepository = 128 // git's exit status outside one
	noProgram    = 127 // a shell's for a command that it cannot find
)

// Main answers a git command line, without the program's name, and returns the exit status.
func Main(args []string) int {
	if dir, words := split(args); len(words) > 0 && os.Getenv("GIT_DIR") == "" && isFossils(dir) {
		if command := translate(words, func() string { return newBranch(dir) }); command != "" {
			fmt.Fprintf(os.Stderr, "git: this checkout is Fossil's, not git's, so nothing was done. Use:\n  %s\n", command)
			return noRepository
		}
	}
	fmt.Fprintln(os.Stderr, "git:", becomeGit(args))
	return noProgram
}

// split returns the folder that git would work in, and its command with the arguments. It returns
// no command after an option that it does not know, since that may name a repository.
func split(args []string) (dir string, words []string) {
	dir, _ = syscall.Getwd() // If it is gone, git says so.
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		switch {
		case args[0] == "-C" && len(args) > 1:
			if filepath.IsAbs(args[1]) {
				dir = ""
			}
			dir, args = filepath.Join(dir, args[1]), args[2:]
		case args[0] == "-c" && len(args) > 1:
			args = args[2:]
		case args[0] == "--no-pager", args[0] == "-P", args[0] == "--no-optional-locks":
			args = args[1:]
		default:
			return dir, nil
		}
	}
	return dir, args
}

// isFossils reports whether the nearest checkout around dir is Fossil's. HEAD marks a bare git repository.
func isFossils(dir string) bool {
	holds := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	for ; !holds(".git") && (!holds("HEAD") || !holds("objects")); dir = filepath.Dir(dir) {
		if holds(".fslckout") || dir == filepath.Dir(dir) {
			return holds(".fslckout")
		}
	}
	return false
}

// newBranch returns the branch that a commit in dir should start: on trunk, the one named after the run's user.
func newBranch(dir string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	ask := exec.CommandContext(ctx, "fossil", "branch", "current")
	ask.Dir = dir
	// Fossil can answer and then fail, if another process is writing to the checkout.
	if said, _ := ask.Output(); strings.TrimSpace(string(said)) != fossil.Trunk {
		return ""
	}
	return os.Getenv("USER")
}

// becomeGit returns only if it fails. It passes over every git that is OCX, of whichever release.
func becomeGit(args []string) error {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		git, err := exec.LookPath(filepath.Join(dir, "git"))
		if target, _ := os.Readlink(git); err == nil && filepath.IsAbs(dir) && target != "ocx" {
			return syscall.Exec(git, append([]string{"git"}, args...), os.Environ()) //nolint:gosec // The caller's own command.
		}
	}
	return errors.New("this run has no git; install it on the node, and if it is outside /usr: ocx environment --program git")
}
