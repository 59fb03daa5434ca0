package botkit

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"ocx/internal/fleet"
	"ocx/internal/fleet/gather"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

var sourceAdd = tool.Define(tool.Spec{
	Name: "source_add", Group: group, Needs: "aMR", Changes: true,
	Doc: "Fetch the skills of a git repository on your own machine, and keep them on the record as they are at one commit. A source of the same name is replaced.",
}, addSource)

var sourceUpdate = tool.Define(tool.Spec{
	Name: "source_update", Group: group, Where: tool.Host, Changes: true,
	Doc: "Fetch a source again, and move its pin to the commit that its branch or tag now names.",
}, updateSource)

type sourceInput struct {
	Name    string `json:"name" doc:"what to call it: its skills are then NAME:SKILL"`
	Repo    string `json:"repo,omitempty" arg:"optional" doc:"the repository's URL or folder; without one, show the source as it is"`
	Path    string `json:"path,omitempty" doc:"take only the skills in this folder of it"`
	Ref     string `json:"ref,omitempty" doc:"a branch, a tag or a full commit hash; by default its HEAD"`
	Fetched string `json:"fetched,omitempty" arg:"hidden"`
	Update  bool   `json:"update,omitempty" arg:"hidden"` // the caller has not named the repository
}

type fetched struct {
	Source  fleet.Source
	LeftOut []string
}

func (in *sourceInput) Prepare(ctx context.Context, dir string) (err error) {
	if err := fleet.CheckName(in.Name); err != nil || in.Repo == "" {
		return err
	}
	var f fetched
	if f.Source, f.LeftOut, err = gather.Git(ctx, dir, fleet.Source{Repo: in.Repo, Path: in.Path, Ref: in.Ref}); err == nil {
		in.Fetched, err = pack(f)
	}
	return err
}

type sourceResult struct {
	Name    string   `json:"name"`
	Repo    string   `json:"repo,omitempty"`
	Path    string   `json:"path,omitempty"`
	Ref     string   `json:"ref,omitempty"`
	Commit  string   `json:"commit,omitempty"`
	Was     string   `json:"was,omitempty" doc:"the commit before, if it has moved"`
	Skills  []string `json:"skills"`
	LeftOut []string `json:"left_out,omitempty" doc:"links, and files that are not text"`
}

func resultOf(name string, s fleet.Source) sourceResult {
	return sourceResult{Name: name, Repo: s.Repo, Path: s.Path, Ref: s.Ref, Commit: s.Commit, Skills: fleet.SkillsIn(s.Files)}
}

func addSource(ctx context.Context, call *tool.Call, in sourceInput) (result sourceResult, err error) {
	r := record.Of(call)
	if err := cmp.Or(fleet.MayTend(ctx, call, call.Caller.Login), fleet.CheckName(in.Name)); err != nil {
		return result, err
	}
	old, err := fleet.ReadSource(ctx, r, in.Name)
	if in.Update && err == nil {
		err = mayFetchAgain(call.Caller, in.Name, old)
	}
	if kind := tool.KindOf(err); in.Repo == "" || kind == tool.Internal || kind == tool.Unavailable {
		return resultOf(in.Name, old), err
	}
	var f fetched
	if err := unpack(in.Fetched, &f, "source add "+in.Name+" "+tool.Quote(in.Repo)); err != nil {
		return result, err
	}
	if err := f.Source.Check(); err != nil {
		return result, err
	}
	f.Source.Owner, f.Source.NamedBy = cmp.Or(old.Owner, call.Caller.Login), namer(call.Caller, old, f.Source)
	before, err := fleet.OpenLibrary(ctx, r)
	if err != nil {
		return result, err
	}
	after := before
	after.Sources = map[string]fleet.Source{in.Name: f.Source}
	if err := cmp.Or(mayReplace(ctx, call, before, in.Name, old), breaksNone(ctx, before, after)); err != nil {
		return result, err
	}
	result = resultOf(in.Name, f.Source)
	if result.LeftOut = f.LeftOut; old.Commit != f.Source.Commit {
		result.Was = old.Commit
	}
	return result, fleet.SaveSource(ctx, call, in.Name, f.Source)
}

