package gitmirror

import (
	"bytes"
	"slices"
	"strings"

	"ocx/internal/fossil/artifact"
)

// The modes of git's trees.
const (
	modeFile      = "100644"
	modeProgram   = "100755"
	modeLink      = "120000"
	modeSubmodule = "160000"
	modeGone      = "000000"
)

func modeOf(perm string) string {
	switch perm {
	case "x":
		return modeProgram
	case "l":
		return modeLink
	}
	return modeFile
}

func permOf(mode string) string {
	switch mode {
	case modeProgram:
		return "x"
	case modeLink:
		return "l"
	}
	return ""
}

// defused ends an imported file that Fossil would take for a post, a tag or a check-in, and obey.
// With no line break after it, the file is plain to Fossil. An export takes it off again.
const defused = "# OCX added this line, so that Fossil does not read this file as a record of its own."

func defuse(content []byte) []byte {
	if artifact.Resembles(content) {
		return append(content, defused...)
	}
	return content
}

func restore(content []byte) []byte {
	if original, ok := bytes.CutSuffix(content, []byte(defused)); ok && artifact.Resembles(original) {
		return original
	}
	return content
}

// maxPath is the longest path that Linux takes.
const maxPath = 4095

// gitCanHold reports whether git would check the file out. It refuses what some file system takes
// for its own folder, and a .gitmodules that is no plain file.
func gitCanHold(f artifact.File) bool {
	if !strings.ContainsAny(f.Name, "gG") {
		return len(f.Name) <= maxPath
	}
	parts := strings.FieldsFunc(f.Name, func(r rune) bool { return r == '/' || r == '\\' })
	for i, part := range parts {
		part, _, _ = strings.Cut(strings.ToLower(strings.Map(dropInvisible, part)), ":")
		switch part = strings.TrimRight(part, ". "); {
		case part == ".git", part == "git~1":
			return false
		case part == ".gitmodules", strings.HasPrefix(part, "gitmod~"), strings.HasPrefix(part, "gi7eba~"):
			if f.Perm == "l" || i < len(parts)-1 {
				return false
			}
		}
	}
	return len(f.Name) <= maxPath
}

// dropInvisible drops the characters that HFS+ ignores in a name.
func dropInvisible(r rune) rune {
	if 0x200c <= r && r <= 0x200f || 0x202a <= r && r <= 0x202e || 0x206a <= r && r <= 0x206f || r == 0xfeff {
		return -1
	}
	return r
}

// forGit returns those of a check-in's files that its commit has, in the same order. Of a file and a
// folder with one name, it has the folder.
func forGit(files []artifact.File) []artifact.File {
	kept := make([]artifact.File, 0, len(files))
	for i, f := range files {
		rest := files[i+1:]
		at, _ := find(rest, f.Name+"/")
		if isFolder := at < len(rest) && strings.HasPrefix(rest[at].Name, f.Name+"/"); !isFolder && gitCanHold(f) {
			f.OldName = ""
			kept = append(kept, f)
		}
	}
	return kept
}

// find searches files that are sorted by name.
func find(files []artifact.File, name string) (int, bool) {
	return slices.BinarySearchFunc(files, name, func(f artifact.File, name string) int { return strings.Compare(f.Name, name) })
}

// amend returns sorted files with edits made to them. An edit with no hash removes its file.
func amend(files []artifact.File, edits map[string]artifact.File) []artifact.File {
	var added []artifact.File
	amended := slices.Clone(files)
	for i := range amended {
		amended[i].OldName = ""
	}
	for name, f := range edits {
		f.Name = name
		if at, found := find(files, name); found {
			amended[at] = f
		} else {
			added = append(added, f)
		}
	}
	if amended = append(amended, added...); len(added) > 0 {
		slices.SortFunc(amended, func(a, b artifact.File) int { return strings.Compare(a.Name, b.Name) })
	}
	return slices.DeleteFunc(amended, func(f artifact.File) bool { return f.Hash == "" })
}
