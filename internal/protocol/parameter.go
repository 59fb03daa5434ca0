package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"ocx/internal/suggest"
)

// Parameter is a value that a run's sender chooses. Without Choices it is free text.
type Parameter struct {
	Doc     string   `json:"doc,omitempty"`
	Default *string  `json:"default,omitempty" doc:"without one, the sender must give a value"`
	Choices []Choice `json:"choices,omitempty"`
	Ordered bool     `json:"ordered,omitempty" doc:"each choice allows more than the one before"`
	Matches string   `json:"matches,omitempty" doc:"a regular expression that the whole value must match"`
	Flag    string   `json:"flag,omitempty" doc:"as an argument, stand for this flag and the value, or for nothing if it is empty"`
}

// Choice is one value of a parameter. A bare string is a choice with only a name.
type Choice struct {
	Name string                     `json:"name"`
	Args []string                   `json:"args,omitzero" doc:"as an argument, stand for these"`
	Set  map[string]json.RawMessage `json:"set,omitempty" doc:"keys of the layers that this choice replaces, by path"`
}

type choiceObject Choice

// UnmarshalJSON implements json.Unmarshaler.
func (c *Choice) UnmarshalJSON(raw []byte) error {
	if json.Unmarshal(raw, &c.Name) == nil {
		return nil
	}
	return decodeStrictly(raw, (*choiceObject)(c))
}

// MarshalJSON implements json.Marshaler.
func (c Choice) MarshalJSON() ([]byte, error) {
	if c.Args == nil && c.Set == nil {
		return marshal(c.Name), nil
	}
	return marshal(choiceObject(c)), nil
}

// Names returns the names of p's choices.
func (p Parameter) Names() []string {
	var names []string
	for _, c := range p.Choices {
		names = append(names, c.Name)
	}
	return names
}

func (p Parameter) choice(value string) Choice {
	if i := slices.Index(p.Names(), value); i >= 0 {
		return p.Choices[i]
	}
	return Choice{Name: value}
}

// args returns the arguments that value stands for.
func (p Parameter) args(value string) []string {
	switch args := p.choice(value).Args; {
	case args != nil:
		return args
	case p.Flag == "":
		return []string{value}
	case value == "":
		return nil
	}
	return []string{p.Flag, value}
}

func (p Parameter) accepts(value string) error {
	if len(p.Choices) > 0 && !slices.Contains(p.Names(), value) {
		return fmt.Errorf("%q is not one of %s", value, strings.Join(p.Names(), ", "))
	}
	if p.Matches == "" {
		return nil
	}
	re, err := regexp.Compile(p.Matches)
	if err != nil {
		return fmt.Errorf("matches: %w", err)
	}
	re.Longest()
	if !slices.Equal(re.FindStringIndex(value), []int{0, len(value)}) {
		return fmt.Errorf("%q does not match %s", value, p.Matches)
	}
	return nil
}

// maxSets bounds the work that choices can ask for, since each set rewrites the layers.
const maxSets = 64

// Choose settles r's parameters: it fills in defaults, checks each value, and makes the changes
// that the choices set. Doing so again changes nothing.
func (r *Run) Choose() error {
	parameters := r.Parameters
	names := slices.Sorted(maps.Keys(parameters))
	for name := range r.With {
		if _, ok := parameters[name]; !ok {
			return fmt.Errorf("unknown parameter %q; %s", name, suggest.Hint(name, names))
		}
	}
	with, sets := map[string]string{}, 0
	for _, name := range names {
		p := parameters[name]
		value, given := r.With[name]
		if !given && p.Default == nil {
			return fmt.Errorf("parameter %s has no default; give it with --with %s=VALUE", name, name)
		} else if !given {
			value = *p.Default
		}
		if err := p.accepts(value); err != nil {
			return at("parameter "+name, err)
		}
		with[name] = value
		set := p.choice(value).Set
		for _, path := range slices.Sorted(maps.Keys(set)) {
			if sets++; sets > maxSets {
				return fmt.Errorf("the choices set more than the limit of %d keys", maxSets)
			}
			if strings.HasPrefix(path, "parameters") {
				return at("parameter "+name, errors.New("a choice cannot set parameters"))
			}
			if err := r.Set(path + "=" + string(set[path])); err != nil {
				return at("parameter "+name, err)
			}
		}
	}
	r.With = with
	return nil
}
