package protocol

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ocx/internal/textfile"
)

const (
	// EnvironmentPage holds the project's environment. It lies among the patterns, and is not one.
	EnvironmentPage = PatternPrefix + "environment"
	// TestVariable gives a run the environment's test command.
	TestVariable = "OCX_TEST"
)

// Environment is what a project needs in order to build, said once for all patterns.
type Environment struct {
	Programs []string          `json:"programs,omitempty" doc:"to find on the node, by name or by full path"`
	Env      map[string]string `json:"env,omitempty"`
	Files    map[string]string `json:"files,omitempty" doc:"the text of files to create in the sandbox, by path"`
	Allow    []string          `json:"allow,omitempty" doc:"hosts that runs may reach"`
	Caches   map[string]string `json:"caches,omitempty" doc:"where each shared cache is bound, by name"`
	Setup    string            `json:"setup,omitempty" doc:"a shell command that runs before the program"`
	Test     string            `json:"test,omitempty" doc:"a shell command that tests a project with no ocx-tests.json"`
	Services map[string]string `json:"services,omitempty" doc:"another URL for a pattern's service, by name"`
	Nodes    []string          `json:"nodes,omitempty" doc:"the logins that may take others' runs of open patterns"`
}

// ParseEnvironment reads and checks a page of the same form as a pattern's. A blank page, which is
// how Fossil deletes one, is the empty environment.
func ParseEnvironment(page string) (Environment, error) {
	var e Environment
	if strings.TrimSpace(textfile.Clean(page)) == "" {
		return e, nil
	}
	if _, err := parsePage(page, &e); err != nil {
		return Environment{}, err
	}
	return e, e.check()
}

func (e Environment) check() error {
	var problems []error
	note := func(path string, err error) { problems = append(problems, at(path, err)) }
	for _, name := range e.Programs {
		if name == "" || strings.Contains(name, "/") && !strings.HasPrefix(name, "/") {
			note("programs", fmt.Errorf("write %q as a bare name, or in full from /", name))
		}
		note("programs", checkText(Layers{Sandbox: &Sandbox{Programs: []string{name}}}))
	}
	for _, name := range sortedKeys(e.Env) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			note("env", fmt.Errorf("%q cannot name a variable", name))
		}
		note("env."+name, checkText(Layers{Process: Process{Env: map[string]string{"": e.Env[name]}}}))
	}
	for _, path := range sortedKeys(e.Files) {
		note("files", checkPlace(path))
		note("files."+path, checkText(Layers{Process: Process{Command: []string{e.Files[path]}}}))
	}
	for _, host := range e.Allow {
		note("allow", CheckHost(host))
	}
	for _, name := range sortedKeys(e.Caches) {
		if !IsName(name) {
			note("caches", fmt.Errorf("%q cannot name a cache: %s", name, NameRule))
		}
		note("caches."+name, checkPlace(e.Caches[name]))
	}
	note("setup", checkText(Layers{Process: Process{Command: []string{e.Setup}}}))
	note("test", checkText(Layers{Process: Process{Command: []string{e.Test}}}))
	for _, name := range sortedKeys(e.Services) {
		note("services."+name, Service{URL: e.Services[name]}.check(name, Run{}.Values()))
	}
	if slices.Contains(e.Nodes, "") {
		note("nodes", errors.New("a login cannot be empty"))
	}
	return cmp.Or(problems...)
}

func checkPlace(path string) error {
	if !strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "$$") {
		return fmt.Errorf("write the path %q in full, from / or from a variable", path)
	}
	return checkText(Layers{Process: Process{Cwd: path}})
}

// checkText checks the variables of one text, which l holds where a merge would put it.
func checkText(l Layers) error {
	l.Workspace = []Step{{Step: StepFiles}}
	err := Run{Layers: l}.checkVariables()
	if err == nil {
		return nil
	}
	_, problem, _ := strings.Cut(err.Error(), ": ") // its path is the layers', not the page's
	return errors.New(problem)
}

