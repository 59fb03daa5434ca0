// Package gather reads skills on the caller's own machine, from a folder or a git repository.
//
// The server never fetches: it would do so with its own network and files, for whoever asked.
package gather

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ocx/internal/fleet"
	"ocx/internal/protocol"
	"ocx/internal/textfile"
	"ocx/internal/tool"
)

const fetchTime = 2 * time.Minute

// Git fills in a source's commit and files from its repository. A path to one is taken from dir.
// It also returns the files that it left out.
func Git(ctx context.Context, dir string, s fleet.Source) (_ fleet.Source, leftOut []string, err error) {
	if u, err := url.Parse(s.Repo); err == nil && u.User != nil && u.Scheme != "ssh" {
		return s, nil, tool.Errorf(tool.Invalid, "the repository's URL goes on the record, so take the login out of it, and let git's credential helper give it")
	}
	if strings.HasPrefix(s.Repo, "-") || strings.HasPrefix(s.Ref, "-") || strings.ContainsAny(s.Ref, ":*") {
		return s, nil, tool.Errorf(tool.Invalid, "give a repository's URL or folder, and one branch, tag or full commit hash")
	}
	if !strings.Contains(s.Repo, ":") && !filepath.IsAbs(s.Repo) {
		s.Repo = filepath.Join(dir, s.Repo)
	}
	scratch, err := os.MkdirTemp("", "ocx-source-")
	if err != nil {
		return s, nil, err
	}
	defer os.RemoveAll(scratch)
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	for _, args := range [][]string{
		{"init", "--quiet", "--template="},
		{"fetch", "--quiet", "--depth=1", "--", s.Repo, cmp.Or(s.Ref, "HEAD")},
		{"checkout", "--quiet", "--detach", "FETCH_HEAD"},
		{"rev-parse", "HEAD"},
	} {
		if s.Commit, err = git(ctx, scratch, args...); err != nil {
			return s, nil, tool.Errorf(tool.Invalid, "cannot fetch %s of %s: %w", cmp.Or(s.Ref, "HEAD"), s.Repo, err)
		}
	}
	root, err := os.OpenRoot(scratch)
	if err != nil {
		return s, nil, err
	}
	defer root.Close()
	s.Files, leftOut, err = Skills(root.FS(), path.Clean(cmp.Or(s.Path, ".")), strings.TrimSuffix(path.Base(s.Repo), ".git"))
	return s, leftOut, err
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.WaitDelay = dir, 5*time.Second // a helper of git's may keep the pipes open
	// Inside a git hook, these would point at the hook's repository.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}, name)
	})
	cmd.Env = append(cmd.Env, "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=file:git:http:https:ssh")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %.500s", args[0], cmp.Or(ctx.Err(), err), strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}

// Skills returns the files of every skill in or under a folder, as a source holds them, and the paths
// of those that it left out: links, and what is not text. A skill at the very top gets the name top.
func Skills(fsys fs.FS, folder, top string) (files map[string]string, leftOut []string, err error) {
	files = map[string]string{}
	var within, name string // the skill being walked: its folder with a slash, and its name
	var size int64
	err = fs.WalkDir(fsys, folder, func(file string, d fs.DirEntry, err error) error {
		inSkill := name != "" && strings.HasPrefix(file, within)
		switch {
		case err != nil:
			return err
		case d.IsDir() && d.Name() == ".git":
			return fs.SkipDir
		case d.IsDir():
			if _, err := fs.Stat(fsys, path.Join(file, fleet.SkillFile)); err != nil || inSkill {
				return nil
			}
			if within, name = file+"/", d.Name(); file == "." {
				within, name = "", top
			}
			if _, twice := files[name+"/"+fleet.SkillFile]; twice {
				return fmt.Errorf("two skills are named %s; choose a folder that holds one of them", name)
			}
			return nil
		case !d.Type().IsRegular():
			leftOut = append(leftOut, file)
			return nil
		case !inSkill:
			return nil
		}
		info, err := d.Info()
		if err != nil || info.Size() > fleet.MaxSource {
			leftOut = append(leftOut, file)
			return err
		}
		data, err := fs.ReadFile(fsys, file)
		as := name + "/" + strings.TrimPrefix(file, within)
		if !fleet.IsSkillText(as, string(data)) {
			leftOut = append(leftOut, file)
		} else if files[as], size = textfile.Clean(string(data)), size+info.Size(); size > fleet.MaxSource {
			return fmt.Errorf("they are larger than the limit of %s; choose a folder that holds fewer", protocol.Size(fleet.MaxSource))
		}
		return err
	})
	if err != nil {
		return nil, nil, tool.Errorf(tool.Invalid, "cannot read the skills: %w", err)
	}
	return files, leftOut, nil
}
