package protocol

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"ocx/internal/suggest"
)

// variable matches more than the known names, so that a slip is reported instead of passed on.
// The shell's own $$ is left alone.
var variable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\$[A-Za-z][A-Za-z0-9_:.-]*\$\$`)
})

// The variables that take no name. Values.Set takes these.
const (
	VarRoot           = "root"
	VarRun            = "run"
	VarObjective      = "objective"
	VarCheckin        = "checkin"
	VarWorkspace      = "workspace"
	VarTree           = "tree"
	VarRelease        = "release"
	VarNode           = "node"
	VarProcessUser    = "process_user"
	VarRepositoryName = "repository_name"
	VarServerURL      = "server_url"
)

// Prefixes of the variables that take a name.
const (
	VarWith    = "with:"
	VarService = "service:"
	VarSecret  = "secret:"
)

// nameOf returns the present name of a variable written with its dollars.
func nameOf(written string) string {
	switch name := strings.Trim(written, "$"); name {
	case "user":
		return VarProcessUser
	case "project":
		return VarRepositoryName
	case "server":
		return VarServerURL
	default:
		return name
	}
}

// Values fill the variables of one run. They are immutable.
type Values struct {
	byName     map[string]string
	parameters map[string]Parameter
}

// Values returns the values that r itself gives: its objective, check-in and parameters.
func (r Run) Values() Values {
	v := Values{map[string]string{VarObjective: r.Objective, VarCheckin: r.Checkin}, r.Parameters}
	for name, value := range r.With {
		v.byName[VarWith+name] = value
	}
	return v
}

// Set returns v with one more value, such as VarWorkspace or VarSecret+"key".
func (v Values) Set(name, value string) Values {
	v.byName = maps.Clone(v.byName)
	v.byName[name] = value
	return v
}

// Fill replaces the variables in s in one pass, so that a value is never read for variables.
func (v Values) Fill(s string) string {
	if !strings.Contains(s, "$$") {
		return s
	}
	return variable().ReplaceAllStringFunc(s, func(written string) string { return v.byName[nameOf(written)] })
}

// Command fills a command. An argument that is just one parameter may become several, or none.
func (v Values) Command(args []string) []string {
	var filled []string
	for _, arg := range args {
		name := strings.TrimSuffix(strings.TrimPrefix(arg, "$$"+VarWith), "$$")
		if p, ok := v.parameters[name]; ok && arg == "$$"+VarWith+name+"$$" {
			filled = append(filled, p.args(v.byName[VarWith+name])...)
		} else {
			filled = append(filled, v.Fill(arg))
		}
	}
	return filled
}

// A site is a place in the layers where variables may stand, and what it lets in.
type site struct {
	path, text string
	lets       int
}

const (
	letsText    = 1 << iota // the objective and free-text parameters
	letsSecrets             // secrets
	letsPaths               // what only the node knows: its folders and services
	letsMatched             // parameters that have matches, where other free text may not stand
)

func (l Layers) sites() []site {
	var all []site
	add := func(path string, lets int, texts ...string) {
		for _, t := range texts {
			all = append(all, site{path, t, lets})
		}
	}
	for i, s := range l.Workspace {
		path := fmt.Sprintf("workspace[%d].", i)
		add(path+"at", letsPaths, s.At)
		add(path+"into", letsPaths, s.Into)
		add(path+"of", 0, s.Of)
		add(path+"command", letsPaths|letsText, s.Command...)
	}
	if s := l.Sandbox; s != nil {
		add("sandbox", letsPaths, slices.Concat(s.ReadOnly, s.ReadWrite, s.Homes, s.Programs, []string{s.WorkspaceAt})...)
		for _, f := range s.CreatedFiles {
			add("sandbox.created_files.at", letsPaths, f.At)
			add("sandbox.created_files.text", letsPaths|letsText, f.Text)
		}
	}
	p := l.Process
	add("process.command", letsPaths|letsText, p.Command...)
	if p.Compact != nil {
		add("process.compact.command", letsPaths|letsText, p.Compact.Command...)
	}
	if p.Clear != nil {
		add("process.clear.command", letsPaths|letsText, p.Clear.Command...)
	}
	if p.Agent != nil {
		add("process.agent.version", letsPaths|letsText, p.Agent.Version...)
	}
	add("process.cwd", letsPaths, p.Cwd)
	add("process.branches", 0, p.Branches...)
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		add("process.env."+name, letsPaths|letsText|letsSecrets, p.Env[name])
	}
	for _, f := range p.UnversionedFiles {
		add("process.unversioned_files.at", letsPaths, f.At)
		add("process.unversioned_files.as", letsMatched, f.As)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Services)) {
		add("process.services."+name+".url", 0, p.Services[name].URL)
		add("process.services."+name+".headers", letsSecrets, slices.Sorted(maps.Values(p.Services[name].Headers))...)
	}
	return all
}

// Secrets returns the names of the secrets that l uses, sorted.
func (l Layers) Secrets() []string {
	var names []string
	for _, s := range l.sites() {
		for _, written := range variable().FindAllString(s.text, -1) {
			if name, ok := strings.CutPrefix(nameOf(written), VarSecret); ok {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Secrets returns the names of the secrets that s uses, sorted.
func (s Service) Secrets() []string {
	return Layers{Process: Process{Services: map[string]Service{"": s}}}.Secrets()
}

func (r Run) checkVariables() error {
	needs := map[string]int{
		VarRun: 0, VarCheckin: 0, VarNode: 0, VarProcessUser: 0, VarRepositoryName: 0, VarServerURL: 0,
		VarRoot: letsPaths, VarWorkspace: letsPaths, VarTree: letsPaths, VarRelease: letsPaths, VarObjective: letsText,
	}
	for name, p := range r.Parameters {
		if needs[VarWith+name] = 0; len(p.Choices) == 0 {
			needs[VarWith+name] = letsText
		}
	}
	for name := range r.Process.Services {
		needs[VarService+name] = letsPaths
	}
	for _, name := range r.Secrets() {
		needs[VarSecret+name] = letsSecrets
	}
	hasTree := r.Has(StepCheckout) || r.Has(StepFiles)
	for _, s := range r.sites() {
		if strings.ContainsRune(s.text, 0) {
			return fmt.Errorf("%s: take out the NUL character", s.path)
		}
		for _, written := range variable().FindAllString(s.text, -1) {
			name := nameOf(written)
			need, known := needs[name]
			if parameter, is := strings.CutPrefix(name, VarWith); is && s.lets&letsMatched != 0 && r.Parameters[parameter].Matches != "" {
				need = 0
			}
			switch missing := need &^ s.lets; {
			case !known:
				names := slices.AppendSeq([]string{VarSecret + strings.TrimLeft(strings.TrimPrefix(name, "secret"), "._-")}, maps.Keys(needs))
				if !strings.HasPrefix(name, "secret") {
					names = names[1:]
				}
				return fmt.Errorf("%s: unknown variable %s; %s", s.path, written, suggest.Hint(name, names))
			case missing == letsSecrets:
				return fmt.Errorf("%s: a secret may stand only in process.env and a service's headers", s.path)
			case missing == letsText:
				return fmt.Errorf("%s: %s is free text, which may stand only in a command, process.env and a created file's text", s.path, written)
			case missing == letsPaths:
				return fmt.Errorf("%s: %s is known only on the node, so it cannot stand here", s.path, written)
			case name == VarTree && !hasTree:
				return fmt.Errorf("%s: $$tree$$ needs a checkout or files step", s.path)
			case name == VarCheckin && r.Checkin == "" && !hasTree:
				return fmt.Errorf("%s: $$checkin$$ needs a check-in; give one with --of", s.path)
			}
		}
	}
	return nil
}

// Fill returns s with its variables filled.
func (s Service) Fill(v Values) Service {
	s.URL, s.Headers = v.Fill(s.URL), maps.Clone(s.Headers)
	for name, value := range s.Headers {
		s.Headers[name] = v.Fill(value)
	}
	return s
}
