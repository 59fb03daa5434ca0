package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/tool"
)

const (
	// toolPath is where tools lie under a project's URL.
	toolPath = protocol.ToolPath + "/"

	// patience bounds a call whose context has no deadline of its own.
	patience = 10 * time.Minute

	// maxAnswer bounds the memory that one answer can take.
	maxAnswer = 256 << 20
)

// Call calls the named tool or route, and decodes its result into out, unless
// that is nil.
func (c *Client) Call(ctx context.Context, name string, in, out any) error {
	if c.dryRun {
		name += "?dry_run=true"
	}
	answer, err := c.ask(ctx, name, in, out)
	if err != nil {
		return err
	}
	return answer.Err()
}

// Forward has the server run a tool for a door on this machine, which is left
// to do the following. The answer's result has the tool's own type.
func (c *Client) Forward(ctx context.Context, t *tool.Tool, args tool.Args) tool.Answer {
	answer, err := c.ask(ctx, fmt.Sprintf("%s?follow=false&dry_run=%t", t.Name, args.DryRun || c.dryRun), args, t.NewResult())
	if err != nil {
		answer = tool.Stopped(t.Name, err)
	}
	answer.Tool = t.Name
	return answer
}

// ask returns an error only if it got no answer from OCX.
func (c *Client) ask(ctx context.Context, nameAndQuery string, in, out any) (tool.Answer, error) {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	return c.exchange(ctx, nameAndQuery, in, out, io.Discard)
}

// exchange is ask with no bound but ctx. It copies the answer to echo as it comes.
func (c *Client) exchange(ctx context.Context, nameAndQuery string, in, out any, echo io.Writer) (tool.Answer, error) {
	if in == nil {
		in = struct{}{}
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // six bytes for each < would push a long post past the limit
	if err := encoder.Encode(in); err != nil {
		return tool.Answer{}, fmt.Errorf("encoding a call: %w", err)
	}
	post := func() (tool.Answer, error) {
		response, err := c.Do(ctx, http.MethodPost, toolPath+nameAndQuery, "application/json", bytes.NewReader(body.Bytes()))
		if err != nil {
			return tool.Answer{}, err
		}
		defer response.Body.Close()
		response.Body = io.NopCloser(io.TeeReader(response.Body, echo))
		return c.ReadAnswer(response, out)
	}
	answer, err := post()
	if errors.Is(err, errFirstRequests) {
		return post()
	}
	return answer, err
}

// ReadAnswer reads a response to [Client.Do] as an answer, with its result
// decoded into out. It returns an error if the response is no answer of OCX's.
func (c *Client) ReadAnswer(response *http.Response, out any) (tool.Answer, error) {
	data, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer+1))
	if err != nil {
		return tool.Answer{}, c.unreachable(err)
	}
	if len(data) > maxAnswer {
		return tool.Answer{}, tool.Errorf(tool.Invalid, "the answer from %s is larger than %d MiB", c.URL(), maxAnswer>>20).WithFix("ask for less")
	}
	var wire struct {
		tool.Answer
		Result json.RawMessage `json:"result"`
	}
	if err := json.Unmarshal(data, &wire); err != nil || (!wire.OK && wire.Kind == "") || (wire.OK && wire.Result == nil && wire.Tool == "") {
		return tool.Answer{}, cmp.Or(c.fromFossil(response, data), c.foreign(response))
	}
	if wire.Result != nil && out != nil {
		if err := json.Unmarshal(wire.Result, out); err != nil {
			return tool.Answer{}, tool.Errorf(tool.Setup, "the answer from %s does not fit this OCX: %w", c.URL(), err).
				WithFix("run the same release of OCX as the server does")
		}
		wire.Answer.Result = out
	}
	return wire.Answer, nil
}

// foreign explains a response that came from something other than OCX: a proxy,
// a bare Fossil, another site.
func (c *Client) foreign(response *http.Response) error {
	switch response.StatusCode {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout, http.StatusTooManyRequests:
		return tool.Errorf(tool.Unavailable, "%s is not serving just now (%s)", c.URL(), response.Status).WithFix(tryAgain)
	case http.StatusRequestEntityTooLarge:
		return tool.Errorf(tool.Invalid, "the call is too large for a proxy in front of %s", c.URL()).
			WithFix("send less, or raise the proxy's limit on a request's body")
	}
	if to, err := response.Location(); err == nil {
		return tool.Errorf(tool.Setup, "%s redirects to %s, and a signed call follows no redirect", c.URL(), to.Redacted()).
			WithFix("check the project's address, and that OCX is installed there")
	}
	return tool.Errorf(tool.Setup, "%s answered (%s), but not as an OCX server does", c.URL(), response.Status).
		WithFix("check the project's address, and that OCX is installed there")
}
