package agent

import (
	"encoding/json"

	"ocx/internal/chat"
	"ocx/internal/tool"
)

// A line is one line of output. Besides the step, it has one of its fields.
type line struct {
	Step      int          `json:"step,omitempty"`
	Reply     *replyLine   `json:"reply,omitempty"`
	Answer    *tool.Answer `json:"answer,omitempty"`
	Told      string       `json:"told,omitempty"`
	Shortened *shortening  `json:"shortened,omitempty"`
	Failed    string       `json:"failed,omitempty"`
}

type replyLine struct {
	Text     string     `json:"text,omitempty"`
	Thinking string     `json:"thinking,omitempty"`
	Calls    []callLine `json:"calls,omitempty"`
	Input    int        `json:"input"`
	Output   int        `json:"output"`
}

type callLine struct {
	Name      string `json:"name"`
	Arguments any    `json:"arguments"` // a string if they are not JSON
}

func lineOf(reply chat.Reply) *replyLine {
	l := &replyLine{Text: reply.Text, Thinking: reply.Thinking, Input: reply.Input, Output: reply.Output}
	for _, call := range reply.Calls {
		var arguments any = call.Arguments
		if raw := json.RawMessage(call.Arguments); json.Valid(raw) {
			arguments = raw
		}
		l.Calls = append(l.Calls, callLine{call.Name, arguments})
	}
	return l
}

func (a *Agent) print(l line) {
	encoder := json.NewEncoder(a.Stdout)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(l) // The work counts, whether or not anyone watches.
}
