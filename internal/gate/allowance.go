package gate

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"ocx/internal/price"
	"ocx/internal/protocol"
	"ocx/internal/retry"
)

const (
	// onTrust is what a run may spend while the server, which keeps the sums, is away. It sees a turn through a restart.
	onTrust protocol.Dollars = 1

	// askPatience bounds the wait for an answer that the server can give at once.
	askPatience = 10 * time.Second
	askAgain    = time.Second
)

var errServerAway = errors.New("the server, which keeps the caps on spending, does not answer")

// A purse holds the server's last word on what the run may spend.
type purse struct {
	mu      sync.Mutex // guards the rest
	prices  price.Table
	until   protocol.Dollars // how far the gate's own total may grow with no further word
	held    protocol.Trouble
	waiting int // how many are waiting for the cap to be raised
}

// AtCap returns why calls are being kept waiting, or the zero Trouble if none is.
func (g *Gate) AtCap() protocol.Trouble {
	g.purse.mu.Lock()
	defer g.purse.mu.Unlock()
	if g.purse.waiting == 0 {
		return protocol.Trouble{}
	}
	return g.purse.held
}

// AwaitAllowance returns once no cap on spending holds the run, or with the cause of ctx's end.
func (g *Gate) AwaitAllowance(ctx context.Context) error {
	g.countWaiting(1)
	defer g.countWaiting(-1)
	for {
		held, err := g.ask(ctx, true)
		if err == nil && held.Why == "" {
			return nil
		}
		if retry.Sleep(ctx, askAgain) != nil {
			return context.Cause(ctx)
		}
	}
}

func (g *Gate) countWaiting(more int) {
	g.purse.mu.Lock()
	defer g.purse.mu.Unlock()
	g.purse.waiting += more
	g.changed()
}

// allowance returns which cap holds the next model call back, if one does.
func (g *Gate) allowance(ctx context.Context) (protocol.Trouble, error) {
	for deadline := time.Now().Add(g.serverWait); ; {
		held, err := g.ask(ctx, false)
		if err == nil || g.isTrusted() {
			return held, nil
		}
		if time.Now().After(deadline) || retry.Sleep(ctx, askAgain) != nil {
			return held, fmt.Errorf("%w: %w", errServerAway, err)
		}
	}
}

func (g *Gate) isTrusted() bool {
	g.purse.mu.Lock()
	defer g.purse.mu.Unlock()
	return totalCost(g.Usage()) < g.purse.until
}

// ask tells the server what has been spent, and keeps its answer.
func (g *Gate) ask(ctx context.Context, wait bool) (protocol.Trouble, error) {
	if !wait {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, askPatience)
		defer cancel()
	}
	usage := g.Usage()
	answer, err := g.config.Allowance(ctx, protocol.AllowanceRequest{Usage: usage, Wait: wait})
	if err != nil {
		return protocol.Trouble{}, err
	}
	g.purse.mu.Lock()
	defer g.purse.mu.Unlock()
	g.purse.prices = price.With(answer.Prices)
	g.purse.until = totalCost(usage) + min(answer.Left, onTrust)
	if g.purse.held != answer.Held {
		g.purse.held = answer.Held
		g.changed()
	}
	return answer.Held, nil
}

func (g *Gate) prices() price.Table {
	g.purse.mu.Lock()
	defer g.purse.mu.Unlock()
	if g.purse.prices == nil {
		g.purse.prices = price.With(nil)
	}
	return g.purse.prices
}

func totalCost(usage []protocol.Usage) (total protocol.Dollars) {
	for _, u := range usage {
		total += u.Cost
	}
	return total
}
