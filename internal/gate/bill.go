package gate

import (
	"net/http"
	"slices"

	"ocx/internal/price"
	"ocx/internal/protocol"
	"ocx/internal/service"
)

const (
	// bytesPerToken is what the size of a request is divided by, when the provider has given no count.
	bytesPerToken = 4
	// mostInput is about the most tokens that a model reads at once. A larger request is mostly images, whose bytes cost far less.
	mostInput = 1_000_000
)

// hasPrice reports whether the call is a model call whose cost can be told, be that nothing.
func (c *call) hasPrice() bool {
	return c.model && c.service.Meter != "" && c.gate.config.Allowance != nil
}

// withinCaps reports whether the call may spend money. If not, it has answered the caller.
func (c *call) withinCaps() bool {
	if !c.hasPrice() || price.IsFree(c.service.Meter) {
		return true
	}
	held, err := c.gate.allowance(c.caller.Context())
	switch {
	case err == nil && held.Why == "":
		return true
	case !c.gate.config.RefuseAtCap: // Nobody would make the call again, so it waits.
		if c.gate.AwaitAllowance(c.caller.Context()) == nil {
			return true
		}
		c.refuse(http.StatusServiceUnavailable, "the call was given up while it waited to be allowed to spend")
	case err != nil:
		c.noteOutcome(service.Failure{Cause: service.Passing, Words: errServerAway.Error()})
		c.refuse(http.StatusServiceUnavailable, errServerAway.Error())
	default:
		c.noteOutcome(service.Failure{Cause: service.Capped, Words: held.Why, Reset: held.Until})
		c.refuse(http.StatusPaymentRequired, held.Why)
	}
	return false
}

// bill returns what the call has used of each model that took part in it. The first is its own.
func (c *call) bill() []protocol.Usage {
	whole := c.meter.Usage()
	bill := []protocol.Usage{{Model: whole.Model, Calls: 1, Unmetered: whole.Unmetered}}
	for _, pass := range c.meter.Bill() {
		i := slices.IndexFunc(bill, func(u protocol.Usage) bool { return u.Model == pass.Model })
		if i < 0 {
			i = len(bill)
			bill = append(bill, protocol.Usage{Model: pass.Model, Calls: 1})
		}
		bill[i] = bill[i].Add(pass.Usage())
		if !c.hasPrice() {
			continue
		}
		if pass.Model == "" {
			pass.Model = c.askedFor
		}
		if whole.Unmetered > 0 && whole.Tokens()+whole.CacheRead == 0 {
			pass.Input = c.uncountedInput()
		}
		cost, estimated := c.gate.prices().Cost(c.service.Meter, pass)
		bill[i].Cost = bill[i].Cost.Plus(cost)
		bill[i].Priced = 1
		if estimated || whole.Unmetered > 0 && cost > 0 {
			bill[i].Estimated = 1
		}
	}
	return bill
}

// uncountedInput returns the tokens that a call with no count at all is taken to be charged for.
func (c *call) uncountedInput() int64 {
	if _, turnedDown := c.meter.Failure(); turnedDown {
		return 0 // Providers report an overload or a rate limit inside a stream too, and it is as free as a 429.
	}
	return int64(min(c.size/bytesPerToken, mostInput))
}
