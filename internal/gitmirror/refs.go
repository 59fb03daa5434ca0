package gitmirror

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"ocx/internal/fossil"
	"ocx/internal/fossil/artifact"
)

// publish points the served refs at the commits of the project's branches and tags.
func (m *Mirror) publish(ctx context.Context, g *graph, trunk string) error {
	rows, err := m.git.rows(ctx, "for-each-ref", "--format=%(refname) %(objectname)", heads, tags, upstreamHeads, upstreamTags)
	labels, labelsErr := m.repo.Labels(ctx)
	if err := cmp.Or(err, labelsErr); err != nil {
		return err
	}
	wanted := wantedRefs(g, trunk, rows, labels)
	var removals, updates strings.Builder
	for _, row := range rows {
		switch ref := row[0]; {
		case wanted[ref] == row[1]:
			delete(wanted, ref)
		case wanted[ref] == "" && (strings.HasPrefix(ref, heads) || strings.HasPrefix(ref, tags)):
			fmt.Fprintln(&removals, "delete", ref)
		}
	}
	for ref, object := range wanted {
		fmt.Fprintln(&updates, "update", ref, object)
	}
	// In one transaction, git cannot remove the branch a and make a/b.
	for _, commands := range []string{removals.String(), updates.String()} {
		if commands != "" && err == nil {
			_, err = m.git.run(ctx, commands, "update-ref", "--stdin")
		}
	}
	if err == nil && len(wanted) > 0 {
		_, err = m.git.run(ctx, "", "gc", "--auto", "--quiet")
	}
	return err
}

// wantedRefs returns the object of each ref to serve. Names go to trunk first, then to what upstream
// has, so no check-in can take one of theirs; and then to the oldest.
func wantedRefs(g *graph, trunk string, refs [][]string, labels []fossil.Label) map[string]string {
	wanted, taken, leaves := map[string]string{}, names{}, g.leaves(g.paired)
	serve := func(branch, name string) {
		taken.take(name)
		if tip := last(leaves[branch]); tip != "" {
			wanted[heads+name] = g.pairs[tip].Commit
			delete(leaves, branch)
		}
	}
	serve(fossil.Trunk, trunk)
	labelled := map[string]bool{}
	for _, ref := range refs {
		if name, ok := strings.CutPrefix(ref[0], upstreamHeads); ok {
			serve(fossilName(name, trunk), name)
		} else if name, ok := strings.CutPrefix(ref[0], upstreamTags); ok {
			taken.take(name)
			wanted[tags+name], labelled[name] = ref[1], true
		}
	}
	for _, checkin := range g.order {
		branch := g.nodes[checkin].Branch
		if tip := last(leaves[branch]); tip != "" && (!g.pairs[tip].Imported || !strings.HasPrefix(branch, taggedPrefix)) {
			serve(branch, taken.choose(branch))
		}
	}
	for _, l := range labels {
		if g.paired(l.Checkin) && !labelled[l.Name] {
			name := taken.choose(l.Name)
			taken.take(name)
			wanted[tags+name], labelled[l.Name] = g.pairs[l.Checkin].Commit, true
		}
	}
	return wanted
}

// names holds the names in use as true, and the folders that they lie in as false. It is one set for
// branches and tags, since a tag hides a branch of its name, and in lower case, as some disks see them.
type names map[string]bool

func (n names) take(name string) {
	name = strings.ToLower(name)
	n[name] = true
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if !n[dir] {
			n[dir] = false
		}
	}
}

func (n names) free(name string) bool {
	name = strings.ToLower(name)
	_, used := n[name]
	for dir := path.Dir(name); dir != "." && !used; dir = path.Dir(dir) {
		used = n[dir]
	}
	return !used
}

// choose returns the name itself if git can use it, and else one like it, with a hash of it at the end.
func (n names) choose(name string) string {
	for !isRefName(name) || !n.free(name) {
		plain := strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return r
			}
			return '-'
		}, name)
		name = fmt.Sprintf("%.40s-%.8s", cmp.Or(strings.Trim(plain, "-"), "x"), artifact.Hash([]byte(name)))
	}
	return name
}

// maxRefName leaves room, in a file's name, for what git adds.
const maxRefName = 200

// isRefName holds the rules of git check-ref-format, and refuses what git would read as something else.
func isRefName(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") {
			return false
		}
	}
	first, _, _ := strings.Cut(strings.ToLower(name), "/")
	switch first {
	case "head", "@", "refs", "heads", "tags", "remotes", "origin":
		return false
	}
	return len(name) <= maxRefName && utf8.ValidString(name) && name[0] != '-' && !artifact.IsHash(first) &&
		!strings.HasSuffix(name, ".") && !strings.Contains(name, "..") && !strings.Contains(name, "@{") &&
		!strings.ContainsAny(name, ` ~^:?*[\`) && !strings.ContainsFunc(name, unicode.IsControl)
}
