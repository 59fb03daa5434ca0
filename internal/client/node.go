package client

import (
	"context"
	"fmt"
	"time"

	"ocx/internal/protocol"
)

// NodeRoute returns the name, under the tools' path, of one of the calls that nodes make.
func NodeRoute(call string) string { return fmt.Sprintf("node/%d/%s", protocol.NodeVersion, call) }

// deadLink is how long a node's call may hear nothing. A server says something within each long poll.
const deadLink = protocol.LongPoll + 20*time.Second

func nodeCall[Out any](ctx context.Context, c *Client, call string, in any) (out Out, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := watchdog{time.AfterFunc(deadLink, func() { cancel(context.DeadlineExceeded) })}
	defer silence.Stop()
	answer, err := c.exchange(ctx, NodeRoute(call), in, &out, silence)
	if err != nil {
		return out, err
	}
	return out, answer.Err()
}

// A watchdog is a timer that each write starts again.
type watchdog struct{ *time.Timer }

func (w watchdog) Write(p []byte) (int, error) {
	w.Reset(deadLink)
	return len(p), nil
}

// Work waits until the node's open runs differ from those last seen, and returns them.
func (c *Client) Work(ctx context.Context, r protocol.WorkRequest) (protocol.Work, error) {
	return nodeCall[protocol.Work](ctx, c, "work", r)
}

// Claim takes a run. It fails with tool.Conflict if the run is taken, stopped or over.
func (c *Client) Claim(ctx context.Context, claim protocol.Claim) (protocol.Grant, error) {
	return nodeCall[protocol.Grant](ctx, c, "claim", claim)
}

// Begin returns once the `started` of an early claim is on the record, with any stop that came before.
func (c *Client) Begin(ctx context.Context, claim protocol.Claim) (protocol.Orders, error) {
	return nodeCall[protocol.Orders](ctx, c, "begin", claim)
}

// Limits returns the limits that the claim would be granted. It fails with tool.Refused if the claim would.
func (c *Client) Limits(ctx context.Context, claim protocol.Claim) (protocol.Limits, error) {
	return nodeCall[protocol.Limits](ctx, c, "limits", claim)
}

// Orders waits until a running attempt has to end, or is summoned.
func (c *Client) Orders(ctx context.Context, a protocol.Attempt) (protocol.Orders, error) {
	return nodeCall[protocol.Orders](ctx, c, "orders", a)
}

// Feed waits for a session's next deliveries.
func (c *Client) Feed(ctx context.Context, r protocol.FeedRequest) (protocol.Feed, error) {
	return nodeCall[protocol.Feed](ctx, c, "feed", r)
}

// Recap returns the end of a session's conversation, up to a delivery.
func (c *Client) Recap(ctx context.Context, r protocol.FeedRequest) (protocol.Feed, error) {
	return nodeCall[protocol.Feed](ctx, c, "recap", r)
}

// Screen asks about the screen that a run is blocked on, and returns any decision.
func (c *Client) Screen(ctx context.Context, r protocol.ScreenRequest) (protocol.Decision, error) {
	return nodeCall[protocol.Decision](ctx, c, "screen", r)
}

// Allowance asks whether a run may make a model call that costs money.
func (c *Client) Allowance(ctx context.Context, r protocol.AllowanceRequest) (protocol.Allowance, error) {
	return nodeCall[protocol.Allowance](ctx, c, "allowance", r)
}

// Report puts a report on the record. It fails with tool.Conflict, tool.NotFound or tool.Invalid
// if the server will never take it; any other failure is worth another try.
func (c *Client) Report(ctx context.Context, r protocol.Report) (protocol.Reported, error) {
	return nodeCall[protocol.Reported](ctx, c, "report", r)
}

// Progress tells the server what a run is doing.
func (c *Client) Progress(ctx context.Context, p protocol.Progress) error {
	_, err := nodeCall[struct{}](ctx, c, "progress", p)
	return err
}

// Missing returns those of the artifacts that the server does not hold.
func (c *Client) Missing(ctx context.Context, hashes []string) ([]string, error) {
	out, err := nodeCall[protocol.Hashes](ctx, c, "missing", protocol.Hashes{Hashes: hashes})
	return out.Hashes, err
}
