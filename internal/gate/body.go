package gate

import (
	"io"
	"net/http"
	"time"

	"ocx/internal/tool"
)

// Some request bodies are held whole: to give their length, to send them again
// or to amend them. Few large ones are held at once, because the watcher's
// memory is outside the run's limits.
const (
	largeBody      = 1 << 20
	maxLargeBodies = 4
	bodyWait       = 5 * time.Minute
	discardWait    = 10 * time.Second
)

// places bounds how many requests do something at once.
type places chan struct{}

// take waits for a place for as long as the caller does, and the gate is open.
func (p places) take(r *http.Request) (leave func()) {
	select {
	case p <- struct{}{}:
		return func() { <-p }
	case <-r.Context().Done():
		panic(http.ErrAbortHandler)
	}
}

// withBody calls use with r's whole body, unless that is broken or past limit.
func (g *Gate) withBody(w http.ResponseWriter, r *http.Request, limit int64, use func(body []byte) error) error {
	if r.ContentLength > limit {
		return tooLarge(w, r, limit)
	}
	if r.ContentLength < 0 || r.ContentLength > largeBody {
		defer g.large.take(r)()
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyWait)) // fails only on a dead connection, as the read then does
	body, err := readUpTo(r.Body, r.ContentLength, limit+1)
	switch {
	case err != nil:
		return tool.Errorf(tool.Invalid, "the request did not arrive whole: %w", err)
	case int64(len(body)) > limit:
		return tooLarge(w, r, limit)
	}
	_ = control.SetReadDeadline(time.Time{})
	return use(body)
}

// readUpTo reads a body of a stated length, or -1, up to most bytes. Unlike io.ReadAll, it holds no byte twice.
func readUpTo(body io.Reader, stated, most int64) ([]byte, error) {
	if stated < 0 {
		return io.ReadAll(io.LimitReader(body, most))
	}
	whole := make([]byte, min(stated, most))
	_, err := io.ReadFull(body, whole)
	return whole, err
}

// discardBody lets the caller finish, for most send all before they listen, and
// would report only a broken connection.
func discardBody(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(discardWait))
	_, _ = io.Copy(io.Discard, r.Body)
}

func tooLarge(w http.ResponseWriter, r *http.Request, limit int64) error {
	discardBody(w, r)
	return tool.Errorf(tool.Invalid, "the request is larger than the gate's limit of %d MiB", limit>>20).WithFix("send less at once")
}

// A flusher sends each write at once, and gives up on a caller that stops reading.
type flusher struct {
	w        http.ResponseWriter
	patience time.Duration
}

func (f flusher) Write(p []byte) (int, error) {
	control := http.NewResponseController(f.w)
	_ = control.SetWriteDeadline(time.Now().Add(f.patience)) // fails only on a dead connection, as the write then does
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	n, err := f.w.Write(p)
	if err != nil {
		return n, err
	}
	return n, control.Flush()
}
