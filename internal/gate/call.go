package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"ocx/internal/meter"
	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/service"
)

const (
	// drainWait bounds the wait for the count of a call whose caller has gone.
	drainWait = 15 * time.Minute

	maxModelName = 100
)

var errSilent = errors.New("silent for too long")

// A call is one request to a service.
type call struct {
	gate    *Gate
	w       http.ResponseWriter
	caller  *http.Request
	name    string
	service protocol.Service
	model   bool // whether it may spend tokens
	main    bool // whether it is an agent's own turn, rather than a request on the side

	ctx    context.Context // of the request to the service
	cancel context.CancelCauseFunc
	number int64 // among the gate's model calls

	askedFor     string       // the model that the request names
	size         int          // of the request's body
	waitingSince atomic.Int64 // for the service's next word, in Unix nanoseconds; 0 while it does not wait

	meter   *meter.Meter
	status  int // 0 until the service has answered
	header  http.Header
	refusal []byte // the start of the body, if the status is not a success
	deaf    bool   // whether a write to the caller has failed
	settled bool
}

func (c *call) forward(target string) {
	c.ctx, c.cancel = context.WithCancelCause(c.gate.open)
	defer c.cancel(nil)
	defer context.AfterFunc(c.caller.Context(), c.abandon)()

	var response *http.Response
	err := c.gate.withBody(c.w, c.caller, maxServiceCall, func(body []byte) error {
		response = c.send(target, body) //nolint:bodyclose // closed below
		return nil
	})
	if err != nil {
		if c.model && c.caller.ContentLength > maxServiceCall {
			c.noteOutcome(service.Failure{Cause: service.BadHistory, Words: err.Error()})
		}
		c.refuse(http.StatusRequestEntityTooLarge, err.Error())
	}
	if response != nil {
		defer response.Body.Close()
		c.relay(response)
	}
}

// abandon ends a call whose caller has gone; a model call only once it has had time to give its count.
func (c *call) abandon() {
	// An agent's own timeout comes before the gate's, and its turn has then failed for the provider's sake.
	since := c.waitingSince.Load()
	if silence := time.Since(time.Unix(0, since)); c.model && since != 0 && silence > c.gate.config.Patience/4 {
		c.noteOutcome(service.Failure{Cause: service.Passing, Words: fmt.Sprintf("the provider was silent for %v", silence.Round(time.Second))})
	}
	if !c.model || retry.Sleep(c.ctx, drainWait) == nil {
		c.cancel(nil)
	}
}

// patiently runs wait, which ends with c.ctx, for no longer than the gate's patience.
func (c *call) patiently(wait func()) {
	c.waitingSince.Store(time.Now().UnixNano())
	defer c.waitingSince.Store(0)
	defer time.AfterFunc(c.gate.config.Patience, func() { c.cancel(errSilent) }).Stop()
	wait()
}

// send returns the service's response, or nil once it has answered the caller itself.
func (c *call) send(target string, body []byte) (response *http.Response) {
	request, err := c.request(target, body)
	if err != nil {
		c.refuse(http.StatusForbidden, c.gate.redactor().String(err.Error()))
		return nil
	}
	if c.model {
		c.number = c.gate.begun.Add(1)
		c.main = meter.OffersTools(body)
		c.askedFor = meter.ModelAskedFor(body)
		c.size = len(body)
	}
	// Agents answer 400 by trying other models, and 401, 429 and 5xx by trying again.
	if err := c.gate.ledger.admit(); err != nil {
		if midnight := c.gate.HeldUntil(); c.model && !midnight.IsZero() {
			c.noteOutcome(service.Failure{Cause: service.Passing, Words: err.Error(), Reset: midnight})
		}
		c.refuse(http.StatusPaymentRequired, err.Error())
		return nil
	}
	if trouble, early := c.beforeReset(); early {
		c.w.Header().Set("Retry-After", fmt.Sprintf("%.0f", math.Ceil(time.Until(trouble.Reset).Seconds())))
		c.refuse(http.StatusTooManyRequests, trouble.Words)
		return nil
	}
	if !c.withinCaps() {
		return nil
	}
	c.patiently(func() { response, err = c.gate.services.RoundTrip(request) }) //nolint:bodyclose // the caller closes it
	switch {
	case err == nil:
		return response
	case errors.Is(context.Cause(c.ctx), errSilent):
		c.fail(http.StatusGatewayTimeout, service.Passing, fmt.Sprintf("the provider gave no answer for %v", c.gate.config.Patience))
	default:
		c.fail(http.StatusBadGateway, service.Passing, service.Unreachable(err, c.gate.redactor()))
	}
	return nil
}

// beforeReset reports whether the call comes before a time that its provider has named. Not every agent
// heeds that. A request on the side may go to another model, so its limit holds back only its like.
func (c *call) beforeReset() (Trouble, bool) {
	trouble, _ := c.gate.Trouble()
	applies := c.gate.config.HeedResets && c.model && trouble.Cause != service.Capped && trouble.Service == c.name && (trouble.Main || !c.main)
	return trouble, applies && time.Now().Before(trouble.Reset)
}

