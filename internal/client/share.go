package client

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// sharePatience lets the largest file cross a link of just over a megabit a second.
const sharePatience = 30 * time.Minute

// Share stores content as an unversioned file of a running attempt, under a name that the run's
// unversioned_files gives. It is safe to repeat. It fails with tool.Conflict, tool.NotFound,
// tool.Refused or tool.Invalid if the server will never take it; any other failure is worth another try.
func (c *Client) Share(ctx context.Context, a protocol.Attempt, name string, content io.Reader) (file protocol.SharedFile, err error) {
	// The whole is read first, since Fossil hands a CGI no body whose length is not stated.
	data, err := io.ReadAll(io.LimitReader(content, protocol.MaxSharedFile+1))
	if err != nil {
		return file, tool.Errorf(tool.Invalid, "cannot read the file to share as %s: %w", name, err)
	}
	if len(data) > protocol.MaxSharedFile {
		return file, tool.Errorf(tool.Invalid, "%s is larger than the limit of %s", name, protocol.Size(protocol.MaxSharedFile))
	}
	ctx, cancel := context.WithTimeout(ctx, sharePatience)
	defer cancel()
	query := url.Values{"run": {a.Run}, "attempt": {strconv.Itoa(a.Number)}, "clone": {a.Clone}, "as": {name}}
	response, err := c.Do(ctx, http.MethodPost, toolPath+NodeRoute("share")+"?"+query.Encode(), "application/octet-stream", bytes.NewReader(data))
	if err != nil {
		return file, err
	}
	defer response.Body.Close()
	answer, err := c.ReadAnswer(response, &file)
	if err != nil {
		return file, err
	}
	return file, answer.Err()
}
