package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"ocx/internal/protocol"
)

// logPatience lets the largest log cross a link of half a megabit a second.
const logPatience = 5 * time.Minute

// SendLog gives the server the log of one stream of an attempt. It is safe to repeat.
func (c *Client) SendLog(ctx context.Context, a protocol.Attempt, stream, text string) error {
	ctx, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	query := url.Values{"run": {a.Run}, "attempt": {strconv.Itoa(a.Number)}, "clone": {a.Clone}, "stream": {stream}}
	response, err := c.Do(ctx, http.MethodPost, toolPath+NodeRoute("log")+"?"+query.Encode(), "application/octet-stream", strings.NewReader(text))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := c.ReadAnswer(response, &struct{}{})
	if err != nil {
		return err
	}
	return answer.Err()
}
