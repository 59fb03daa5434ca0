package tool

import (
	"encoding/json"
	"io"
	"net/http"
)

// An Answer is the outcome of a call, in the form that every door gives as JSON.
type Answer struct {
	OK     bool   `json:"ok" doc:"whether the tool did its work"`
	Tool   string `json:"tool" doc:"the tool that was called"`
	Result any    `json:"result,omitempty" doc:"the tool's result; also present if it stopped while waiting for what it had started"`

	Kind    Kind   `json:"kind,omitempty" doc:"what sort of thing went wrong"`
	Stopped string `json:"stopped,omitempty" doc:"why it stopped"`
	Fix     string `json:"fix,omitempty" doc:"how to put that right"`

	DryRun  bool     `json:"dry_run,omitempty" doc:"whether this was a dry run"`
	Changes []string `json:"changes,omitzero" doc:"what a dry run would change, or what had been changed when the tool stopped"`
}

// Stopped is the answer of the named tool when it stops with err.
func Stopped(name string, err error) Answer {
	return Answer{Tool: name, Kind: KindOf(err), Stopped: err.Error(), Fix: FixOf(err)}
}

func (c *Call) answer(result any, err error) Answer {
	a := Answer{OK: true, Tool: c.tool, Result: result}
	if err != nil {
		a = Stopped(c.tool, err)
	}
	a.DryRun = c.DryRun
	if changes := c.changes.all(); c.DryRun || (err != nil && len(changes) > 0) {
		a.Changes = changes
	}
	return a
}

// Err returns why the tool stopped, as an [*Error], or nil if it did not.
func (a Answer) Err() error {
	if a.OK {
		return nil
	}
	return &Error{Kind: a.Kind, Why: a.Stopped, Fix: a.Fix}
}

// Status is the answer's HTTP status.
func (a Answer) Status() int {
	if a.OK {
		return http.StatusOK
	}
	return a.Kind.Status()
}

// Failed reports whether the tool stopped, or its result says that it is bad news.
func (a Answer) Failed() bool {
	result, ok := implements[interface{ Failed() bool }](a.Result)
	return !a.OK || (ok && result.Failed())
}

// NothingChanged reports whether it is certain that the tool stopped before its
// first change. Only a considered refusal makes that so: after a fault or a
// lost connection, a change may have been made unseen.
func (a Answer) NothingChanged() bool {
	if a.OK || a.Result != nil || len(a.Changes) > 0 {
		return false
	}
	return a.Kind.Status() < http.StatusInternalServerError
}

// WriteJSON writes the answer as one line. If the result cannot be encoded, it
// writes nothing.
func (a Answer) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(a)
}
