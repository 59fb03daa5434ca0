package gitmirror

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A remark says how some files differ between git and the project. Their names follow it.
type remark string

const (
	submodule  remark = "Submodules do not come along, so runs do not see them; git keeps them as they are"
	lfsPointer remark = "Files in Git LFS come as their pointers, without their content"
	tooLarge   remark = "Files of more than 256 MiB are left out; git keeps them as they are"
	badName    remark = "Files with names that Fossil or git reserves are left out"
	lookalike  remark = "Files that Fossil would read as records of its own have a line added, which git does not get back"
)

// remarks holds the paths that each remark is about.
type remarks map[remark]map[string]bool

func (r remarks) add(what remark, path string) {
	if what == "" {
		return
	}
	if r[what] == nil {
		r[what] = map[string]bool{}
	}
	r[what][path] = true
}

// maxNamed bounds the files or branches that one sentence names.
const maxNamed = 5

func (r remarks) sentences() (sentences []string) {
	for _, what := range slices.Sorted(maps.Keys(r)) {
		paths := slices.Sorted(maps.Keys(r[what]))
		var names []string
		for _, path := range paths[:min(len(paths), maxNamed)] {
			names = append(names, fmt.Sprintf("%q", path))
		}
		if more := len(paths) - maxNamed; more > 0 {
			names = append(names, fmt.Sprintf("and %d more", more))
		}
		sentences = append(sentences, fmt.Sprintf("%s: %s.", what, strings.Join(names, ", ")))
	}
	return sentences
}
