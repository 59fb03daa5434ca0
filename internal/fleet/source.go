package fleet

import (
	"context"
	"encoding/json"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

const sourcePrefix = PagePrefix + "source/"

// MaxSource bounds the text of one source's skills.
const MaxSource = 2 << 20

// Source is what the page bot/source/NAME holds: the skills of a git repository, as they were at one
// commit. Whoever adds it fetches it, with their own network and keys, so no start depends on git.
type Source struct {
	Version int               `json:"version"`
	Owner   string            `json:"owner,omitempty"`    // the login that added it
	Repo    string            `json:"repo,omitempty"`     // empty for skills that were imported from a folder
	NamedBy string            `json:"named_by,omitempty"` // the login that named Repo, Path and Ref, unless an admin did
	Path    string            `json:"path,omitempty"`
	Ref     string            `json:"ref,omitempty"` // what an update follows
	Commit  string            `json:"commit,omitempty"`
	Files   map[string]string `json:"files"` // as in a Kit
}

// Check says what keeps a source from being saved.
func (s Source) Check() error {
	size := 0
	for file, text := range s.Files {
		if size += len(file) + len(text); !IsSkillText(file, text) {
			return tool.Errorf(tool.Invalid, "%.100q cannot be a file of a skill", file)
		}
	}
	switch {
	case strings.HasPrefix(s.Repo, "-"): // In the command that a refusal offers, it would be read as a flag.
		return tool.Errorf(tool.Invalid, "%.100q is no repository's URL or folder", s.Repo)
	case size > MaxSource:
		return tool.Errorf(tool.Invalid, "its skills are larger than the limit of %s; name fewer with --path", protocol.Size(MaxSource))
	case len(SkillsIn(s.Files)) == 0:
		return tool.Errorf(tool.NotFound, "no folder there holds a %s", SkillFile)
	}
	return nil
}

// ReadSource returns a source, or an error of kind NotFound.
func ReadSource(ctx context.Context, r *record.Record, name string) (Source, error) {
	page, err := r.TrustedPage(ctx, sourcePrefix+name)
	if err != nil {
		return Source{}, err
	} else if page.Text == "" {
		return Source{}, tool.Errorf(tool.NotFound, "there is no source %.64q", name).WithFix("ocx source add %s REPO", tool.Quote(name))
	}
	// It may be larger than a page that people write, so it is read just as it was written.
	var s Source
	data := strings.Trim(strings.TrimPrefix(page.Text, "```json"), "`\r\n")
	if json.Unmarshal([]byte(data), &s) != nil || s.Version != Version || s.Check() != nil {
		return Source{}, tool.Errorf(tool.Invalid, "this release of OCX did not write the wiki page %s", page.Name).WithFix("ocx source add %s REPO", name)
	}
	return s, nil
}

func (l Library) source(ctx context.Context, name string) (Source, error) {
	if s, ok := l.Sources[name]; ok {
		return s, nil
	}
	return ReadSource(ctx, l.Record, name)
}

// SaveSource writes a source's page as the server.
func SaveSource(ctx context.Context, call *tool.Call, name string, s Source) error {
	s.Version = Version
	return editAsServer(ctx, call, sourcePrefix+name, func(string) (string, error) { return jsonPage(s), nil })
}
