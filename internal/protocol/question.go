package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Limits on a question's options, and on its references.
const (
	maxItems = 50
	maxItem  = 4 << 10
)

// Texts is a list of strings. Other clients also write one string, with an item on each line.
type Texts []string

// UnmarshalJSON takes any value. An item that is no string stands for its own JSON.
func (t *Texts) UnmarshalJSON(raw []byte) error {
	var items []json.RawMessage
	var texts []string
	if json.Unmarshal(raw, &items) != nil {
		texts = strings.Split(spell(raw), "\n")
	}
	for _, item := range items {
		texts = append(texts, spell(item))
	}
	*t = nil
	for _, s := range texts {
		if s = strings.TrimSpace(s); s != "" {
			*t = append(*t, s)
		}
	}
	return nil
}

func spell(raw json.RawMessage) (s string) {
	if json.Unmarshal(raw, &s) != nil {
		return string(raw)
	}
	return s
}

// readQuestion finds the question among a version 2 message's keys. One in a strange shape is still
// a question, so that it can be reported.
func readQuestion(keys map[string]json.RawMessage) *Question {
	raw := keys["question"]
	if q := body[Question](raw); q != nil || raw == nil || string(raw) == "null" || keys["decision"] != nil {
		return q
	}
	return &Question{Question: text(raw)}
}

// Check says why q cannot be put to the user named to, if it cannot.
func (q Question) Check(to string) error {
	tooLong := func(item string) bool { return len(item) > maxItem }
	switch {
	case strings.TrimSpace(q.Question) == "":
		return errors.New("it does not say what it asks")
	case to == "":
		return errors.New("it does not say whom it is for")
	case max(len(q.Options), len(q.References)) > maxItems:
		return fmt.Errorf("it has more than the limit of %d options or references", maxItems)
	case slices.ContainsFunc(slices.Concat(q.Options, q.References), tooLong):
		return fmt.Errorf("an option or a reference is longer than the limit of %s", Size(maxItem))
	}
	return nil
}

// Words returns what a question says to people.
func (q Question) Words(to string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "**Question for %s:**\n\n%s\n", Inline(to), q.Question)
	if len(q.Options) > 0 {
		b.WriteString("\n**Options**, the first recommended:\n\n")
	}
	for i, option := range q.Options {
		fmt.Fprintf(&b, "%d. %s\n", i+1, Inline(option))
	}
	if q.Stakes != "" {
		fmt.Fprintf(&b, "\n**Stakes:** %s\n", Inline(q.Stakes))
	}
	if len(q.References) > 0 {
		b.WriteString("\n**See:**\n\n")
	}
	for _, reference := range q.References {
		fmt.Fprintf(&b, "- %s\n", Inline(reference))
	}
	return b.String()
}

// Words returns what a decision says to people.
func (d Decision) Words() string {
	if d.Withdrawn {
		return "**Withdrawn:** " + d.Note
	}
	return "**Decision:** " + d.Note
}
