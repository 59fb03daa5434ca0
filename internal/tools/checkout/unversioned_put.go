package checkout

import (
	"context"
	"encoding/base64"
	"strings"

	"ocx/internal/record"
	"ocx/internal/tool"
)

var unversionedPutTool = tool.Define(tool.Spec{
	Name: "unversioned_put", Group: group, Needs: "y", Changes: true,
	Doc: "Share a file, such as a built program, as an unversioned file of the server. " +
		"To replace one, give the hash that you last saw, so that nobody's newer one is lost.\n\n" +
		"A call carries just under 6 MiB of file, and 3 MiB from standard input. For more, use fossil unversioned add.",
}, unversionedPut)

type unversionedPutInput struct {
	Name     string `json:"name" doc:"a relative path, with no spaces"`
	Content  string `json:"content" text:"true" doc:"the file, in base64"`
	Replaces string `json:"replaces,omitempty" doc:"the hash of the file that has the name now; leave it out for a new one"`
}

type unversionedPutResult unversionedFile

func unversionedPut(ctx context.Context, call *tool.Call, in unversionedPutInput) (result unversionedPutResult, err error) {
	r, sender, err := record.For(ctx, call)
	if err != nil {
		return result, err
	}
	content, err := base64.StdEncoding.DecodeString(in.Content)
	if err != nil {
		return result, tool.Errorf(tool.Invalid, "content is not base64: %w", err).WithFix("base64 < FILE | ocx unversioned-put NAME -")
	}
	hash, err := r.PutUnversioned(ctx, call, sender, in.Name, content, strings.ToLower(in.Replaces))
	return unversionedPutResult{in.Name, hash, int64(len(content))}, err
}

func (r unversionedPutResult) Show(p *tool.Page) {
	p.Good("Shared %s.", r.Name)
	p.Field("hash", r.Hash)
}
