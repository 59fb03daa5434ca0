package watcher

import (
	"fmt"
	"strings"

	"ocx/internal/protocol"
)

// maxReply leaves room in a post for the words that say it was cut.
const maxReply = protocol.MaxPost - 4<<10

// A reply collects the start of what a turn prints.
type reply struct {
	start []byte
	size  int64
}

func (r *reply) Write(p []byte) (int, error) {
	r.start = append(r.start, p[:min(len(p), maxReply-len(r.start))]...)
	r.size += int64(len(p))
	return len(p), nil
}

// text returns what to post, or "" if nothing was printed.
func (r *reply) text() string {
	text := strings.TrimSpace(protocol.Printable(string(r.start)))
	if r.size <= maxReply && len(text) <= maxReply {
		return text
	}
	return strings.ToValidUTF8(text[:min(len(text), maxReply)], "") +
		fmt.Sprintf("\n\n[Cut here: the turn printed %d bytes, and a post holds %s.]", r.size, protocol.Size(protocol.MaxPost))
}
