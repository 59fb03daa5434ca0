package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"ocx/internal/fleet/shipped"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/suggest"
	"ocx/internal/textfile"
	"ocx/internal/tool"
)

// RulePrefix begins the name of each rule's page.
const RulePrefix = "rule/"

const (
	// longInstructions is where Codex stops reading.
	longInstructions = 32 << 10
	// maxKit leaves room in a run's layers for its pattern.
	maxKit = protocol.MaxPattern - 32<<10
)

// Kit is what a bot's sessions are given to read. It is all text, and travels in each run's post.
type Kit struct {
	Instructions string            // the charter and the rules, as one Markdown file
	Skills       map[string]string // the text of each file by its path, such as review/SKILL.md
}

// Shared is what the page bot/defaults holds: what every bot has besides its own.
type Shared struct {
	Version int      `json:"version"`
	Rules   []string `json:"rules"`
	Skills  []string `json:"skills"`
}

// ReadShared returns the page bot/defaults or, while there is none, what OCX ships.
func ReadShared(ctx context.Context, r *record.Record) (Shared, error) {
	page, err := r.TrustedPage(ctx, PagePrefix+Defaults)
	if err != nil {
		return Shared{}, err
	}
	return parseShared(page.Text)
}

func parseShared(page string) (s Shared, err error) {
	if page == "" {
		return Shared{Version, []string{"scope", "evidence", "finishing", "mail", "commits"}, []string{"handing-off"}}, nil
	}
	if err = protocol.DecodePage(page, &s); err == nil && s.Version != Version {
		err = fmt.Errorf(`write "version": %d`, Version)
	}
	if err != nil {
		return s, tool.Errorf(tool.Invalid, "an admin must mend the wiki page %s%s: %w", PagePrefix, Defaults, err).
			WithFix("ocx wiki-read %s%s", PagePrefix, Defaults)
	}
	return s, nil
}

// ChangeShared edits the page bot/defaults, as [Change] does a bot's.
func ChangeShared(ctx context.Context, call *tool.Call, edit func(*Shared) error) error {
	return editAsServer(ctx, call, PagePrefix+Defaults, func(page string) (string, error) {
		s, err := parseShared(page)
		if err == nil {
			err = edit(&s)
		}
		return jsonPage(s), err
	})
}

// AddRule writes a rule's page as the server, unless it has a version that counts.
func AddRule(ctx context.Context, call *tool.Call, name, text string) error {
	return editAsServer(ctx, call, RulePrefix+name, func(page string) (string, error) { return cmp.Or(page, text), nil })
}

// RulesOf returns the names of all a bot's rules, in the order in which it reads them.
func (s Shared) RulesOf(b Bot) []string { return Union(s.Rules, b.Rules) }

// SkillsOf returns all a bot's skills. The manager has those of its job.
func (s Shared) SkillsOf(b Bot) []string {
	if b.Name == Manager {
		return Union(s.Skills, []string{"building-a-bot", "reviewing-a-fleet", "grooming"}, b.Skills)
	}
	return Union(s.Skills, b.Skills)
}

// Union joins lists, and keeps the first of each repeat.
func Union(lists ...[]string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Concat(lists...), func(s string) (repeat bool) {
		repeat, seen[s] = seen[s], true
		return repeat
	})
}

// A Library is where kits are made from: the record, and what is about to be put on it.
type Library struct {
	Record  *record.Record
	Shared  Shared
	Rules   map[string]string // stand in for the pages of these rules
	Sources map[string]Source // likewise
}

// OpenLibrary returns the library as the record has it.
func OpenLibrary(ctx context.Context, r *record.Record) (Library, error) {
	shared, err := ReadShared(ctx, r)
	return Library{Record: r, Shared: shared}, err
}

// KitOf returns a bot's kit. It is called for each start, and to tell whether a run is out of date, so
// it reads only the record, and gives the same kit until something there changes.
func KitOf(ctx context.Context, r *record.Record, b Bot) (Kit, error) {
	l, err := OpenLibrary(ctx, r)
	if err != nil {
		return Kit{}, err
	}
	return l.Kit(ctx, b)
}

// Kit compiles a bot's kit.
func (l Library) Kit(ctx context.Context, b Bot) (Kit, error) {
	kit := Kit{Instructions: "# Your charter\n\n" + strings.TrimSpace(b.Charter) + "\n", Skills: map[string]string{}}
	for _, name := range l.Shared.RulesOf(b) {
		text, err := l.rule(ctx, name)
		if err != nil {
			return Kit{}, err
		}
		kit.Instructions += fmt.Sprintf("\n# Rule: %s\n\n%s\n", name, strings.TrimSpace(textfile.Clean(text)))
	}
	given := map[string]string{}
	for _, skill := range l.Shared.SkillsOf(b) {
		name, owner := SkillName(skill), Defaults
		if slices.Contains(b.Skills, skill) {
			owner = b.Name
		}
		files, err := l.Skill(ctx, skill)
		if other := given[name]; other != "" {
			err = tool.Errorf(tool.Conflict, "%s would have two skills named %s: %s and %s", b.Name, name, other, skill)
		}
		if err != nil {
			return Kit{}, tool.Errorf(tool.KindOf(err), "%w", err).WithFix("ocx skills remove %s %s", owner, tool.Quote(skill))
		}
		given[name] = skill
		for file, text := range files {
			if path.Base(file) == SkillFile {
				text = withoutPowers(text)
			}
			kit.Skills[name+"/"+file] = text
		}
	}
	if size := len(jsonPage(kit)); size > maxKit {
		return Kit{}, tool.Errorf(tool.Invalid, "the charter, rules and skills of %s come to %d KiB, and the limit is %s", b.Name, size>>10, protocol.Size(maxKit)).
			WithFix("ocx skills remove %s SKILL", b.Name)
	}
	return kit, nil
}

// rule returns the last version of a rule that counts. Without one, a shipped rule is as it was shipped.
func (l Library) rule(ctx context.Context, name string) (string, error) {
	if text, ok := l.Rules[name]; ok {
		return text, nil
	}
	page, err := l.Record.TrustedPage(ctx, RulePrefix+name)
	if err != nil || page.Text != "" {
		return page.Text, err
	}
	rules := shipped.Rules()
	if text, ok := rules[name]; ok {
		return text, nil
	}
	return "", tool.Errorf(tool.NotFound, "no admin has saved the wiki page %s%.64s; of the shipped rules, %s",
		RulePrefix, name, suggest.Hint(name, slices.Sorted(maps.Keys(rules)))).WithFix("ocx wiki-edit %s '' TEXT", tool.Quote(RulePrefix+name))
}

// Warning says what is wrong with a kit that can still be used, or nothing.
func (k Kit) Warning() string {
	if len(k.Instructions) <= longInstructions {
		return ""
	}
	return fmt.Sprintf("its charter and rules come to %d bytes, and Codex reads only the first 32 KiB; shorten them, or move some into a skill", len(k.Instructions))
}
