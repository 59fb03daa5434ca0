package fossil

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// The files that [ImportGit] leaves in its marks folder. The marks pair each git commit with its
// check-in, so that a later export extends the git history instead of starting another.
const (
	GitMarksFile    = "git.marks"      // for git fast-import --import-marks
	FossilMarksFile = "fossil.marks"   // for fossil export --git --import-marks
	GitBranchFile   = "default-branch" // one line: the git name of trunk
)

// ImportGit makes a repository at path from the local branches and tags of the git repository at
// source, which it only reads. Git's default branch becomes trunk; another that is named trunk becomes
// git-trunk. A branch with no commit of its own becomes a tag. The only user is admin, as with [Init].
func ImportGit(ctx context.Context, source, path, admin, marksDir string) error {
	if err := checkLogin(admin); err != nil {
		return err
	}
	git, err := openGit(ctx, source)
	if err != nil {
		return err
	}
	return create(path, func(draft string) error {
		dir := filepath.Dir(draft)
		files := map[string][]byte{GitBranchFile: []byte(git.trunk + "\n"), GitMarksFile: nil, FossilMarksFile: nil}
		if len(git.refs) == 0 {
			if err := initialize(ctx, draft, admin); err != nil {
				return err
			}
			return writeFiles(marksDir, files)
		}
		if err := convert(ctx, git, draft, admin); err != nil {
			return err
		}
		if err := untagOtherRoots(ctx, draft, admin); err != nil {
			return err
		}
		for _, name := range []string{GitMarksFile, FossilMarksFile} {
			if files[name], err = os.ReadFile(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		return writeFiles(marksDir, files)
	})
}

func writeFiles(dir string, files map[string][]byte) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// convert pipes git's export into Fossil's import. Both leave their marks beside draft.
func convert(ctx context.Context, git *gitRepo, draft, admin string) error {
	branches, err := git.branches(ctx)
	if err != nil {
		return err
	}
	dir := filepath.Dir(draft)
	export := git.command(ctx, "fast-export", "--branches", "--tags", "--show-original-ids", "--reencode=yes",
		"--signed-tags=strip", "--export-marks="+filepath.Join(dir, GitMarksFile))
	var stderr bytes.Buffer
	export.Stderr = &stderr
	exported, err := export.StdoutPipe()
	if err != nil {
		return err
	}
	if err := export.Start(); err != nil {
		return err
	}

	stream, streamWriter := io.Pipe()
	rewritten := make(chan error, 1)
	go func() {
		err := rewrite(streamWriter, exported, branches, git.refs)
		streamWriter.Close()
		exported.Close() // ends git, if Fossil stopped reading
		rewritten <- err
	}()
	_, _, importErr := command{
		args:  []string{"import", "--git", "--quiet", "--admin-user", admin, "--export-marks", filepath.Join(dir, FossilMarksFile), draft},
		stdin: stream,
	}.run(ctx)
	stream.Close()
	rewriteErr := <-rewritten

	// When one end fails, so does the other. Git has something to say only if it was the first.
	if err := export.Wait(); err != nil && (importErr == nil || stderr.Len() > 0) {
		return errors.Join(failure("git fast-export", err, stderr.Bytes()), importErr)
	}
	return cmp.Or(importErr, rewriteErr)
}

// untagOtherRoots takes the tag trunk off histories that are unrelated to trunk. The import puts it
// on every commit without a parent, so "fossil open trunk" could give the files of, say, gh-pages.
func untagOtherRoots(ctx context.Context, path, admin string) error {
	r, err := Open(path)
	if err != nil {
		return err
	}
	defer r.Close()
	// Of two changes to a tag the later counts, and a commit may be dated in the future.
	type root struct{ hash, later string }
	roots, err := collect(ctx, r.read, func(r *root) []any { return []any{&r.hash, &r.later} }, `
		SELECT uuid, datetime(x.mtime, '+1 second') FROM tag CROSS JOIN tagxref x USING(tagid) CROSS JOIN blob USING(rid)
		WHERE tagname = 'branch' AND value != ? AND NOT EXISTS(SELECT 1 FROM plink WHERE cid = x.rid)`, Trunk)
	if err != nil {
		return err
	}
	for _, root := range roots {
		cancel := command{args: []string{"tag", "cancel", Trunk, root.hash, "--date-override", root.later, "-R", path, "--user", admin}}
		if _, _, err := cancel.run(ctx); err != nil {
			return err
		}
	}
	return nil
}
