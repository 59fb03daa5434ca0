package merge

import (
	"context"
	"maps"
	"slices"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
)

// Fossil's permissions, besides none.
const (
	programPerm = "x"
	linkPerm    = "l"
)

// A tree is the files of a check-in, by name.
type tree map[string]artifact.File

// readTree takes "" for the check-in before the first.
func readTree(ctx context.Context, repo *fossil.Repo, checkin string) (tree, error) {
	t := tree{}
	if checkin == "" {
		return t, nil
	}
	files, err := repo.Files(ctx, checkin)
	for _, f := range files {
		f.OldName = ""
		t[f.Name] = f
	}
	return t, err
}

func (t tree) names() []string { return slices.Sorted(maps.Keys(t)) }

// without returns the files whose names other lacks.
func (t tree) without(other tree) tree {
	rest := maps.Clone(t)
	maps.DeleteFunc(rest, func(name string, _ artifact.File) bool { return other[name].Name != "" })
	return rest
}

// byHash returns the names that hold each content.
func (t tree) byHash() map[string][]string {
	names := map[string][]string{}
	for name, f := range t {
		names[f.Hash] = append(names[f.Hash], name)
	}
	return names
}

// same reports whether two files are alike but for their names.
func same(a, b artifact.File) bool { return a.Hash == b.Hash && a.Perm == b.Perm }

// A change says what became of each file between two check-ins.
type change struct {
	before, after tree
	moved         map[string]string // the new name, by the old
	added         []artifact.File
}

// now returns what became of a file, or the zero File if it was deleted.
func (c change) now(name string) artifact.File {
	if to, ok := c.moved[name]; ok {
		name = to
	}
	return c.after[name]
}

func compare(ctx context.Context, repo *fossil.Repo, from, to string) (c change, err error) {
	if c.before, err = readTree(ctx, repo, from); err != nil {
		return c, err
	}
	if c.after, err = readTree(ctx, repo, to); err != nil {
		return c, err
	}
	gone, come := c.before.without(c.after), c.after.without(c.before)
	if len(gone) > 0 && len(come) > 0 {
		recorded, err := repo.Renames(ctx, to, from)
		if err != nil {
			return c, err
		}
		c.moved = pair(gone, come, recorded)
	}
	for _, name := range come.names() {
		c.added = append(c.added, come[name])
	}
	return c, nil
}

// pair finds the renames among the files that have gone and come, and takes them out of both.
func pair(gone, come tree, recorded []fossil.Rename) map[string]string {
	moved := map[string]string{}
	move := func(from, to string) {
		if gone[from].Name != "" && come[to].Name != "" && (gone[from].Perm == linkPerm) == (come[to].Perm == linkPerm) {
			moved[from] = to
			delete(gone, from)
			delete(come, to)
		}
	}
	origin := tree{} // the file that each name has been given to
	maps.Copy(origin, gone)
	for _, r := range recorded {
		if f, ok := origin[r.From]; ok {
			delete(origin, r.From)
			origin[r.To] = f
		}
	}
	for _, name := range origin.names() {
		move(origin[name].Name, name)
	}
	// Equal content shows a rename only if no other file could be meant, and there is content.
	arrivals, empty := come.byHash(), artifact.Hash(nil)
	for hash, from := range gone.byHash() {
		if to := arrivals[hash]; len(from) == 1 && len(to) == 1 && hash != empty {
			move(from[0], to[0])
		}
	}
	return moved
}
