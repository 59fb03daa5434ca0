package runs

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ocx/internal/project"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
	"ocx/internal/toolchain"
)

// Environment shows and changes the project's environment.
var Environment = tool.Define(tool.Spec{
	Name: "environment", Group: group, Needs: "j", Changes: true,
	Doc: "Show what the project's runs get in order to build: programs, hosts, caches and the test command. It is the wiki page run/environment, to which an admin can add.",
}, environment)

type environmentInput struct {
	Allow      []string `json:"allow,omitempty" doc:"as an admin, let runs reach this HOST or HOST:PORT"`
	Program    []string `json:"program,omitempty" doc:"as an admin, give runs this program of the node's, by name or by full path"`
	Node       []string `json:"node,omitempty" doc:"as an admin, let this node take others' runs of open patterns, and so see their secrets"`
	Ollama     string   `json:"ollama,omitempty" doc:"as an admin, set the URL of the project's Ollama"`
	Draft      bool     `json:"draft,omitempty" doc:"as an admin, add what the page lacks, judging by the files in this folder and the toolchains on this machine"`
	DraftText  string   `json:"draft_text,omitempty" arg:"hidden"`
	DraftNotes []string `json:"draft_notes,omitempty" arg:"hidden"`
}

// EnvironmentResult is the project's environment, as `environment` and `up` show it.
type EnvironmentResult struct {
	protocol.Environment
	Version string   `json:"version,omitempty" doc:"the version of the page that counts"`
	Saved   bool     `json:"saved,omitempty" doc:"whether this call saved that version"`
	Notes   []string `json:"notes,omitempty"`
	URL     string   `json:"url,omitempty"`
}

// Prepare drafts on the caller's machine, so the server never starts a toolchain for a caller.
func (in *environmentInput) Prepare(ctx context.Context, dir string) error {
	if !in.Draft {
		return nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	top := toolchain.Project{Read: func(name string) ([]byte, error) { return os.ReadFile(filepath.Join(dir, name)) }}
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			top.Names = append(top.Names, entry.Name())
		}
	}
	draft := top.Draft(ctx)
	if len(draft.From) == 0 {
		return tool.Errorf(tool.NotFound, "there is nothing to draft from in %s. %s", dir,
			cmp.Or(strings.Join(draft.Notes, " "), "Run it where the project's go.mod, package.json, pyproject.toml, Cargo.toml or Makefile lies."))
	}
	in.DraftText, in.DraftNotes = draft.Page(""), draft.Notes
	return nil
}

func environment(ctx context.Context, call *tool.Call, in environmentInput) (result EnvironmentResult, err error) {
	r := record.Of(call)
	if in.Draft || len(in.Allow)+len(in.Program)+len(in.Node)+len(in.Ollama) > 0 {
		result, err = addToEnvironment(ctx, call, in)
	} else {
		result.Environment, err = r.Environment(ctx)
	}
	if err != nil {
		return result, err
	}
	counts, err := r.TrustedPage(ctx, protocol.EnvironmentPage)
	if err != nil {
		return result, err
	}
	latest, err := r.Page(ctx, protocol.EnvironmentPage)
	if latest.Hash != counts.Hash {
		result.Notes = append(result.Notes, "The newest version of the page is not an admin's, so it does not count. Having read it, an admin can run `ocx patterns --adopt environment`.")
	}
	result.Version, result.URL = counts.Hash, call.URL+"/wiki?name="+protocol.EnvironmentPage
	return result, err
}

// addToEnvironment builds on the admins' last version, so it never adopts what someone else wrote since.
func addToEnvironment(ctx context.Context, call *tool.Call, in environmentInput) (result EnvironmentResult, err error) {
	r, sender, err := record.For(ctx, call)
	if err != nil {
		return result, err
	}
	if !sender.Admin() {
		return result, tool.Errorf(tool.Refused, "only an admin may change the environment")
	}
	more, err := in.additions()
	if err != nil {
		return result, err
	}
	for _, node := range in.Node {
		if _, err := chooseNode(ctx, r, node); err != nil {
			return result, err
		}
	}
	var changed bool
	_, err = r.EditTrustedPage(ctx, call, sender, protocol.EnvironmentPage, func(page string) (string, error) {
		before, err := record.EnvironmentIn(page)
		if err != nil {
			return "", err
		}
		result.Environment = before.Add(more)
		if in.Ollama != "" { // Add would keep an address that is there.
			moved := protocol.Environment{Services: map[string]string{protocol.OllamaService: strings.TrimSpace(in.Ollama)}}
			result.Services = moved.Add(before).Services
		}
		if changed = result.Page("") != before.Page(""); !changed {
			return page, nil
		}
		if strings.TrimSpace(page) == "" {
			page = project.EnvironmentWords
		}
		page = result.Page(page)
		if _, err := protocol.ParseEnvironment(page); err != nil {
			return "", tool.Errorf(tool.Invalid, "%s: %w", protocol.EnvironmentPage, err)
		}
		return page, nil
	})
	if result.Saved, result.Notes = changed && !call.DryRun, in.DraftNotes; !changed {
		result.Notes = append(result.Notes, "The environment had all that already, so nothing changed.")
	}
	return result, err
}

func (in environmentInput) additions() (protocol.Environment, error) {
	more := protocol.Environment{Programs: in.Program, Nodes: in.Node}
	for _, host := range in.Allow {
		more.Allow = append(more.Allow, strings.ToLower(strings.TrimSpace(host)))
	}
	if in.Draft && in.DraftText == "" {
		return more, tool.Errorf(tool.Invalid, "a draft looks at the caller's own folder and toolchains, so it needs the command line").WithFix("ocx environment --draft")
	}
	draft, err := protocol.ParseEnvironment(in.DraftText)
	if err != nil {
		return more, tool.Errorf(tool.Invalid, "the draft: %w", err)
	}
	return more.Add(draft), nil
}

// Show lists what runs get, in plain words.
func (r EnvironmentResult) Show(p *tool.Page) {
	if r.Saved {
		p.Good("Saved. It holds for runs sent from now on; one that was sent before, or its rerun, keeps what it had.")
	}
	r.Describe(p)
	p.Link(r.URL)
	p.Next("ocx environment --allow HOST --program NAME", "add to it")
}

// Describe adds the environment's contents and the notes to a page.
func (r EnvironmentResult) Describe(p *tool.Page) {
	field := func(name string, values ...string) {
		if value := strings.Join(values, ", "); value != "" {
			p.Field(name, value)
		}
	}
	field("programs", cmp.Or(strings.Join(r.Programs, ", "), "only the system's"))
	field("may reach", cmp.Or(strings.Join(r.Allow, ", "), "no host"))
	for _, name := range slices.Sorted(maps.Keys(r.Env)) {
		field("sets", name+"="+r.Env[name])
	}
	field("creates", slices.Sorted(maps.Keys(r.Files))...)
	field("caches", slices.Sorted(maps.Keys(r.Caches))...)
	field("first runs", r.Setup)
	field("tests with", r.Test)
	for _, name := range slices.Sorted(maps.Keys(r.Services)) {
		field("service", name+" is at "+r.Services[name])
	}
	field("trusted nodes", r.Nodes...)
	for _, note := range r.Notes {
		p.Note("%s", note)
	}
}
