package battery

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"

	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/suggest"
	"ocx/internal/textfile"
	"ocx/internal/tool"
)

// ParseTask reads a task from the text of its file.
func ParseTask(name, page string) (Task, error) {
	t, err := parseTask(name, page)
	if err != nil {
		return t, tool.Errorf(tool.Invalid, "the task %.80s: %w", name, err)
	}
	return t, nil
}

func parseTask(name, page string) (Task, error) {
	t := Task{Name: name, Files: map[string]string{}, Solution: map[string]string{}}
	if len(page) > MaxTask {
		return t, fmt.Errorf("it is larger than the limit of %s", protocol.Size(MaxTask))
	}
	if err := textfile.Check(page); err != nil {
		return t, err
	}
	objective, sections := split(textfile.Clean(page))
	t.Objective = strings.TrimSpace(objective)
	// A newer format may have any sections and keys, so the version is read before all else.
	for _, s := range sections {
		var stated struct{ Version int }
		if s.kind == "settings" && json.Unmarshal([]byte(cmp.Or(s.blocks...)), &stated) == nil && stated.Version > taskVersion {
			return t, fmt.Errorf("its format is version %d, and this OCX knows only %d; upgrade OCX", stated.Version, taskVersion)
		}
	}
	for _, s := range sections {
		if err := t.add(s); err != nil {
			return t, fmt.Errorf("line %d: %w", s.line, err)
		}
	}
	t.Timeout = cmp.Or(t.Timeout, defaultTimeout)
	return t, t.check()
}

// A section is a heading of the second level, "KIND NAME", and the fenced blocks under it.
type section struct {
	line       int
	kind, name string
	blocks     []string
}

// split returns the text before the first section, and the sections.
func split(page string) (before string, sections []section) {
	source, before := []byte(page), page
	for node := range parser.New().Parse(source).Children() {
		switch n := node.(type) {
		case *ast.Heading:
			if n.Level != 2 || len(n.Source()) == 0 {
				continue
			}
			above := page[:strings.LastIndexByte(page[:n.Source()[0].Start], '\n')+1]
			if sections == nil {
				before = above
			}
			kind, name, _ := strings.Cut(text.NewLines(n.Source()).Str(source), " ")
			sections = append(sections, section{
				line: strings.Count(above, "\n") + 1, kind: strings.ToLower(strings.TrimSpace(strings.TrimSuffix(kind, ":"))), name: strings.Trim(name, " \t`"),
			})
		case *ast.CodeBlock:
			if last := len(sections) - 1; last >= 0 && n.CodeBlockKind == ast.CodeBlockKindFenced {
				sections[last].blocks = append(sections[last].blocks, n.Value.Str(source))
			}
		}
	}
	return before, sections
}

func (t *Task) add(s section) error {
	switch s.kind {
	case "file":
		return s.addFile(t.Files)
	case "solution":
		return s.addFile(t.Solution)
	case "example", "test":
		return t.addTest(s)
	case "settings":
		if len(s.blocks) != 1 || t.Version != 0 {
			return errors.New("write the settings once, in one fenced block")
		}
		return protocol.DecodeFile(s.blocks[0], &t.Settings)
	}
	return fmt.Errorf("unknown section %.80q (in the objective, begin a heading with ###); %s",
		s.kind, suggest.Hint(s.kind, []string{"file", "example", "test", "solution", "settings"}))
}

func (s section) addFile(files map[string]string) error {
	switch _, has := files[s.name]; {
	case !artifact.CanHold(s.name):
		return fmt.Errorf("%.80q cannot name a file; write a path such as lib/sum.sh", s.name)
	case has:
		return fmt.Errorf("%s is given twice", s.name)
	case len(s.blocks) != 1:
		return fmt.Errorf("%s needs one fenced block, and has %d", s.name, len(s.blocks))
	}
	files[s.name] = s.blocks[0]
	return nil
}

func (t *Task) addTest(s section) error {
	switch {
	case !protocol.IsName(s.name):
		return errors.New("name the test: " + protocol.NameRule)
	case slices.ContainsFunc(t.Tests, func(earlier Test) bool { return earlier.Name == s.name }):
		return fmt.Errorf("two tests are named %s", s.name)
	case len(s.blocks) != 2:
		return fmt.Errorf("%s needs two fenced blocks, a script and what it prints, and has %d", s.name, len(s.blocks))
	case strings.TrimSpace(s.blocks[1]) == "":
		return fmt.Errorf("%s must print something, or code that does nothing would pass it", s.name)
	case len(s.blocks[1]) > maxAnswer:
		return fmt.Errorf("%s prints more than the limit of %s; pipe it through cksum", s.name, protocol.Size(maxAnswer))
	}
	t.Tests = append(t.Tests, Test{Name: s.name, Script: s.blocks[0], Answer: s.blocks[1], Example: s.kind == "example"})
	return nil
}
