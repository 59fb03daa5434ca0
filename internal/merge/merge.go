// Package merge compares and merges the check-ins of a Fossil repository.
//
// It reads trees and content from the repository and works in memory. No file is written and no
// program is run, so nothing that a check-in holds, such as a setting or a symbolic link, can act.
//
// A file keeps its identity through a rename that a check-in records, or that leaves its content as it
// was. A merge decides each file's name, mode and content apart: a side that changed one wins over a
// side that did not. Where both changed a text, their edits are combined if unchanged lines lie between
// them. All else is a conflict: a doubt is never settled by a guess.
package merge

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
)

// ErrUnrelated is the error for two check-ins that share no history.
var ErrUnrelated = errors.New("they share no history")

// A Clash is the way in which two sides disagree about a file.
type Clash string

// The clashes.
const (
	SameLines     Clash = "both changed the same lines"
	BothAdded     Clash = "both added it"
	BothRenamed   Clash = "each gave it another name"
	DeletedEdited Clash = "one deleted it, the other changed it"
	FileFolder    Clash = "one has a file there, the other a folder"
	NotText       Clash = "both changed it, and it is binary, a link or too large"
	Ambiguous     Clash = "each has merged the other, so the result is in doubt"
	LikeArtifact  Clash = "merged, Fossil could take it for one of its own artifacts"
)

// A Conflict is a file that could not be merged.
type Conflict struct {
	Path  string
	Clash Clash
}

// A Result is a merged tree. With conflicts, it holds nothing else.
type Result struct {
	Files     []artifact.File // sorted; old names are those in ours
	Blobs     []fossil.Blob   // the content that neither side has
	Conflicts []Conflict      // sorted
}

// Merge merges theirs into ours. Both are full hashes of check-ins.
func Merge(ctx context.Context, repo *fossil.Repo, ours, theirs string) (Result, error) {
	bases, err := repo.Bases(ctx, ours, theirs)
	if err != nil || len(bases) == 0 {
		return Result{}, cmp.Or(err, ErrUnrelated)
	}
	// Any one of several bases can hide a change that was undone, so all must give the same tree.
	var first *merger
	for _, base := range bases {
		m := &merger{repo: repo, files: tree{}, clashes: map[string]Clash{}}
		if err := m.merge(ctx, base, ours, theirs); err != nil {
			return Result{}, err
		}
		if first = cmp.Or(first, m); len(m.clashes) > 0 {
			return m.result(), nil
		}
		for _, name := range slices.Concat(first.files.names(), m.files.names()) {
			if !same(first.files[name], m.files[name]) {
				first.clashes[name] = Ambiguous
			}
		}
	}
	return first.result(), nil
}

// A merger is a merge against one base.
type merger struct {
	repo    *fossil.Repo
	files   tree
	blobs   []fossil.Blob
	clashes map[string]Clash
}

func (m *merger) merge(ctx context.Context, base, ours, theirs string) error {
	our, err := compare(ctx, m.repo, base, ours)
	if err != nil {
		return err
	}
	their, err := compare(ctx, m.repo, base, theirs)
	if err != nil {
		return err
	}
	for _, name := range our.before.names() {
		if err := m.mergeFile(ctx, our.before[name], our.now(name), their.now(name)); err != nil {
			return err
		}
	}
	for _, f := range slices.Concat(our.added, their.added) {
		m.put(f)
	}
	for name, f := range m.files {
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			if _, isFile := m.files[folder]; isFile {
				m.clashes[folder] = FileFolder
			}
		}
		// A check-in can arrive without its files, and a merge must not pass the hole on.
		if f.Hash == their.after[name].Hash && f.Hash != our.after[name].Hash {
			if _, err := m.repo.Size(ctx, f.Hash); err != nil {
				return err
			}
		}
	}
	return nil
}

// mergeFile merges one file of the base. A side that deleted it has the zero File.
func (m *merger) mergeFile(ctx context.Context, base, ours, theirs artifact.File) error {
	if ours.Name == "" || theirs.Name == "" {
		if kept := cmp.Or(ours, theirs); kept.Name != "" && kept != base {
			m.clashes[base.Name] = DeletedEdited
		}
		return nil
	}
	name, named := pick(base.Name, ours.Name, theirs.Name)
	perm, _ := pick(base.Perm, ours.Perm, theirs.Perm) // They can disagree only if one of the three is a link.
	hash, settled := pick(base.Hash, ours.Hash, theirs.Hash)
	link := base.Perm == linkPerm || ours.Perm == linkPerm || theirs.Perm == linkPerm
	switch {
	case !named:
		m.clashes[base.Name] = BothRenamed
	case link && !same(base, ours) && !same(base, theirs) && !same(ours, theirs):
		m.clashes[name] = NotText
	case !settled:
		content, clash, err := m.mergeContent(ctx, base.Hash, ours.Hash, theirs.Hash)
		if clash != "" || err != nil {
			m.clashes[name] = clash
			return err
		}
		hash = artifact.Hash(content)
		m.blobs = append(m.blobs, fossil.Blob{Hash: hash, Content: content})
	}
	f := artifact.File{Name: name, Hash: hash, Perm: perm}
	if name != ours.Name {
		f.OldName = ours.Name
	}
	m.put(f)
	return nil
}

func (m *merger) mergeContent(ctx context.Context, hashes ...string) ([]byte, Clash, error) {
	var texts [3][]byte
	for i, hash := range hashes {
		text, omitted, err := readText(ctx, m.repo, hash)
		if omitted != "" || err != nil {
			return nil, NotText, err
		}
		texts[i] = text
	}
	merged, ok := mergeText(texts[0], texts[1], texts[2])
	switch {
	case !ok:
		return nil, SameLines, nil
	case artifact.Resembles(merged):
		return nil, LikeArtifact, nil
	}
	return merged, "", nil
}

func (m *merger) put(f artifact.File) {
	if other, taken := m.files[f.Name]; taken && !same(f, other) {
		m.clashes[f.Name] = BothAdded
	}
	m.files[f.Name] = f
}

func (m *merger) result() (r Result) {
	for _, name := range slices.Sorted(maps.Keys(m.clashes)) {
		r.Conflicts = append(r.Conflicts, Conflict{name, m.clashes[name]})
	}
	if len(r.Conflicts) == 0 {
		r.Blobs = m.blobs
		r.Files = slices.SortedFunc(maps.Values(m.files), func(a, b artifact.File) int { return strings.Compare(a.Name, b.Name) })
	}
	return r
}

// pick returns the value of the side that changed it, and false if each changed it its own way.
func pick(base, ours, theirs string) (string, bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}
