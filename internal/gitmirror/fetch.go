package gitmirror

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"ocx/internal/tool"
)

// trustingUpload serves a local repository with the user's settings, which say whose repositories they trust.
const trustingUpload = "--upload-pack=env -u GIT_CONFIG_GLOBAL -u GIT_CONFIG_NOSYSTEM git upload-pack"

// An offer is what a git repository has.
type offer struct {
	head     string            // the branch that HEAD names, if that has commits
	branches []string          // by name
	tags     map[string]string // what each leads to in the end
}

// reach runs a git command that reads from a source.
func (m *Mirror) reach(ctx context.Context, source Source, stdin, verb string, args ...string) (string, error) {
	if source.Local() {
		args = append([]string{trustingUpload}, args...)
	}
	out, err := git{dir: m.git.dir, source: source}.run(ctx, stdin, append([]string{verb}, args...)...)
	if err == nil || ctx.Err() != nil || tool.KindOf(err) == tool.Setup {
		return out, err
	}
	if source.Local() {
		return "", tool.Errorf(tool.Invalid, "cannot read %s, which must be the top folder of a git repository: %w", source, err)
	}
	return "", tool.Errorf(tool.Unavailable, "cannot fetch %s: %w", source, err).
		WithFix("check the address; a private repository needs https://USER:TOKEN@HOST/PATH, or an ssh key that asks for no passphrase")
}

func (m *Mirror) ask(ctx context.Context, source Source) (offer, error) {
	out, err := m.reach(ctx, source, "", "ls-remote", "--symref", "--", source.Location, "HEAD", heads+"*", tags+"*")
	o := offer{tags: map[string]string{}}
	for line := range strings.Lines(out) {
		target, ref, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if head, ok := strings.CutPrefix(target, "ref: "+heads); ok && ref == "HEAD" {
			o.head = head
		} else if strings.HasPrefix(target, "ref: ") {
			continue
		} else if len(target) != commitDigits {
			return o, tool.Errorf(tool.Invalid, "%s names its objects by SHA-256, and OCX reads only repositories that use SHA-1", source)
		} else if name, ok := strings.CutPrefix(ref, heads); ok {
			o.branches = append(o.branches, name)
		} else if name, ok := strings.CutPrefix(ref, tags); ok {
			o.tags[strings.TrimSuffix(name, "^{}")] = target
		}
	}
	return o, err
}

// commitDigits is the length of a commit's hash.
const commitDigits = 40

// trunk returns the branch that trunk follows. A working copy's HEAD moves about, so a branch that
// was chosen before stays, for as long as it is there.
func (o offer) trunk(source Source, before string) (string, error) {
	switch {
	case slices.Contains(o.branches, before):
		return before, nil
	case slices.Contains(o.branches, o.head):
		return o.head, nil
	case len(o.branches) == 1:
		return o.branches[0], nil
	case len(o.branches)+len(o.tags) == 0:
		return cmp.Or(before, "main"), nil
	}
	return "", tool.Errorf(tool.Invalid, "HEAD in %s names no branch with commits, so there is none to become trunk", source).
		WithFix("choose one with git switch or, in a bare repository, with git symbolic-ref HEAD refs/heads/NAME")
}

// fetch copies a source's branches and tags to refs/upstream. With a depth, it takes that many commits of each branch.
func (m *Mirror) fetch(ctx context.Context, source Source, depth int) error {
	if err := m.locked(ctx, mapLock, m.dropStaleLocks); err != nil {
		return err
	}
	state, err := m.State(ctx)
	if err != nil {
		return err
	}
	o, err := m.ask(ctx, source)
	if err != nil {
		return err
	}
	if state.Upstream == "" {
		state.Branch = ""
	}
	trunk, err := o.trunk(source, state.Branch)
	if err != nil {
		return err
	}
	fetch := func(refspecs string, options ...string) error {
		_, err := m.reach(ctx, source, refspecs, "fetch", append(options,
			"--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--stdin", "--", source.Location)...)
		return err
	}
	refspecs, reach := "+"+heads+"*:"+upstreamHeads+"*\n", "--update-shallow"
	if depth > 0 {
		state.Shallow, reach = true, fmt.Sprintf("--depth=%d", depth)
	}
	if !state.Shallow {
		refspecs += "+" + tags + "*:" + upstreamTags + "*\n"
	}
	if len(o.branches) > 0 {
		err = fetch(refspecs, "--prune", reach)
	}
	if err == nil && state.Shallow {
		if refspecs, err = m.recentTags(ctx, o); err == nil && refspecs != "" {
			err = fetch(refspecs)
		}
	}
	if err == nil && trunk != state.Branch {
		err = m.nameTrunk(ctx, trunk)
	}
	if err != nil {
		return err
	}
	return m.Change(ctx, func(s *State) { s.Shallow = state.Shallow })
}

// recentTags returns the refspecs of the tags on commits that the mirror has. Any other would bring old history.
func (m *Mirror) recentTags(ctx context.Context, o offer) (string, error) {
	var question, refspecs strings.Builder
	for name, target := range o.tags {
		fmt.Fprintln(&question, target, name)
	}
	out, err := m.git.run(ctx, question.String(), "cat-file", "--batch-check=%(objecttype) %(rest)")
	for line := range strings.SplitSeq(out, "\n") {
		if name, ok := strings.CutPrefix(line, "commit "); ok {
			fmt.Fprintf(&refspecs, "+%s%s:%s%[2]s\n", tags, name, upstreamTags)
		}
	}
	return refspecs.String(), err
}
