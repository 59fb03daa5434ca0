package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"ocx/internal/chat"
	"ocx/internal/root"
	"ocx/internal/tool"
)

const (
	conversationVersion = 1

	// bytesPerToken is a first guess, low for prose and about right for code in JSON.
	bytesPerToken = 3

	// stub is how many bytes of an old answer stay.
	stub = 300

	// longPart is how many bytes make a reply's words, or a call's arguments, worth cutting.
	longPart = 2000
)

// A conversation is all that the model is shown after its instructions. It is also the stored form.
type conversation struct {
	Version  int            `json:"version"`
	Messages []chat.Message `json:"messages"`          // the first is the first task
	Dropped  int            `json:"dropped,omitempty"` // how many have been left out

	task int // the place of the latest task
}

func load(file string) (conversation, error) {
	c := conversation{Version: conversationVersion}
	if file == "" {
		return c, nil
	}
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	c.Version = 0
	if err == nil {
		err = json.Unmarshal(data, &c)
	}
	switch {
	case c.Version > conversationVersion:
		return c, tool.Errorf(tool.Setup, "the conversation in %s has version %d, which this release does not know", file, c.Version).
			WithFix("use a newer release of OCX")
	case err == nil && c.Version < 1:
		err = errors.New("it has no version")
	case err == nil:
		return c, nil
	}
	return c, tool.Errorf(tool.Setup, "cannot read a conversation in %s: %w", file, err).WithFix("to begin a new one, name another file")
}

func (c conversation) save(file string) error {
	if file == "" {
		return nil
	}
	data, err := json.Marshal(c)
	if err == nil {
		err = root.WriteFile(file, data)
	}
	if err != nil {
		return fmt.Errorf("cannot save the conversation: %w", err)
	}
	return nil
}

func (c conversation) clone() conversation {
	c.Messages = slices.Clone(c.Messages)
	return c
}

func (c *conversation) add(m chat.Message) { c.Messages = append(c.Messages, m) }

// begin adds a task. Some templates refuse one that follows anything but the model's words, as it would after a turn that failed.
func (c *conversation) begin(task string) {
	if n := len(c.Messages); n > 0 && c.Messages[n-1].Role != chat.Assistant {
		c.add(chat.Message{Role: chat.Assistant, Text: "(cut short)"})
	}
	c.task = len(c.Messages)
	c.add(chat.Message{Role: chat.User, Text: task})
}

// shown returns the messages to send, which own up to any gap.
func (c conversation) shown() []chat.Message {
	messages := slices.Clone(c.Messages)
	if c.Dropped > 0 {
		messages[0].Text += "\n\n" + voice + "Some of what followed has been left out to save room. ocx_context says where the work stands."
	}
	return messages
}

// A shortening says what was done to make room.
type shortening struct {
	Answers int `json:"answers"` // were cut to a stub
	Dropped int `json:"dropped"` // messages went altogether
}

// shorten brings the conversation down to room bytes, as far as it can without touching the first
// task or the latest. What the model is least likely to need goes first: old answers and thinking,
// then old steps, then what it wrote in its last calls, and last the answers that it has not yet seen.
func (c *conversation) shorten(room int) (done shortening) {
	over := size(c.Messages) - room
	latest := len(c.Messages) - 1 // the place of the last reply that has calls, or else of the last message
	for latest > 0 && c.Messages[latest].Role == chat.Result {
		latest--
	}
	cut := func(m *chat.Message, to int) {
		before := size(m)
		if m.Thinking = ""; m.Role == chat.Result && len(m.Text) > to {
			m.Text = abridge(m.Text, to)
			done.Answers++
		}
		over -= before - size(m)
	}
	for i := 0; i <= latest && over > 0; i++ {
		cut(&c.Messages[i], stub)
	}
	for i := 1; i < latest && over > 0; {
		if i == c.task {
			i++
			continue
		}
		end := i + 1 // A reply goes with all that answers it, so that the speakers still take turns.
		for end < latest && end != c.task && c.Messages[end].Role != chat.Assistant {
			end++
		}
		over -= size(c.Messages[i:end]) - 1
		c.Messages = slices.Delete(c.Messages, i, end)
		latest, done.Dropped = latest-(end-i), done.Dropped+end-i
		if c.task > i {
			c.task -= end - i
		}
	}
	if over > 0 {
		over -= trimReply(&c.Messages[latest])
	}
	for i := len(c.Messages) - 1; i > latest && over > 0; i-- {
		cut(&c.Messages[i], max(stub, len(c.Messages[i].Text)-over))
	}
	c.Dropped += done.Dropped
	return done
}

// trimReply takes long words and arguments out of a reply whose calls have run, and returns the bytes saved.
func trimReply(m *chat.Message) int {
	before := size(m)
	if m.Role == chat.Assistant {
		m.Text = abridge(m.Text, longPart)
	}
	m.Calls = slices.Clone(m.Calls)
	for i, call := range m.Calls {
		if len(call.Arguments) > longPart {
			m.Calls[i].Arguments = `{"omitted": "` + voice + `left out to save room"}`
		}
	}
	return before - size(m)
}

// abridge cuts text to at most limit bytes, and says so. It keeps both ends, since a file begins
// with what it is, and a test ends with what failed.
func abridge(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	const gap = " [" + voice + "cut here to save room; ask again, or for less, if you need it] "
	half := max(limit-len(gap), 0) / 2
	return strings.ToValidUTF8(text[:half]+gap+text[len(text)-half:], "")
}

// size is about how many bytes v adds to a prompt.
func size(v any) int {
	data, _ := json.Marshal(v) // What cannot be encoded fails when it is sent.
	return len(data)
}
