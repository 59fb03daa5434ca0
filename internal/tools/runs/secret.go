package runs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/service"
	"ocx/internal/textfile"
	"ocx/internal/tool"
)

// Secret keeps a value that runs may use.
var Secret = tool.Define(tool.Spec{
	Name: "secret", Group: group, Needs: "a", Changes: true,
	Doc: "Keep a secret, such as an API key, on the server alone. A pattern names it as $$secret:NAME$$. It never syncs, and no tool shows it again.",
}, secret)

// A shorter secret would be redacted from ordinary words; a longer one is no key.
const (
	minSecret = 6
	maxSecret = 64 << 10
)

type secretInput struct {
	Name   string `json:"name,omitempty" arg:"optional" doc:"the secret's name; without one, list the names"`
	Value  string `json:"value,omitempty" arg:"stdin" doc:"its value"`
	Check  bool   `json:"check,omitempty" doc:"try the kept value against each service that a pattern uses it for"`
	Remove bool   `json:"remove,omitempty" doc:"forget it"`
}

func (in *secretInput) NeedsStdin() bool { return in.Name != "" && !in.Check && !in.Remove }

type secretResult struct {
	Name     string   `json:"name,omitempty"`
	Removed  bool     `json:"removed,omitempty"`
	Patterns []string `json:"patterns,omitempty" doc:"the patterns that use it"`
	Accepted []string `json:"accepted,omitempty" doc:"with check: the services that took it"`
	TakenUp  []string `json:"taken_up,omitempty" doc:"the runs that use it and whose last turn had failed; they try again now"`
	Names    []string `json:"names" doc:"every secret that is kept"`
}

func secret(ctx context.Context, call *tool.Call, in secretInput) (result secretResult, err error) {
	r := record.Of(call)
	kept, err := r.Vault.Secret(ctx, in.Name)
	if err != nil {
		return result, err
	}
	uses, err := usesOf(ctx, r, in.Name)
	if err != nil {
		return result, err
	}
	result = secretResult{Name: in.Name, Removed: in.Remove, Patterns: uses.patterns}
	// Editors end a file with a newline, and no key has space around it.
	value := strings.TrimSpace(textfile.Clean(in.Value))
	switch {
	case in.Name == "" && !in.Check && !in.Remove:
	case !protocol.IsName(in.Name):
		err = tool.Errorf(tool.Invalid, "that cannot name a secret: %s", protocol.NameRule)
	case in.Check && in.Remove:
		err = tool.Errorf(tool.Invalid, "give only one of --check and --remove")
	case (in.Check || in.Remove) && kept == "":
		err = tool.Errorf(tool.NotFound, "the secret %s is not set", in.Name).WithFix("ocx secret %s < FILE", in.Name)
	case in.Check:
		result.Accepted, err = uses.check(ctx, r)
	case in.Remove:
		err = call.Change("forget the secret "+in.Name, func() error { return r.Vault.SetSecret(ctx, in.Name, "") })
	case len(value) < minSecret || len(value) > maxSecret || strings.ContainsRune(value, 0):
		err = tool.Errorf(tool.Invalid, "a secret is text of %d bytes to %s, read from standard input", minSecret, protocol.Size(maxSecret)).
			WithFix("ocx secret %s < FILE", in.Name)
	case len(uses.services) > 0 && strings.Contains(value, "\n"):
		err = tool.Errorf(tool.Invalid, "%s goes into an HTTP header, so it must be one line; give the key alone", in.Name)
	default:
		err = call.Change("keep the secret "+in.Name, func() error { return r.Vault.SetSecret(ctx, in.Name, value) })
		if err == nil {
			result.TakenUp, err = takeUp(ctx, call, in.Name)
		}
	}
	if err != nil {
		return result, err
	}
	names, err := r.Vault.SecretNames(ctx)
	result.Names = append([]string{}, names...)
	return result, err
}

// takeUp has each run that a secret may have stopped try again.
func takeUp(ctx context.Context, call *tool.Call, secret string) (runs []string, err error) {
	r := record.Of(call)
	stopped, err := r.StoppedOn(ctx, secret)
	for _, run := range stopped {
		words := fmt.Sprintf("%s has set the secret %s, so run %s tries again.", protocol.Inline(call.Caller.Login), protocol.Inline(secret), run.Hash)
		if _, err := r.Order(ctx, call, run, protocol.Retry, words); err != nil {
			return runs, err
		}
		runs = append(runs, run.Hash)
	}
	return runs, err
}

