package fossil

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A gitRepo is a git repository that is to be imported.
type gitRepo struct {
	dir   string
	trunk string   // the default branch
	refs  []gitRef // branches, then tags
}

// A gitRef is a git branch or tag.
type gitRef struct {
	name      string // in Fossil
	commit    string
	branch    bool
	annotated bool
}

func openGit(ctx context.Context, source string) (*gitRepo, error) {
	dir, err := filepath.Abs(source)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	g := &gitRepo{dir: dir}
	rows, err := g.rows(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", "refs/heads", "refs/tags")
	if err != nil {
		return nil, fmt.Errorf("%s must be the top folder of a git repository: %w", source, err)
	}
	var branches []string
	for _, row := range rows {
		ref := gitRef{commit: row[len(row)-1], annotated: len(row) == 3}
		if ref.name, ref.branch = strings.CutPrefix(row[0], "refs/heads/"); ref.branch {
			branches = append(branches, ref.name)
		} else {
			ref.name = strings.TrimPrefix(row[0], "refs/tags/")
		}
		g.refs = append(g.refs, ref)
	}
	if g.trunk, err = g.defaultBranch(ctx, branches); err != nil {
		return nil, err
	}

	displaced := "git-" + Trunk
	for slices.Contains(branches, displaced) {
		displaced = "git-" + displaced
	}
	for i, name := range branches {
		switch name {
		case g.trunk:
			g.refs[i].name = Trunk
		case Trunk:
			g.refs[i].name = displaced
		}
	}
	return g, nil
}

// defaultBranch returns the branch that HEAD names or, failing that, the only one.
func (g *gitRepo) defaultBranch(ctx context.Context, branches []string) (string, error) {
	rows, err := g.rows(ctx, "branch", "--show-current")
	switch {
	case err != nil:
		return "", err
	case len(rows) == 1 && (len(g.refs) == 0 || slices.Contains(branches, rows[0][0])):
		return rows[0][0], nil
	case len(branches) == 1:
		return branches[0], nil
	}
	return "", fmt.Errorf("HEAD in %s names no branch with commits, so there is none to become trunk; "+
		"choose one with git switch, or in a bare repository with git symbolic-ref HEAD refs/heads/NAME", g.dir)
}

// branches gives each commit the one branch that Fossil needs it to have. Git's export would let the
// newest branch claim all the history that it shares with trunk.
func (g *gitRepo) branches(ctx context.Context) (map[string]string, error) {
	history, err := g.rows(ctx, "rev-list", "--topo-order", "--parents", "--branches", "--tags", "--")
	if err != nil {
		return nil, err
	}
	firstParent := map[string]string{}
	for _, row := range history {
		if len(row) > 1 {
			firstParent[row[0]] = row[1]
		}
	}
	branchOf := map[string]string{}
	claim := func(commit, branch string) {
		for ; commit != "" && branchOf[commit] == ""; commit = firstParent[commit] {
			branchOf[commit] = branch
		}
	}
	branchAt, tagAt := map[string]string{}, map[string]string{}
	for _, ref := range slices.Backward(g.refs) {
		switch {
		case !ref.branch:
			tagAt[ref.commit] = ref.name
		case ref.name == Trunk:
			claim(ref.commit, Trunk)
		default:
			branchAt[ref.commit] = ref.name
		}
	}
	// Parents first, so that a branch keeps its commits from one that was started on it.
	for _, row := range slices.Backward(history) {
		if name, ok := branchAt[row[0]]; ok {
			claim(row[0], name)
		}
	}
	// What is left is reached only by a tag, or was merged from a branch that is gone.
	for _, row := range history {
		claim(row[0], "tagged/"+cmp.Or(tagAt[row[0]], row[0]))
		for _, parent := range row[1:] {
			claim(parent, branchOf[row[0]])
		}
	}
	return branchOf, nil
}

// rows runs git and returns the words of each line that it prints.
func (g *gitRepo) rows(ctx context.Context, args ...string) ([][]string, error) {
	cmd := g.command(ctx, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, failure("git "+args[0], err, stderr.Bytes())
	}
	var rows [][]string
	for line := range strings.Lines(string(out)) {
		rows = append(rows, strings.Split(strings.TrimRight(line, " \n"), " "))
	}
	return rows, nil
}

// command returns a git command that reads g and no other repository: not one that the environment
// names, not one in a folder above, and not a remote one.
func (g *gitRepo) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", g.dir}, args...)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_") && !strings.HasPrefix(v, "GIT_CONFIG")
	})
	cmd.Env = append(cmd.Env, "GIT_CEILING_DIRECTORIES="+filepath.Dir(g.dir), "GIT_ALLOW_PROTOCOL=")
	cmd.WaitDelay = 5 * time.Second // a helper of git's may keep the pipes open
	return cmd
}
