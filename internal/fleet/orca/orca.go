// Package orca reads the folder of an orca-bot-kit fleet, and says it in OCX's terms.
//
// It writes nothing, and follows no link out of the folder. What it cannot read is an error, and all
// errors are told at once. What it can read but has no place for is left out, by name.
package orca

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"ocx/internal/fleet"
	"ocx/internal/fleet/gather"
	"ocx/internal/fleet/shipped"
	"ocx/internal/tool"
)

const (
	// kitPrefix marks the rules and skills that come with the kit.
	kitPrefix = "kit:"
	// ownSource names the source that holds the folder's own skills.
	ownSource = "imported"
)

type reader struct {
	fleet.Import
	files  fs.FS
	faults []error
}

func (r *reader) fail(err error) {
	if err != nil {
		r.faults = append(r.faults, err)
	}
}

// Read reads the fleet in a folder, and fetches its sources.
func Read(ctx context.Context, folder string) (fleet.Import, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return fleet.Import{}, tool.Errorf(tool.Invalid, "%w", err)
	}
	defer root.Close()
	r := &reader{files: root.FS(), Import: fleet.Import{
		Rules: map[string]string{}, Sources: map[string]fleet.Source{}, Bots: map[string]fleet.Bot{}, Homes: map[string]string{},
	}}
	homes := r.entries("bots")
	if len(homes) == 0 {
		return r.Import, tool.Errorf(tool.Invalid, "%s has no bots/NAME/bot.yaml; name the folder that holds defaults.yaml and bots", folder)
	}
	r.readRules()
	r.readSources(ctx, folder)
	var defaults defaultsFile
	r.decode("defaults.yaml", &defaults)
	r.unknown("defaults.yaml", defaults.Rest)
	r.Shared.Rules, r.Shared.Skills = r.rules("defaults.yaml", defaults.Rules), r.skills("defaults.yaml", defaults.Skills)
	for _, home := range homes {
		r.readBot(home)
	}
	if err := errors.Join(r.faults...); err != nil {
		return r.Import, tool.Errorf(tool.Invalid, "%w", err)
	}
	return r.Import, nil
}

// entries returns the paths in a folder, which need not exist, without the hidden ones.
func (r *reader) entries(folder string) (paths []string) {
	if info, err := fs.Stat(r.files, folder); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return nil
	}
	entries, err := fs.ReadDir(r.files, folder)
	r.fail(err)
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), ".") {
			paths = append(paths, path.Join(folder, e.Name()))
		}
	}
	return paths
}

func (r *reader) readRules() {
	for _, file := range r.entries("rules") {
		if !strings.EqualFold(path.Ext(file), ".md") {
			r.LeaveOut("%s: a rule is a Markdown file", file)
			continue
		}
		text, err := r.text(file)
		r.fail(err)
		if r.Rules[ownRule(file)] = text; err == nil && strings.TrimSpace(text) == "" {
			delete(r.Rules, ownRule(file))
			r.LeaveOut("%s: it is empty", file)
		}
	}
}

// ownRule names one of the folder's rules so that it does not take the place of a shipped one.
func ownRule(file string) string {
	name := strings.ReplaceAll(strings.TrimSuffix(strings.ToLower(path.Base(file)), ".md"), " ", "-")
	if shipped.Rules()[name] != "" {
		return ownSource + "-" + name
	}
	return name
}

func (r *reader) readSources(ctx context.Context, folder string) {
	if len(r.entries("skills")) > 0 {
		files, leftOut, err := gather.Skills(r.files, "skills", "")
		r.fail(err)
		r.addSource(ownSource, fleet.Source{Files: files}, leftOut)
	}
	var file skillsFile
	r.decode("skills.yaml", &file)
	r.unknown("skills.yaml", file.Rest)
	for _, name := range slices.Sorted(maps.Keys(file.Sources)) {
		e := file.Sources[name]
		r.unknown("skills.yaml, source "+name, e.Rest)
		if name = strings.ToLower(name); e.Repo == "" || name == ownSource {
			r.fail(fmt.Errorf("skills.yaml: the source %s needs a repo, and a name other than %q", name, ownSource))
		} else if source, leftOut, err := gather.Git(ctx, folder, fleet.Source{Repo: e.Repo, Path: e.Path, Ref: e.Ref}); err != nil {
			r.LeaveOut("the source %s: %v. Later: ocx source add %[1]s REPO", name, err)
		} else {
			r.addSource(name, source, leftOut)
		}
	}
}

func (r *reader) addSource(name string, s fleet.Source, leftOut []string) {
	for _, file := range leftOut {
		r.LeaveOut("%s, of the source %s: a skill holds only text files", file, name)
	}
	if err := s.Check(); err != nil {
		r.LeaveOut("the source %s: %v", name, err)
		return
	}
	r.Sources[name] = s
}

func (r *reader) rules(where string, written list) (rules []string) {
	for _, rule := range written {
		name, isKits := strings.CutPrefix(rule, kitPrefix)
		switch {
		case isKits && shipped.Rules()[name] != "":
			rules = append(rules, name)
		case !isKits && r.Rules[ownRule(rule)] != "":
			rules = append(rules, ownRule(rule))
		case isKits:
			r.LeaveOut("%s: the rule %s, for which OCX has none of its own", where, rule)
		default:
			r.LeaveOut("%s: the rule %s, which is not in rules/", where, rule)
		}
	}
	return fleet.Union(rules)
}

func (r *reader) skills(where string, written list) (skills []string) {
	for _, skill := range written {
		source, name, ok := strings.Cut(skill, ":")
		if source = strings.ToLower(source); !ok {
			source, name = ownSource, skill
		}
		switch isKits := strings.HasPrefix(skill, kitPrefix); {
		case isKits && counterpart(name) != "":
			skills = append(skills, counterpart(name))
		case isKits:
			r.LeaveOut("%s: the skill %s, for which OCX has none of its own", where, skill)
		case slices.Contains(fleet.SkillsIn(r.Sources[source].Files), name):
			skills = append(skills, source+":"+name)
		default:
			r.LeaveOut("%s: the skill %s, which was not found. Later: ocx skills add BOT %s:%s", where, skill, source, name)
		}
	}
	return fleet.Union(skills)
}

// counterpart returns the shipped skill that does the job of one of the kit's, or "".
func counterpart(name string) string {
	for _, pair := range [][2]string{
		{"bot-building", "building-a-bot"}, {"fleet", "reviewing-a-fleet"}, {"groom", "grooming"}, {"handoff", "handing-off"}, {"review", "reviewing-code"},
	} {
		if strings.Contains(name, pair[0]) {
			return pair[1]
		}
	}
	return ""
}