// uses is where the project's patterns put one secret.
type uses struct {
	name     string
	patterns []string
	services map[string]protocol.Service // by URL
}

// usesOf looks at each pattern as it is sent by default, and with each choice that changes its layers.
func usesOf(ctx context.Context, r *record.Record, secret string) (uses, error) {
	u := uses{name: secret, services: map[string]protocol.Service{}}
	names, err := r.PageNames(ctx, protocol.PatternPrefix)
	for _, name := range names {
		for _, spec := range variantsOf(ctx, r, name) {
			if slices.Contains(spec.Secrets(), secret) && !slices.Contains(u.patterns, name) {
				u.patterns = append(u.patterns, name)
			}
			for _, s := range spec.Process.Services {
				s.URL = spec.Values().Fill(s.URL)
				if slices.Contains(s.Secrets(), secret) && u.services[s.URL].Check == "" {
					u.services[s.URL] = s
				}
			}
		}
	}
	return u, err
}

// variantsOf leaves out what `create` would refuse: `patterns` is the tool that reports it.
func variantsOf(ctx context.Context, r *record.Record, pattern string) (specs []protocol.Run) {
	plain, err := createInput{Objective: "-", Pattern: pattern}.spec(ctx, r)
	if err != nil {
		return nil
	}
	specs = append(specs, plain)
	for name, p := range plain.Parameters {
		for _, c := range p.Choices {
			if c.Set == nil {
				continue
			}
			if spec, err := (createInput{Objective: "-", Pattern: pattern, With: []string{name + "=" + c.Name}}).spec(ctx, r); err == nil {
				specs = append(specs, spec)
			}
		}
	}
	return specs
}

func (u uses) check(ctx context.Context, r *record.Record) (accepted []string, err error) {
	values := protocol.Run{}.Values()
	names, err := r.Vault.SecretNames(ctx)
	for _, name := range names {
		value, valueErr := r.Vault.Secret(ctx, name)
		values, err = values.Set(protocol.VarSecret+name, value), cmp.Or(err, valueErr)
	}
	if err != nil {
		return nil, err
	}
	for _, url := range slices.Sorted(maps.Keys(u.services)) {
		if u.services[url].Check == "" {
			continue
		}
		if err := service.Check(ctx, u.services[url].Fill(values)); err != nil {
			return nil, tool.Errorf(tool.Refused, "%s: %w", url, err).WithFix("ocx secret %s < FILE", u.name)
		}
		accepted = append(accepted, url)
	}
	if accepted == nil {
		return nil, tool.Errorf(tool.Invalid, `no pattern uses %s for a service that has a "check" path, so there is nothing to try it against`, u.name)
	}
	return accepted, nil
}

func (r secretResult) Show(p *tool.Page) {
	switch {
	case r.Name == "" && len(r.Names) == 0:
		p.Line("No secret is kept.")
	case r.Name == "":
		p.Line("Kept: %s.", strings.Join(r.Names, ", "))
	case r.Removed:
		p.Good("Forgot the secret %s. Runs that have it keep it until they end.", r.Name)
	case r.Accepted != nil:
		p.Good("%s took the secret %s.", strings.Join(r.Accepted, " and "), r.Name)
	case len(r.TakenUp) > 0:
		p.Good("Kept the secret %s.", r.Name)
		for _, run := range r.TakenUp {
			p.Line("Run %s tries again.", protocol.Short(run))
		}
	case len(r.Patterns) == 0:
		p.Good("Kept the secret %s.", r.Name)
		p.Note("No pattern of the project uses it yet. One would write $$secret:%s$$.", r.Name)
	default:
		p.Good("Kept the secret %s, for %s.", r.Name, strings.Join(r.Patterns, ", "))
		p.Next("ocx secret "+r.Name+" --check", "try it")
		p.Next(fmt.Sprintf("ocx create OBJECTIVE --pattern %s", r.Patterns[0]), "use it")
	}
}
