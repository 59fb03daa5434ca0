package orca

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"ocx/internal/protocol"
	"ocx/internal/textfile"
)

// rest collects the keys that a struct has no field for.
type rest map[string]any

type defaultsFile struct {
	Rules  list `yaml:"rules"`
	Skills list `yaml:"skills"`
	Rest   rest `yaml:",inline"`
}

type skillsFile struct {
	Sources named[sourceEntry] `yaml:"sources"`
	Rest    rest               `yaml:",inline"`
}

type sourceEntry struct {
	Repo string `yaml:"repo"`
	Path string `yaml:"path"`
	Ref  string `yaml:"ref"`
	Rest rest   `yaml:",inline"`
}

type botFile struct {
	Name         string              `yaml:"name"`
	Harness      string              `yaml:"harness"`
	Charter      string              `yaml:"charter"`
	Rules        list                `yaml:"rules"`
	Skills       list                `yaml:"skills"`
	Allow        list                `yaml:"allow"`
	Paused       bool                `yaml:"paused"`
	TempApproval string              `yaml:"temp_approval"`
	TempRoles    named[roleEntry]    `yaml:"temp_roles"`
	Sessions     named[sessionEntry] `yaml:"sessions"`
	Rest         rest                `yaml:",inline"`
}

type roleEntry struct {
	Harness string `yaml:"harness"`
	Model   string `yaml:"model"`
	Effort  string `yaml:"effort"`
	Cap     int    `yaml:"cap"`
	Rest    rest   `yaml:",inline"`
}

type sessionEntry struct {
	Harness    string `yaml:"harness"`
	Model      string `yaml:"model"`
	Effort     string `yaml:"effort"`
	Context    tokens `yaml:"context"`
	Approval   string `yaml:"approval"`
	Prompt     string `yaml:"prompt"`
	PromptFile string `yaml:"prompt_file"`
	WorkDir    string `yaml:"work_dir"`
	ExtraArgs  list   `yaml:"extra_args"`
	Paused     bool   `yaml:"paused"`
	Rest       rest   `yaml:",inline"`
}

// A list may be written as its only item.
type list []string

func (l *list) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind == yaml.ScalarNode {
		*l = list{n.Value}
		return nil
	}
	return n.Decode((*[]string)(l))
}

// tokens is a count such as 200000, 200k or 1m.
type tokens int

func (t *tokens) UnmarshalYAML(n *yaml.Node) error {
	count, err := strconv.ParseFloat(strings.NewReplacer("k", "e3", "m", "e6", ",", "").Replace(strings.ToLower(n.Value)), 64)
	if err != nil || !(count >= 0 && count <= 1e9) {
		return fmt.Errorf("line %d: write the context as a number of tokens, such as 200k", n.Line)
	}
	*t = tokens(count)
	return nil
}

// named is written as a mapping by name, or as a list of bare names and of mappings that have a name.
type named[T any] map[string]T

func (m *named[T]) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind == yaml.MappingNode {
		return n.Decode((*map[string]T)(m))
	}
	items := n.Content
	if n.Kind == yaml.ScalarNode {
		items = []*yaml.Node{n}
	}
	*m = named[T]{}
	for _, item := range items {
		var head struct{ Name string }
		var entry T
		if item.Decode(&head.Name) != nil {
			if err := errors.Join(item.Decode(&head), item.Decode(&entry)); err != nil {
				return err
			}
		}
		if _, twice := (*m)[head.Name]; twice || head.Name == "" {
			return fmt.Errorf("line %d: give each entry a name of its own", item.Line)
		}
		(*m)[head.Name] = entry
	}
	return nil
}

// text reads a file. It opens nothing that could keep it waiting, such as a FIFO.
func (r *reader) text(file string) (string, error) {
	info, err := fs.Stat(r.files, file)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > protocol.MaxPattern {
		return "", fmt.Errorf("%s must be a plain file of at most %s", file, protocol.Size(protocol.MaxPattern))
	}
	data, err := fs.ReadFile(r.files, file)
	if err == nil && !utf8.Valid(data) {
		err = fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", file)
	}
	return textfile.Clean(string(data)), err
}

// decode reads a YAML file, and reports whether it is there and sound.
func (r *reader) decode(file string, into any) bool {
	text, err := r.text(file)
	if err == nil {
		if err = yaml.Unmarshal([]byte(text), into); err != nil {
			err = fmt.Errorf("%s: %w", file, err)
		}
	}
	if !errors.Is(err, fs.ErrNotExist) {
		r.fail(err)
	}
	return err == nil
}

func (r *reader) unknown(where string, keys rest) {
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if key != "name" {
			r.LeaveOut("%s: the unknown key %q", where, key)
		}
	}
}
