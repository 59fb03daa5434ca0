package protocol

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strings"
)

// Read splits a post into its words and the message that ends it. With no message, ok is false and
// words is the whole text. A message of an unknown kind or version is ok, and has no Kind.
func Read(text string) (words string, m Message, ok bool) {
	words, block, ok := closingBlock(text)
	var keys map[string]json.RawMessage
	if !ok || json.Unmarshal([]byte(block), &keys) != nil || keys["ocx"] == nil {
		return text, Message{}, false
	}
	switch string(keys["ocx"]) {
	case "1":
		m = readV1([]byte(block), keys)
	case "2":
		m = readV2(keys)
	}
	return words, m, true
}

// closingBlock finds the fenced block that ends text.
func closingBlock(text string) (words, block string, ok bool) {
	rest, ok := strings.CutSuffix(strings.TrimSpace(text), "```")
	start := strings.LastIndex(rest, "```")
	if !ok || start < 0 || start > 0 && rest[start-1] != '\n' {
		return "", "", false
	}
	_, block, ok = strings.Cut(rest[start:], "\n")
	return strings.TrimSpace(rest[:start]), block, ok
}

func readV2(keys map[string]json.RawMessage) Message {
	return Message{
		OCX: 2, To: text(keys["to"]), Clone: text(keys["clone"]), Re: text(keys["re"]), Control: Control(text(keys["control"])),
		Trouble:  body[Trouble](keys["trouble"]),
		Cap:      body[Cap](keys["cap"]),
		Run:      keys["run"],
		Started:  body[Started](keys["started"]),
		Ended:    body[Ended](keys["ended"]),
		Stop:     body[Stop](keys["stop"]),
		Resume:   body[struct{}](keys["resume"]),
		Question: readQuestion(keys),
		Decision: body[Decision](keys["decision"]),
	}
}

// readV1 reads a flat message, whose body's keys stand beside its envelope's.
func readV1(flat []byte, keys map[string]json.RawMessage) Message {
	m := Message{OCX: 1, Re: text(keys["run"])}
	switch Kind(text(keys["kind"])) {
	case KindRun:
		m.Re, m.To, m.Clone, m.Run = "", text(keys["node"]), text(keys["clone"]), flat
	case KindStarted:
		values := cmp.Or(body[struct{ User string }](keys["values"]), &struct{ User string }{})
		m.Started = &Started{Values: StartedValues{ProcessUser: values.User}}
	case KindEnded:
		m.Ended = body[Ended](flat)
	case KindStop:
		m.Stop = body[Stop](flat)
	case KindQuestion:
		m.Re, m.To, m.Question = "", text(keys["for"]), body[Question](flat)
	case KindDecision, "response":
		m.Re, m.Decision = text(keys["question"]), body[Decision](flat)
	}
	return m
}

// body decodes an object. A field of another type is skipped as an unknown one is, so that an
// `ended` in another client's shape still ends its run.
func body[T any](raw json.RawMessage) *T {
	if !bytes.HasPrefix(bytes.TrimSpace(raw), []byte("{")) {
		return nil
	}
	v := new(T)
	if err := json.Unmarshal(raw, v); err != nil {
		if _, skipped := errors.AsType[*json.UnmarshalTypeError](err); !skipped {
			return nil
		}
	}
	return v
}

func text(raw json.RawMessage) (s string) {
	_ = json.Unmarshal(raw, &s) // Anything but a string is as good as absent.
	return s
}

// Defuse returns text so that it holds no message, by adding a line after one that ends it.
func Defuse(text string) string {
	if _, _, ok := Read(text); ok {
		return text + "\n\n(The block above is quoted. It is not a message.)"
	}
	return text
}
