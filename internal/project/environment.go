package project

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/toolchain"
)

// EnvironmentWords are the words of a new page for the environment.
const EnvironmentWords = "What this project needs in order to build. A pattern gets it by saying `\"environment\": true`.\n" +
	"Only an admin's version of this page counts, and a change holds for runs sent after it.\n"

// DraftEnvironment saves, as the admin, an environment drafted from trunk and this machine's toolchains.
// It does so if the project has no such page, or if the page is still its own text and there is a new
// file to draft from. Otherwise it starts no program, and returns nil.
func DraftEnvironment(ctx context.Context, call *tool.Call, r *record.Record, admin, node string) (*toolchain.Draft, error) {
	page, ours, err := ownPage(ctx, r, protocol.EnvironmentPage)
	if err != nil || !ours {
		return nil, err
	}
	top, err := trunk(ctx, r.Repo)
	if err != nil {
		return nil, err
	}
	isNew := func(file string) bool { return !strings.Contains(page.Text, draftedFrom(file)) }
	if page.Hash != "" && !slices.ContainsFunc(top.Sources(), isNew) {
		return nil, nil
	}
	draft := top.Draft(ctx)
	draft.Nodes = []string{node}
	text := draft.Page(draftWords(draft))
	if _, err := protocol.ParseEnvironment(text); err != nil || ctx.Err() != nil {
		return nil, errors.Join(err, ctx.Err())
	}
	sender, err := SenderOf(ctx, r, admin)
	if err != nil {
		return nil, err
	}
	return &draft, ship(ctx, call, r, sender, "save a draft of "+protocol.EnvironmentPage, map[string]string{protocol.EnvironmentPage: text})
}

func draftedFrom(file string) string { return "- Drafted from `" + file + "`.\n" }

func draftWords(draft toolchain.Draft) string {
	var words strings.Builder
	words.WriteString(EnvironmentWords + "Until someone changes it, `ocx up` drafts it again when trunk gains a file to draft from.\n\n")
	for _, file := range draft.From {
		words.WriteString(draftedFrom(file))
	}
	for _, note := range draft.Notes {
		fmt.Fprintf(&words, "- %s\n", strings.Join(strings.Fields(note), " "))
	}
	return words.String()
}

// trunk returns the top folder of trunk's tip, which is empty if there is no trunk.
func trunk(ctx context.Context, repo *fossil.Repo) (top toolchain.Project, err error) {
	tip, err := repo.Checkin(ctx, fossil.Trunk)
	if errors.Is(err, fossil.ErrNotFound) {
		return top, nil
	} else if err != nil {
		return top, err
	}
	files, err := repo.Files(ctx, tip)
	hashes := map[string]string{}
	for _, f := range files {
		if !strings.Contains(f.Name, "/") && f.Perm != "l" {
			top.Names, hashes[f.Name] = append(top.Names, f.Name), f.Hash
		}
	}
	top.Read = func(name string) ([]byte, error) { return repo.Content(ctx, hashes[name]) }
	return top, err
}
