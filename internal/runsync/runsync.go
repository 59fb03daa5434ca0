// Package runsync answers the Fossil sync traffic of a run's clone.
//
// No card that a run sends reaches Fossil. The reading half of a request is rebuilt from the few
// cards known to be harmless, and is answered by Fossil with the run's own letters. The writing half
// is taken apart here: deltas are applied, each artifact is put to the record's write door, and what
// passes goes into a push that the door builds.
//
// An artifact is stored only once the server holds all that it refers to, so a run never makes the
// server wait for something, and cannot promise a file now and slip it in as a post later. Until
// then the reply asks for what is missing and for the artifact again. A cluster is read as a list of
// offers, and never stored. What is refused does not hold up what is allowed.
//
// A bundle from an outside agent is weighed in the same way, but is taken whole or not at all.
package runsync

import (
	"context"
	"slices"

	"ocx/internal/authority"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/xfer"
	"ocx/internal/record"
)

// Answer returns the reply to one request from s. What its deltas unfold to is added to turn.
func Answer(ctx context.Context, r *record.Record, s authority.Sender, cards []xfer.Card, turn *record.LargeTurn) (Reply, error) {
	var said []xfer.Card
	for _, c := range cards {
		switch {
		case c.Name == "push" && (len(c.Args) != 2 || c.Args[1] != r.Repo.ProjectCode()):
			return Stop("wrong project"), nil
		case c.Name == "uvfile", c.Name == "config", c.Name == "private":
			return Stop("OCX takes no unversioned files, settings or private check-ins from a run's clone. Nothing was pushed."), nil
		}
	}
	if has(cards, "push") {
		var err error
		if said, err = takePush(ctx, r, s, cards, turn); err != nil {
			return Reply{}, err
		}
	}
	switch clones, pulls := has(cards, "clone"), has(cards, "pull"); {
	case (clones || pulls) && s.Login == "", clones && !s.Has("g"), pulls && !s.Has("o"):
		return Stop(`this run may not read the repository: it needs the step {"step": "password"}, and a sender who may`), nil
	case !clones && !pulls:
		return Reply{own: xfer.Encode(said)}, nil
	}
	request := slices.DeleteFunc(cards, func(c xfer.Card) bool { return !reads(c) })
	detour, err := planDetour(ctx, r, s.Run, request)
	if err != nil {
		return Reply{}, err
	}
	pulled, err := r.Repo.OpenPull(ctx, s.Login, append(request, detour.ask...))
	if err != nil {
		return Reply{}, err
	}
	// An error card stops the client where it stands, so ours come last.
	return Reply{pulled, slices.Concat([]byte("\n"), xfer.Encode(detour.tell), xfer.Encode(said))}, nil
}

func has(cards []xfer.Card, name string) bool {
	return slices.ContainsFunc(cards, func(c xfer.Card) bool { return c.Name == name })
}

// reads reports whether a card only asks for what a clone holds.
func reads(c xfer.Card) bool {
	switch c.Name {
	case "pull", "clone":
		return len(c.Args) == 2
	case "gimme":
		return len(c.Args) == 1 && artifact.IsHash(c.Args[0])
	case "uvgimme":
		return len(c.Args) == 1
	case "reqconfig":
		return len(c.Args) == 1 && slices.Contains([]string{"/project", "/ticket", "/skin", "/css", "/shun"}, c.Args[0])
	case "pragma":
		return len(c.Args) > 0 && slices.Contains([]string{"client-version", "send-catalog", "req-clusters"}, c.Args[0]) ||
			len(c.Args) == 2 && c.Args[0] == "uv-hash"
	}
	return false
}
