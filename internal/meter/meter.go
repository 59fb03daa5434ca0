// Package meter counts the tokens of a model call, from its response as that
// passes by.
//
// It reads Anthropic's messages, OpenAI's chat completions and responses, and
// Ollama's own API, as JSON, server-sent events or lines of JSON. The APIs name
// their counts apart, so one table serves all, as it must: Ollama and many
// gateways speak several of them at one address.
//
// A count is taken only from its own place in a response, never from within
// what a model said. Memory does not grow with the response.
package meter

import (
	"strconv"
	"strings"

	"ocx/internal/price"
	"ocx/internal/protocol"
)

// A Meter reads the body of one response.
type Meter struct {
	scanner scanner

	counts     price.Counts // as the response gives them for the whole call
	cached     int64        // read from a cache, and included in its input
	written    int64        // written to a cache, and included in its input
	iterations []iteration
	counted    bool // whether a closing count was given

	itemKind string // of the item in the event being read
	itemDone bool   // whether that event says that its item is complete

	streaming bool
	last      bool // whether the object being read says that it is the last
	ended     bool
	failed    bool
	said      string // the provider's words for the failure
	code      string // and its name for the kind of failure
}

// New returns a meter that has read nothing.
func New() *Meter {
	m := new(Meter)
	m.scanner.reader = m
	return m
}

// Write reads more of the body. It never fails.
func (m *Meter) Write(p []byte) (int, error) {
	m.scanner.scan(p)
	return len(p), nil
}

// Usage returns the tokens of the call. Without a closing count the call is
// unmetered, though what the stream reported at its start is included.
func (m *Meter) Usage() protocol.Usage {
	usage := protocol.Usage{Model: m.counts.Model, Calls: 1}
	for _, pass := range m.Bill() {
		usage = usage.Add(pass.Usage())
	}
	if !m.counted {
		usage.Unmetered = 1
	}
	return usage
}

// Ended reports whether the body has said its last, which is when a client may stop reading.
func (m *Meter) Ended() bool { return m.ended }

// Unfinished reports whether a stream began and has given neither its end nor its count.
func (m *Meter) Unfinished() bool { return m.streaming && !m.ended && !m.counted }

// Failure reports whether the body carried an error, and the provider's words for it, if any.
func (m *Meter) Failure() (said string, failed bool) {
	if !m.failed {
		return "", false
	}
	return m.said, true
}

// FailureCode returns the provider's name for the kind of that error, such as "overloaded_error", or "".
func (m *Meter) FailureCode() string { return m.code }

func (m *Meter) text(path, value string) {
	m.billText(path, value)
	switch path {
	case "model", "message.model", "response.model":
		if value != "" {
			m.counts.Model = value
		}
	case "error", "error.message", "response.error.message":
		m.failed, m.said = m.failed || value != "", value
	case "error.type", "error.code", "response.error.code", "code":
		m.code = value
	case "message": // of an error event of the responses API
		m.said = value
	case "type", "object":
		switch value {
		case "message_start", "response.created", "chat.completion.chunk":
			m.streaming = true
		case "message_stop", "response.completed", "response.incomplete":
			m.last = true
		case "error", "response.failed":
			m.failed = true
		}
	}
}

func (m *Meter) literal(path, value string) {
	if path == "done" {
		m.streaming, m.last = true, value == "true"
		return
	}
	// Forty bits is more than any call, and keeps sums from overflowing.
	n, err := strconv.ParseUint(value, 10, 40)
	if err != nil {
		return
	}
	if pass, key := m.lastIteration(path); pass != nil {
		if count := countIn(&pass.Counts, key); count != nil {
			*count += int64(n)
		}
		return
	}
	path, opening := strings.CutPrefix(path, "message.")
	if count := m.count(strings.TrimPrefix(path, "response.")); count != nil {
		*count = max(*count, int64(n)) // a stream's counts are running totals
		m.counted = m.counted || !opening
	}
}

func (m *Meter) count(path string) *int64 {
	switch path {
	case "prompt_eval_count":
		return &m.counts.Input
	case "eval_count":
		return &m.counts.Output
	case "usage.input_tokens_details.cached_tokens", "usage.prompt_tokens_details.cached_tokens":
		return &m.cached
	case "usage.input_tokens_details.cache_write_tokens", "usage.prompt_tokens_details.cache_write_tokens":
		return &m.written
	}
	if key, within := strings.CutPrefix(path, "usage."); within {
		return countIn(&m.counts, key)
	}
	return nil
}

func (m *Meter) closed(event bool) {
	if m.itemDone {
		m.countTool(m.itemKind)
	}
	m.itemDone = false
	m.itemKind = ""
	m.ended = m.ended || m.last || !event && m.counted
}

func (m *Meter) done() { m.ended = true }
