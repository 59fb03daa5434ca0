package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/coder/websocket"

	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// silence is how long a live stream may say nothing, not even a heartbeat, before it counts as lost.
const silence = time.Minute

// Output gives take each piece of a run's output from a position on, until take says that it has had
// enough. Unless follow is set, the server sends what there is, and then the run's state.
func (c *Client) Output(ctx context.Context, run string, from protocol.Position, follow bool, take func(protocol.Piece) (more bool)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(silence, cancel)
	defer watchdog.Stop()
	query := url.Values{"run": {run}, "from": {from.String()}, "follow": {strconv.FormatBool(follow)}}
	response, err := c.Do(ctx, http.MethodGet, toolPath+"live/output?"+query.Encode(), "", nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.Header.Get("Content-Type") != "text/event-stream" {
		return c.refusal(response)
	}
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, protocol.MaxPiece)
	for lines.Scan() {
		watchdog.Stop() // take may wait on a pager
		var piece protocol.Piece
		if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); ok {
			if err := json.Unmarshal(data, &piece); err != nil {
				return c.unreachable(err) // the stream was cut within it
			}
			if !take(piece) {
				return nil
			}
		}
		watchdog.Reset(silence)
	}
	if err := lines.Err(); err != nil {
		return c.unreachable(err)
	}
	return c.unreachable(io.ErrUnexpectedEOF)
}

// Terminal connects to a running run's terminal. The connection's subprotocol says whether the caller may type.
func (c *Client) Terminal(ctx context.Context, run string) (*websocket.Conn, error) {
	return c.dial(ctx, "live/terminal", url.Values{"run": {run}}, protocol.MayType, protocol.MayWatch)
}

// Link answers a summons.
func (c *Client) Link(ctx context.Context, a protocol.Attempt, summons string) (*websocket.Conn, error) {
	return c.dial(ctx, NodeRoute("live"), url.Values{"run": {a.Run}, "attempt": {strconv.Itoa(a.Number)}, "clone": {a.Clone}, "summons": {summons}})
}

func (c *Client) dial(ctx context.Context, route string, query url.Values, subprotocols ...string) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	signed := &http.Request{Header: http.Header{}}
	if err := c.sign(signed); err != nil {
		return nil, err
	}
	//nolint:bodyclose // Dial sees to the body
	conn, response, err := websocket.Dial(ctx, c.URL()+toolPath+route+"?"+query.Encode(),
		&websocket.DialOptions{HTTPClient: httpClient(), HTTPHeader: signed.Header, Subprotocols: subprotocols})
	switch {
	case err == nil:
		return conn, nil
	case response != nil:
		return nil, c.refusal(response)
	}
	return nil, c.unreachable(err)
}

// refusal returns why a response is not the stream that was asked for.
func (c *Client) refusal(response *http.Response) error {
	answer, err := c.ReadAnswer(response, nil)
	switch {
	case err != nil:
		return err
	case answer.OK:
		return tool.Errorf(tool.Setup, "%s has no live streams", c.URL()).WithFix("run the same release of OCX as the server does")
	}
	return answer.Err()
}