// namer returns who answers for where a source is fetched from, once caller has saved it; "" for an admin.
// Fetching the same again takes that from no admin, and a bot's doing so takes it from nobody.
func namer(caller tool.Caller, old, s fleet.Source) string {
	same := s.Repo == old.Repo && s.Path == old.Path && s.Ref == old.Ref
	switch {
	case caller.Has("as"):
		return ""
	case same && (old.NamedBy == "" || caller.Run != ""):
		return old.NamedBy
	}
	return caller.Login
}

// mayFetchAgain keeps a bot from having a person's keys read a repository of its choice onto the record.
func mayFetchAgain(caller tool.Caller, name string, s fleet.Source) error {
	if caller.Run != "" || s.NamedBy == "" || s.NamedBy == caller.Login {
		return nil
	}
	fix := "ocx source add " + name + " " + tool.Quote(s.Repo)
	if s.Path != "" {
		fix += " --path " + tool.Quote(s.Path)
	}
	if s.Ref != "" {
		fix += " --ref " + tool.Quote(s.Ref)
	}
	return tool.Errorf(tool.Refused, "%s named its repository, and your own keys would read it; if you mean that, name it yourself", s.NamedBy).WithFix("%s", fix)
}

// mayReplace keeps an ordinary bot from writing what another bot is told.
func mayReplace(ctx context.Context, call *tool.Call, library fleet.Library, name string, old fleet.Source) error {
	bots, err := liveBots(ctx, library.Record)
	if err != nil || fleet.Manages(call.Caller) {
		return err
	}
	usedByAnother := slices.ContainsFunc(bots, func(b fleet.Bot) bool {
		return b.Name != call.Caller.Login && slices.ContainsFunc(library.Shared.SkillsOf(b), func(s string) bool { return strings.HasPrefix(s, name+":") })
	})
	if usedByAnother || old.Version != 0 && old.Owner != call.Caller.Login {
		return tool.Errorf(tool.Refused, "the source %s is not yours alone, so only the manager or an admin may change it", name).
			WithFix("ocx message send %s TEXT", fleet.Manager)
	}
	return nil
}

type updateInput struct {
	Name string `json:"name" doc:"the source"`
	Ref  string `json:"ref,omitempty" doc:"follow this branch, tag or full commit hash from now on"`
}

func updateSource(ctx context.Context, call *tool.Call, in updateInput) (result sourceResult, err error) {
	server, err := call.Remote()
	if err == nil {
		err = server.Call(ctx, sourceAdd.Name, sourceInput{Name: in.Name, Update: true}, &result)
	}
	if err != nil {
		return result, err
	}
	if result.Repo == "" {
		return result, tool.Errorf(tool.Conflict, "the source %s came from a folder, not from git", in.Name).WithFix("ocx source add %s REPO", in.Name)
	}
	again := sourceInput{Name: in.Name, Repo: result.Repo, Path: result.Path, Ref: cmp.Or(in.Ref, result.Ref)}
	if err := again.Prepare(ctx, call.Dir); err != nil {
		return result, err
	}
	err = call.Change("pin the source "+in.Name+" anew", func() error { return server.Call(ctx, sourceAdd.Name, again, &result) })
	return result, err
}

func (r sourceResult) Show(p *tool.Page) {
	p.Good("The source %s has: %s.", r.Name, strings.Join(r.Skills, ", "))
	if r.Repo != "" {
		p.Field("From", r.Repo)
		p.Field("Commit", r.Commit)
	}
	for _, file := range r.LeftOut {
		p.Note("Left out %s: a skill holds only text files.", file)
	}
	if r.Was != "" {
		p.Note("It was at %s. Running sessions keep what they have until their next start.", protocol.Short(r.Was))
	}
	p.Next("ocx skills add BOT "+r.Name+":SKILL", "give a bot one")
}
