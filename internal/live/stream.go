package live

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"ocx/internal/retry"
)

const (
	// heartbeat is well within the minute after which proxies tend to close a quiet connection.
	heartbeat = 15 * time.Second
	// stall is how long the other end of a WebSocket may leave a ping unanswered before it is let go.
	stall = 30 * time.Second
)

// A stream is a response of server-sent events. One goroutine at a time may write to it.
type stream struct{ w http.ResponseWriter }

func openStream(w http.ResponseWriter) (stream, error) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold the events back
	s := stream{w}
	return s, s.write("retry: 1000\n\n")
}

// write is bounded by the deadline that the server gives each write, which must not outlast it.
func (s stream) write(text string) error {
	if _, err := io.WriteString(s.w, text); err != nil {
		return err
	}
	control := http.NewResponseController(s.w)
	if err := control.Flush(); err != nil {
		return err
	}
	return control.SetWriteDeadline(time.Time{})
}

// event sends data as JSON. A browser that reconnects gives back the last id that was not empty.
func (s stream) event(name, id string, data any) error {
	line, err := json.Marshal(data)
	if err != nil {
		return err
	}
	if id != "" {
		id = "id: " + id + "\n"
	}
	return s.write(fmt.Sprintf("event: %s\n%sdata: %s\n\n", name, id, line))
}

func (s stream) beat() error { return s.write(":\n\n") }

// upgrade makes a request a WebSocket. It returns nil if it has refused, as it does for a page whose
// origin is not this host.
func upgrade(w http.ResponseWriter, r *http.Request, subprotocols ...string) *websocket.Conn {
	conn, _ := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: subprotocols}) // it has told the caller why
	return conn
}

// keepAlive pings until ctx ends, and drops a connection that does not answer.
func keepAlive(ctx context.Context, conn *websocket.Conn) {
	for retry.Sleep(ctx, heartbeat) == nil {
		patience, cancel := context.WithTimeout(ctx, stall)
		err := conn.Ping(patience)
		cancel()
		if err != nil && ctx.Err() == nil {
			drop(conn)
			return
		}
	}
}

func drop(conn *websocket.Conn) { _ = conn.CloseNow() } // it fails only if closed already
