package watcher

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"ocx/internal/protocol"
	"ocx/internal/redact"
)

// maxReply leaves room in a post for the words that say it was cut.
const maxReply = protocol.MaxPost - 4<<10

// A reply collects what a program prints, without the run's secrets. It redacts by itself, since a
// stream holds back what might become a secret, and an answer may be taken while the stream goes on.
type reply struct {
	secrets *redact.Set
	news    chan struct{} // holds a token once more has been printed

	mu       sync.Mutex // guards the rest
	redactor io.WriteCloser
	kept     head
}

func newReply(secrets *redact.Set) *reply {
	r := &reply{secrets: secrets, news: make(chan struct{}, 1)}
	r.redactor = secrets.Writer(&r.kept)
	return r
}

func (r *reply) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case r.news <- struct{}{}:
	default:
	}
	return r.redactor.Write(p)
}

// take returns what to post of all that has been printed since the last take, or "".
func (r *reply) take() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.redactor.Close() // A head never fails.
	text := r.kept.text()
	r.kept = head{}
	r.redactor = r.secrets.Writer(&r.kept)
	return text
}

// A head keeps as much of the start of a stream as a post holds.
type head struct {
	start []byte
	size  int64
}

func (h *head) Write(p []byte) (int, error) {
	h.start = append(h.start, p[:min(len(p), maxReply-len(h.start))]...)
	h.size += int64(len(p))
	return len(p), nil
}

func (h *head) text() string {
	text := strings.TrimSpace(protocol.Printable(string(h.start)))
	if h.size <= maxReply && len(text) <= maxReply {
		return text
	}
	return strings.ToValidUTF8(text[:min(len(text), maxReply)], "") +
		fmt.Sprintf("\n\n[Cut here: the turn printed %d bytes, and a post holds %s.]", h.size, protocol.Size(protocol.MaxPost))
}
