package merge

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
)

// One diff lists at most maxFiles files, and stops comparing lines once it has read maxRead bytes.
const (
	maxFiles = 3000
	maxRead  = 128 << 20
)

// Status is what happened to a file.
type Status string

// The statuses.
const (
	Added   Status = "added"
	Deleted Status = "deleted"
	Renamed Status = "renamed"
	Changed Status = "changed"
)

// Mode is what sort of file one is.
type Mode string

// The modes.
const (
	Plain   Mode = "file"
	Program Mode = "program"
	Link    Mode = "link"
)

// An Omission is why a file's lines are not given.
type Omission string

// The omissions.
const (
	Binary   Omission = "binary"
	TooLarge Omission = "too large"
	Unread   Omission = "not read" // the diff had read all that it may
	Cut      Omission = "cut"      // counted, but there was no room for them
)

// A File is the difference in one file.
type File struct {
	Path    string   `json:"path"`
	OldPath string   `json:"old_path,omitempty" doc:"if it was renamed"`
	Status  Status   `json:"status" doc:"added, deleted, renamed or changed"`
	OldMode Mode     `json:"old_mode,omitempty" doc:"file, program or link"`
	Mode    Mode     `json:"mode,omitempty"`
	OldHash string   `json:"old_hash,omitempty"`
	Hash    string   `json:"hash,omitempty"`
	Added   int      `json:"added" doc:"lines"`
	Removed int      `json:"removed" doc:"lines"`
	Omitted Omission `json:"omitted,omitempty" doc:"why it has no hunks: binary, too large, not read or cut"`
	Hunks   []Hunk   `json:"hunks,omitempty"`
}

// Size is how much a diff changes.
type Size struct {
	Files   int `json:"files"`
	Added   int `json:"added" doc:"lines, in the files whose lines were counted"`
	Removed int `json:"removed"`
}

// A Difference is what changed between two check-ins.
type Difference struct {
	Size  Size   `json:"size"`
	Files []File `json:"files" doc:"by path; fewer than size counts, if there are very many"`
}

// Options narrow a diff.
type Options struct {
	Paths []string // only these files and folders; none for all
	Room  int      // how many bytes of hunks to keep; a file's are kept whole or not at all
}

// Diff compares two check-ins, given by their full hashes. From may be "", for no files.
func Diff(ctx context.Context, repo *fossil.Repo, from, to string, opts Options) (Difference, error) {
	c, err := compare(ctx, repo, from, to)
	if err != nil {
		return Difference{}, err
	}
	files := slices.DeleteFunc(c.files(), func(f File) bool { return !opts.covers(f.Path) && !opts.covers(cmp.Or(f.OldPath, f.Path)) })
	d := Difference{Size{Files: len(files)}, files[:min(len(files), maxFiles)]}
	left := budget{read: maxRead, room: opts.Room}
	for i := range d.Files {
		f := &d.Files[i]
		if err := f.compareLines(ctx, repo, &left); err != nil {
			return Difference{}, err
		}
		d.Size.Added, d.Size.Removed = d.Size.Added+f.Added, d.Size.Removed+f.Removed
	}
	return d, nil
}

func (o Options) covers(name string) bool {
	return len(o.Paths) == 0 || slices.ContainsFunc(o.Paths, func(p string) bool {
		p = path.Clean("/" + p)
		return p == "/" || strings.HasPrefix("/"+name+"/", p+"/")
	})
}

// files lists what differs, without looking at content.
func (c change) files() []File {
	files := []File{}
	add := func(status Status, was, is artifact.File) {
		f := File{Path: cmp.Or(is.Name, was.Name), Status: status, OldMode: modeOf(was), Mode: modeOf(is), OldHash: was.Hash, Hash: is.Hash}
		if status == Renamed {
			f.OldPath = was.Name
		}
		files = append(files, f)
	}
	var none artifact.File
	for name, was := range c.before {
		switch is := c.now(name); {
		case is == was:
		case is == none:
			add(Deleted, was, none)
		case (is.Perm == linkPerm) != (was.Perm == linkPerm), is.Perm == linkPerm && is.Name != name:
			// No patch can turn a file into a link, or move a link.
			add(Deleted, was, none)
			add(Added, none, is)
		case is.Name != name:
			add(Renamed, was, is)
		default:
			add(Changed, was, is)
		}
	}
	for _, is := range c.added {
		add(Added, none, is)
	}
	slices.SortStableFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return files
}

func modeOf(f artifact.File) Mode {
	switch {
	case f.Name == "":
		return ""
	case f.Perm == programPerm:
		return Program
	case f.Perm == linkPerm:
		return Link
	}
	return Plain
}

// A budget is the bytes that a diff may still read, and keep.
type budget struct{ read, room int }

func (f *File) compareLines(ctx context.Context, repo *fossil.Repo, left *budget) (err error) {
	if f.Hash == f.OldHash {
		return nil
	}
	if left.read <= 0 {
		f.Omitted = Unread
		return nil
	}
	var texts [2][]byte
	for i, hash := range []string{f.OldHash, f.Hash} {
		texts[i], f.Omitted, err = readText(ctx, repo, hash)
		if left.read -= len(texts[i]); f.Omitted != "" || err != nil {
			return err
		}
	}
	size := 0
	f.Hunks = hunks(texts[0], texts[1])
	for _, h := range f.Hunks {
		for _, line := range h.Lines {
			switch size += len(line) + 1; line[0] {
			case '+':
				f.Added++
			case '-':
				f.Removed++
			}
		}
	}
	if size > left.room {
		f.Hunks, f.Omitted = nil, Cut
	} else {
		left.room -= size
	}
	return nil
}
