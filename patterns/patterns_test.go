package patterns

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/protocol"
)

func parsed(t *testing.T) map[string]protocol.Pattern {
	t.Helper()
	pages, err := Shipped()
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]protocol.Pattern{}
	for name, page := range pages {
		if all[name], err = protocol.ParsePattern(page); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
	}
	return all
}

// combinations returns every way to pick one choice of each parameter that has some.
func combinations(parameters map[string]protocol.Parameter) []map[string]string {
	all := []map[string]string{{}}
	for name, p := range parameters {
		values := p.Names()
		if len(values) == 0 && p.Default != nil {
			continue
		} else if len(values) == 0 {
			values = []string{"text"}
		}
		var longer []map[string]string
		for _, with := range all {
			for _, value := range values {
				with = maps.Clone(with)
				with[name] = value
				longer = append(longer, with)
			}
		}
		all = longer
	}
	return all
}

func TestEveryChoiceMakesAValidRun(t *testing.T) {
	for name, pattern := range parsed(t) {
		if !strings.Contains(pattern.Words, "--pattern "+name) {
			t.Errorf("%s does not say how to send it", name)
		}
		for _, with := range combinations(pattern.Parameters) {
			run := protocol.Run{Objective: "a test", Checkin: "trunk", With: with, Layers: pattern.Layers}
			if err := run.Choose(); err != nil {
				t.Fatalf("%s with %v: %v", name, with, err)
			}
			// A node reads the message, and so chooses again.
			read, err := protocol.ParseRun(run.Message("node", "").Run)
			if err != nil {
				t.Fatalf("%s with %v: %v", name, with, err)
			}
			if s := read.Sandbox; len(pattern.Senders) > 0 && (s == nil || len(s.Homes) > 0 || s.Network.Host) {
				t.Errorf("%s is open to %s, yet with %v it has the host's files or network", name, pattern.Senders, with)
			}
			for variable, value := range read.Process.Env {
				if strings.Contains(value, "$$"+protocol.VarSecret) {
					t.Errorf("%s with %v puts a secret in the sandbox, as %s", name, with, variable)
				}
			}
		}
	}
}

// Each page stands alone, so the agents' pages repeat their instructions and their `fossil`.
func TestAgentsShareTheirConventions(t *testing.T) {
	all := parsed(t)
	shared := func(name string) (lines []string) {
		for _, file := range []string{"$$workspace$$/instructions.md", "$$workspace$$/bin/fossil"} {
			i := slices.IndexFunc(all[name].Workspace, func(s protocol.Step) bool { return slices.Contains(s.Command, file) })
			if i < 0 {
				t.Fatalf("no step of %s writes %s", name, file)
			}
			lines = append(lines, all[name].Workspace[i].Command...)
		}
		return lines
	}
	for _, form := range []string{"", "-terminal"} {
		for _, agent := range []string{"run/codex", "run/pi"} {
			if diff := cmp.Diff(shared("run/claude"+form), shared(agent+form)); diff != "" {
				t.Errorf("%s differs from run/claude%s:\n%s", agent+form, form, diff)
			}
		}
	}
}

// Secrets are the project's, so one pattern that kept its own URL would send a proxy's key past the proxy.
func TestEveryServiceGoesWhereTheEnvironmentSays(t *testing.T) {
	pages, err := Shipped()
	if err != nil {
		t.Fatal(err)
	}
	for name, pattern := range parsed(t) {
		e := protocol.Environment{Services: map[string]string{}, Env: map[string]string{"KEY": "$$secret:key$$"}}
		for service := range pattern.Process.Services {
			e.Services[service] = "https://proxy.example"
		}
		run := protocol.Run{Objective: "a test", Checkin: "trunk", With: combinations(pattern.Parameters)[0]}
		if run, err = run.Compose(pages[name], func() (protocol.Environment, error) { return e, nil }); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for service, url := range e.Services {
			if got := run.Process.Services[service].URL; got != url {
				t.Errorf("%s sends %s to %s", name, service, got)
			}
		}
		if slices.Contains(run.Secrets(), "key") != pattern.Environment {
			t.Errorf("%s has environment: %t, and the secrets %s", name, pattern.Environment, run.Secrets())
		}
	}
}
