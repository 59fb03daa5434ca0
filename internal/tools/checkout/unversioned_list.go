package checkout

import (
	"context"
	"strconv"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

var unversionedListTool = tool.Define(tool.Spec{
	Name: "unversioned_list", Group: group, Needs: "o",
	Doc: "List the server's unversioned files, such as built programs, each with its hash and size.",
}, unversionedList)

type unversionedListInput struct {
	Prefix string `json:"prefix,omitempty" doc:"list only the names that begin this way"`
	After  string `json:"after,omitempty" doc:"go on after this name"`
}

type unversionedListResult struct {
	Files []unversionedFile `json:"files" doc:"up to 200, by name"`
	More  int               `json:"more,omitempty" doc:"how many follow them"`
}

type unversionedFile struct {
	Name string `json:"name"`
	Hash string `json:"hash" doc:"of its content"`
	Size int64  `json:"size" doc:"in bytes"`
}

func unversionedList(ctx context.Context, call *tool.Call, in unversionedListInput) (unversionedListResult, error) {
	all, err := record.Of(call).Repo.UnversionedFiles(ctx)
	files := []unversionedFile{}
	for _, f := range all {
		if strings.HasPrefix(f.Name, in.Prefix) && f.Name > in.After {
			files = append(files, unversionedFile{f.Name, f.Hash, f.Size})
		}
	}
	return unversionedListResult{firstOf(files), max(len(files)-maxListed, 0)}, err
}

func (r unversionedListResult) Show(p *tool.Page) {
	if len(r.Files) == 0 {
		p.Line("There are no such files.")
		return
	}
	var rows [][]string
	for _, f := range r.Files {
		rows = append(rows, []string{f.Name, strconv.FormatInt(f.Size, 10), protocol.Short(f.Hash)})
	}
	p.Table([]string{"name", "bytes", "hash"}, rows)
	if r.More > 0 {
		p.Note("There are %d more. Give the last name to --after.", r.More)
	}
}
