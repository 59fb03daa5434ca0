package gitmirror

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
)

// commitTag holds, on each imported check-in, the hash of its commit. It also keeps apart the
// check-ins of commits that differ in nothing that Fossil holds.
const commitTag = "git-commit"

// A composer makes check-ins of commits, parents first.
type composer struct {
	*graph
	repo  *fossil.Repo
	out   *loader
	blobs *pipe // git cat-file --batch
	now   time.Time

	files    map[string]file            // by git's object
	trees    map[string][]artifact.File // of the commits that children still need
	children map[string]int             // how many those are
	remarks  remarks
}

// A file is what has become of one of git's.
type file struct {
	hash   string // "" if it was left out
	remark remark
}

// compose makes a commit's check-in.
func (c *composer) compose(ctx context.Context, from commit, branch string) error {
	var before []artifact.File
	var parents []string
	for i, parent := range from.parents {
		checkin := c.checkinOf(parent, branch)
		if i == 0 {
			var err error
			if before, err = c.tree(ctx, parent, checkin); err != nil {
				return err
			}
		}
		if !slices.Contains(parents, checkin) {
			parents = append(parents, checkin)
		}
	}
	edits, err := c.edits(ctx, before, from.changes)
	if err != nil {
		return err
	}
	a := &artifact.Artifact{
		Comment: cmp.Or(strings.TrimSpace(strings.ToValidUTF8(from.message, "\uFFFD")), "(no message)"),
		User:    strings.ToValidUTF8(from.author, "\uFFFD"), // It has a space, so it is nobody's login.
		Date:    from.date, Parents: parents, Files: amend(before, edits),
	}
	if c.children[from.id] > 0 {
		c.trees[from.id] = a.Files
	}
	return c.checkin(ctx, a, from.id, branch)
}

// tree returns the files of a commit, for one of its children.
func (c *composer) tree(ctx context.Context, id, checkin string) ([]artifact.File, error) {
	files, held := c.trees[id]
	if c.children[id]--; c.children[id] <= 0 {
		delete(c.trees, id)
	}
	if held {
		return files, nil
	}
	files, err := c.repo.Files(ctx, checkin)
	return forGit(files), err
}

// edits sends on the files that a commit changed, and returns the changes as [amend] takes them.
func (c *composer) edits(ctx context.Context, before []artifact.File, changes []change) (map[string]artifact.File, error) {
	edits := map[string]artifact.File{}
	for _, ch := range changes {
		edits[ch.path] = artifact.File{}
		if ch.from != "" {
			edits[ch.from] = artifact.File{}
		}
	}
	for _, ch := range changes {
		f := artifact.File{Name: ch.path, Perm: permOf(ch.mode)}
		switch {
		case ch.mode == modeGone:
		case ch.mode == modeSubmodule:
			c.remarks.add(submodule, ch.path)
		case !artifact.CanHold(f.Name) || !gitCanHold(f):
			c.remarks.add(badName, ch.path)
		default:
			stored, err := c.file(ctx, ch.object)
			if err != nil {
				return nil, err
			}
			if _, renamed := find(before, ch.from); renamed {
				f.OldName = ch.from
			}
			c.remarks.add(stored.remark, ch.path)
			f.Hash = stored.hash
			edits[ch.path] = f
		}
	}
	return edits, nil
}

func (c *composer) file(ctx context.Context, object string) (file, error) {
	f, known := c.files[object]
	if known {
		return f, nil
	}
	content, err := readBlob(c.blobs, object)
	switch {
	case errors.Is(err, errTooLarge):
		c.files[object] = file{remark: tooLarge}
		return c.files[object], nil
	case err != nil:
		return f, err
	case bytes.HasPrefix(content, []byte("version https://git-lfs.github.com/spec/")):
		f.remark = lfsPointer
	case artifact.Resembles(content):
		f.remark = lookalike
	}
	content = defuse(content)
	f.hash = artifact.Hash(content)
	c.files[object] = f
	return f, c.out.addFile(ctx, fossil.Blob{Hash: f.hash, Content: content})
}

// checkin puts a check-in on a branch, and sends it on as that of a commit.
func (c *composer) checkin(ctx context.Context, a *artifact.Artifact, id, branch string) error {
	// Fossil takes the latest date for a branch's tip, and commits nothing on top of a date to come.
	if a.Date.After(c.now) {
		a.Date = c.now
	}
	for _, parent := range a.Parents {
		if date := c.nodes[parent].Date; !a.Date.After(date) {
			a.Date = date.Add(time.Millisecond)
		}
	}
	a.Kind, a.Tags = artifact.Checkin, []artifact.Tag{{Op: '+', Name: commitTag, Target: "*", Value: id}}
	if inherited := c.nodes[cmp.Or(a.Parents...)].Branch; inherited != branch {
		a.Tags = append(a.Tags, artifact.Tag{Op: '*', Name: "branch", Target: "*", Value: branch}, artifact.Tag{Op: '*', Name: "sym-" + branch, Target: "*"})
		if inherited != "" {
			a.Tags = append(a.Tags, artifact.Tag{Op: '-', Name: "sym-" + inherited, Target: "*"})
		}
	}
	content := a.Encode()
	p := pair{Checkin: artifact.Hash(content), Commit: id, Imported: true}
	c.add(fossil.Node{Hash: p.Checkin, Branch: branch, Parents: a.Parents, Date: a.Date})
	c.pair(p)
	return c.out.addArtifact(ctx, fossil.Blob{Hash: p.Checkin, Content: content}, p)
}