// Page returns page with e in place of its JSON, and all its other text as it was. A page that has no
// JSON gains it at the end.
func (e Environment) Page(page string) string {
	var indented bytes.Buffer
	_ = json.Indent(&indented, marshal(e), "", "  ") // marshal writes valid JSON
	page = textfile.Clean(page)
	_, block, line, err := lastJSONBlock(page)
	if err != nil {
		return strings.TrimSpace(strings.TrimSpace(page)+"\n\n```json\n"+indented.String()) + "\n```\n"
	}
	lines := strings.Split(page, "\n")
	return strings.Join(slices.Replace(lines, line-1, line+strings.Count(block, "\n"), indented.String()), "\n")
}

// Add returns e with all of more that it lacks. Where both have a value, e's stays.
func (e Environment) Add(more Environment) Environment {
	return Environment{
		Programs: union(e.Programs, more.Programs), Allow: union(e.Allow, more.Allow), Nodes: union(e.Nodes, more.Nodes),
		Env: overlay(e.Env, more.Env), Files: overlay(e.Files, more.Files),
		Caches: overlay(e.Caches, more.Caches), Services: overlay(e.Services, more.Services),
		Setup: cmp.Or(e.Setup, more.Setup), Test: cmp.Or(e.Test, more.Test),
	}
}

// Merge returns l with e in it, and changes neither. Where both have a key, l's wins, except for a
// service's URL. Layers with no sandbox get nothing that only a sandbox can give.
func (l Layers) Merge(e Environment) Layers {
	l.Workspace = slices.Clone(l.Workspace)
	l.Process.Env = overlay(l.Process.Env, e.Env)
	if e.Test != "" {
		l.Process.Env = overlay(l.Process.Env, map[string]string{TestVariable: e.Test})
	}
	l.Process.Services = maps.Clone(l.Process.Services)
	for name, url := range e.Services {
		if service, ok := l.Process.Services[name]; ok {
			service.URL = url
			l.Process.Services[name] = service
		}
	}
	if l.Sandbox != nil {
		l.Sandbox = l.Sandbox.merge(e)
		for _, name := range sortedKeys(e.Caches) {
			if !slices.ContainsFunc(l.Workspace, func(s Step) bool { return s.Step == StepCache && (s.Name == name || s.At == e.Caches[name]) }) {
				// Shared, or one idle session would keep every other run of its pattern waiting.
				l.Workspace = append(l.Workspace, Step{Step: StepCache, Name: name, At: e.Caches[name], Shared: true})
			}
		}
	}
	if e.Setup != "" {
		l.Workspace = append(l.Workspace, Step{Step: StepCommand, Command: l.setupCommand(e.Setup)})
	}
	return l
}

// trySetup runs its $0, and succeeds whatever that does. It leaves standard output to the run's program.
const trySetup = `/bin/sh -c -- "$0" >&2 || echo "OCX: the environment's setup failed with status $?, and the run goes on without it. ` +
	`An admin can mend it on the wiki page ` + EnvironmentPage + `." >&2`

func (l Layers) setupCommand(setup string) []string {
	if l.EnvironmentOptional {
		return []string{"/bin/sh", "-c", trySetup, setup}
	}
	return []string{"/bin/sh", "-c", "--", setup}
}

func (s Sandbox) merge(e Environment) *Sandbox {
	s.Programs = union(s.Programs, e.Programs)
	if !s.Network.Host {
		s.Network.Allow = union(s.Network.Allow, e.Allow)
	}
	s.CreatedFiles = slices.Clone(s.CreatedFiles)
	for _, path := range sortedKeys(e.Files) {
		if !slices.ContainsFunc(s.CreatedFiles, func(f CreatedFile) bool { return f.At == path }) {
			s.CreatedFiles = append(s.CreatedFiles, CreatedFile{At: path, Text: e.Files[path]})
		}
	}
	return &s
}

// union returns a new list: first, and then those of second that it lacks.
func union(first, second []string) []string {
	all := slices.Clone(first)
	for _, s := range second {
		if !slices.Contains(all, s) {
			all = append(all, s)
		}
	}
	return all
}

// overlay returns a new map with the entries of both, and top's where they differ.
func overlay(top, bottom map[string]string) map[string]string {
	if len(bottom) == 0 {
		return maps.Clone(top)
	}
	all := maps.Clone(bottom)
	maps.Copy(all, top)
	return all
}

func sortedKeys(m map[string]string) []string { return slices.Sorted(maps.Keys(m)) }
