package checkout

import (
	"context"
	"encoding/base64"
	"errors"
	"net/url"

	"ocx/internal/fossil"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

var unversionedGetTool = tool.Define(tool.Spec{
	Name: "unversioned_get", Group: group, Needs: "o",
	Doc: "Get one of the server's unversioned files: its content, in base64, and its hash.",
}, unversionedGet)

// maxGet is the largest file whose base64 fits in the 256 MiB that a client takes as one answer.
const maxGet = 190 << 20

type unversionedGetInput struct {
	Name string `json:"name" doc:"its name, as unversioned_list gives it"`
}

type unversionedGetResult struct {
	unversionedFile
	Content string `json:"content" doc:"in base64"`
}

func unversionedGet(ctx context.Context, call *tool.Call, in unversionedGetInput) (result unversionedGetResult, err error) {
	repo := record.Of(call).Repo
	file, err := repo.Unversioned(ctx, in.Name)
	switch {
	case err != nil:
		return result, err
	case file.Hash == "":
		return result, tool.Errorf(tool.NotFound, "there is no unversioned file %.200q", in.Name).WithFix("ocx unversioned-list")
	case file.Size > maxGet:
		return result, tool.Errorf(tool.Invalid, "%s is larger than the %s that one answer can carry", in.Name, protocol.Size(maxGet)).
			WithFix("download %s/uv/%s", call.URL, (&url.URL{Path: in.Name}).EscapedPath())
	}
	content, err := repo.UnversionedContent(ctx, file)
	if errors.Is(err, fossil.ErrNotFound) {
		err = tool.Errorf(tool.Unavailable, "%s was replaced while it was being read", in.Name).WithFix("try again")
	}
	return unversionedGetResult{unversionedFile{file.Name, file.Hash, file.Size}, base64.StdEncoding.EncodeToString(content)}, err
}

// Show gives the content alone, to be piped to a decoder.
func (r unversionedGetResult) Show(p *tool.Page) { p.Text(r.Content) }