func (c *call) fail(status int, cause service.Cause, words string) {
	c.settle(service.Failure{Cause: cause, Words: words})
	c.refuse(status, words)
}

// relay passes the response on as it comes, metered and then redacted.
func (c *call) relay(response *http.Response) {
	c.status = response.StatusCode
	c.header = response.Header
	encoding := response.Header.Get("Content-Encoding")
	if c.status == http.StatusSwitchingProtocols || encoding != "" && encoding != "identity" {
		c.fail(http.StatusBadGateway, service.BadRequest, "the provider answered in an encoding that was not asked for, and that cannot be checked for secrets")
		return
	}
	c.relayHeader(response)
	out := c.gate.redactor().Writer(c)
	buffer := make([]byte, 32<<10)
	var err error
	for err == nil {
		var n int
		c.patiently(func() { n, err = response.Body.Read(buffer) })
		c.read(buffer[:n])
		_, _ = out.Write(buffer[:n]) // c.Write never fails
	}
	c.settle(c.failure(err))
	if !errors.Is(err, io.EOF) || c.deaf {
		panic(http.ErrAbortHandler) // so that part of a response does not pass for the whole
	}
	_ = out.Close()
}

func (c *call) relayHeader(response *http.Response) {
	dropHopByHop(response.Header)
	response.Header.Del("Content-Length") // redaction changes it
	response.Header.Del("Set-Cookie")     // it may be as good as the key
	for name, values := range response.Header {
		for _, value := range values {
			c.w.Header().Add(name, c.gate.redactor().String(value))
		}
	}
	if response.ContentLength == 0 { // the header is then the end
		c.settle(c.failure(io.EOF))
	}
	c.w.WriteHeader(response.StatusCode)
	_, _ = c.Write(nil) // flushes, and never fails
}

// Write sends p to the caller for as long as it listens.
func (c *call) Write(p []byte) (int, error) {
	if !c.deaf {
		_, err := flusher{c.w, c.gate.config.Patience}.Write(p)
		c.deaf = err != nil
	}
	return len(p), nil
}

func (c *call) succeeded() bool { return c.status/100 == 2 }

// read takes note of a part of the body, before the caller sees it.
func (c *call) read(p []byte) {
	switch {
	case !c.succeeded():
		c.refusal = append(c.refusal, p[:min(len(p), service.MaxErrorBody-len(c.refusal))]...)
	case c.model && c.service.Meter != "":
		_, _ = c.meter.Write(p) // it never fails
		if _, failed := c.meter.Failure(); c.meter.Ended() {
			c.settle(c.failure(io.EOF))
		} else if failed {
			c.noteOutcome(c.failure(io.EOF)) // a caller leaves at an error event, but a count may follow
		}
	}
}

// failure says what went wrong with a response whose body ended with err. It is zero if nothing did.
func (c *call) failure(err error) service.Failure {
	switch _, failed := c.meter.Failure(); {
	case !c.succeeded():
		return service.Refused(c.status, c.header, c.refusal, time.Now(), c.gate.redactor())
	case failed:
		return service.Interrupted(c.meter, time.Now(), c.gate.redactor())
	case errors.Is(context.Cause(c.ctx), errSilent):
		return service.Failure{Cause: service.Passing, Words: fmt.Sprintf("the provider went silent for %v in the middle of its answer", c.gate.config.Patience)}
	case !errors.Is(err, io.EOF) || c.meter.Unfinished():
		return service.Failure{Cause: service.Passing, Words: "the provider's answer broke off before its end"}
	}
	return service.Failure{}
}

// settle puts a model call on the ledger, once.
func (c *call) settle(failure service.Failure) {
	if !c.model || c.settled {
		return
	}
	c.settled = true
	// When the gate itself cuts a call short, the provider is not at fault, and may yet charge for it.
	cut := errors.Is(context.Cause(c.ctx), context.Canceled)
	if !cut {
		c.noteOutcome(failure)
	}
	// Nor does a provider that is too slow to answer stop working, or charging.
	unanswered := c.status == 0 && (cut || errors.Is(context.Cause(c.ctx), errSilent))
	if c.succeeded() || unanswered {
		for _, usage := range c.bill() {
			usage.Model = service.Line(usage.Model, maxModelName, c.gate.redactor())
			c.gate.ledger.add(usage)
		}
		c.gate.changed()
	}
}

func (c *call) noteOutcome(failure service.Failure) {
	// A call that its caller gave up for a newer one no longer says how things stand.
	if c.caller.Context().Err() == nil || c.number == c.gate.begun.Load() {
		c.gate.noteOutcome(c.name, c.main, failure)
		c.gate.changed()
	}
}
