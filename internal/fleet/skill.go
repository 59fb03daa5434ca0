package fleet

import (
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"ocx/internal/fleet/shipped"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/suggest"
	"ocx/internal/textfile"
	"ocx/internal/tool"
)

// A skill is a folder of text files, one of which is SKILL.md. A bot's page names it in one of three ways:
//
//	NAME            shipped
//	SOURCE:NAME     from a source
//	FOLDER@CHECKIN  from the project, by the check-in's full hash

// SkillFile is the file that makes a folder a skill.
const SkillFile = "SKILL.md"

// SkillName returns the name of a skill's folder.
func SkillName(skill string) string {
	folder, _, _ := strings.Cut(skill, "@")
	return path.Base(folder[strings.Index(folder, ":")+1:])
}

// PinSkill gives a skill from the project its check-in's full hash, so that no later commit changes what a bot is told.
func PinSkill(ctx context.Context, r *record.Record, skill string) (string, error) {
	folder, checkin, ok := strings.Cut(skill, "@")
	if !ok {
		return skill, nil
	}
	hash, err := r.Checkin(ctx, checkin)
	return path.Clean(folder) + "@" + hash, err
}

// Skill returns the text of a skill's files, by their paths within it.
func (l Library) Skill(ctx context.Context, skill string) (map[string]string, error) {
	name, all := SkillName(skill), shipped.Skills()
	if !protocol.IsName(name) {
		return nil, tool.Errorf(tool.Invalid, "%.100q names no skill; write NAME, SOURCE:NAME or FOLDER@CHECKIN", skill)
	}
	if folder, checkin, ok := strings.Cut(skill, "@"); ok {
		return checkinSkill(ctx, l.Record, folder, checkin)
	}
	if from, _, ok := strings.Cut(skill, ":"); ok {
		source, err := l.source(ctx, from)
		if err != nil {
			return nil, err
		}
		all = source.Files
	}
	files := within(all, name)
	if _, ok := files[SkillFile]; !ok {
		return nil, tool.Errorf(tool.NotFound, "there is no skill %.100q; %s", skill, suggest.Hint(name, SkillsIn(all)))
	}
	return files, nil
}

// within returns the files that lie in a folder, by their paths from it.
func within(all map[string]string, folder string) map[string]string {
	files := map[string]string{}
	for file, text := range all {
		if rest, ok := strings.CutPrefix(file, folder+"/"); ok {
			files[rest] = text
		}
	}
	return files
}

// SkillsIn returns the names of the skills among some files, sorted.
func SkillsIn(files map[string]string) []string {
	names := []string{}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if name, rest, _ := strings.Cut(file, "/"); rest == SkillFile {
			names = append(names, name)
		}
	}
	return names
}

func checkinSkill(ctx context.Context, r *record.Record, folder, checkin string) (map[string]string, error) {
	hash, err := r.Checkin(ctx, checkin)
	if err != nil {
		return nil, err
	} else if hash != checkin {
		return nil, tool.Errorf(tool.Invalid, "the skill %s must name its check-in by the full hash", folder)
	}
	listed, err := r.Repo.Files(ctx, hash)
	if err != nil {
		return nil, err
	}
	files, total := map[string]string{}, 0
	for _, f := range listed {
		file, ok := strings.CutPrefix(f.Name, folder+"/")
		if !ok || f.Perm == "l" {
			continue
		}
		size, err := r.Repo.Size(ctx, f.Hash)
		if total += size; err != nil {
			return nil, err
		} else if total > maxKit {
			return nil, tool.Errorf(tool.Invalid, "the skill %s is larger than the limit of %s", folder, protocol.Size(maxKit))
		}
		content, err := r.Repo.Content(ctx, f.Hash)
		if err != nil {
			return nil, err
		}
		if text := string(content); IsSkillText(file, text) {
			files[file] = textfile.Clean(text)
		}
	}
	if _, ok := files[SkillFile]; !ok {
		return nil, tool.Errorf(tool.NotFound, "check-in %s has no text file %.100s/%s", protocol.Short(hash), folder, SkillFile)
	}
	return files, nil
}

// IsSkillText reports whether a file can be part of a skill: it is text, and its path stays inside.
func IsSkillText(file, text string) bool {
	return fs.ValidPath(file) && !strings.ContainsAny(file, "$\x00") && utf8.ValidString(text) && !strings.ContainsRune(text, 0)
}

// withoutPowers cuts a SKILL.md's front matter down to its name and description. Other keys can grant
// tools and run hooks, and a skill is added without anyone's yes.
func withoutPowers(text string) string {
	opening, rest, _ := strings.Cut(strings.TrimLeft(textfile.Unmarked(text), " \t\n"), "\n")
	if !strings.HasPrefix(opening, "---") {
		return text
	}
	// Readers differ on what closes it, and on what ends a line. So both are written again in the form that all of them know.
	front, closing, _ := strings.Cut("\n"+rest, "\n---")
	_, body, _ := strings.Cut(closing, "\n")
	breaks := strings.NewReplacer("\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")
	kept, keep := "---\n", false
	for line := range strings.Lines(breaks.Replace(front) + "\n") {
		if line[0] != ' ' && line[0] != '\n' {
			keep = strings.HasPrefix(line, "name:") || strings.HasPrefix(line, "description:")
		}
		if keep {
			kept += line
		}
	}
	return kept + "---\n" + body
}
