package gate

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	maxConnections = 512 // for each listener; more wait their turn
	maxHeader      = 64 << 10

	// headerWait is long because Fossil connects first, and only then compresses what it has to push.
	headerWait = 5 * time.Minute

	// idleWait is longer than clients keep a connection, so that they close it first.
	idleWait = 5 * time.Minute
)

// Serve answers on l until l or the gate is closed, and then returns nil. It
// closes l and all that came through it, tunnels included. A gate may serve
// several listeners, and keeps one count for them all. If l is an [Inside], the
// proxy leads requests for the loopback back into its sandbox.
func (g *Gate) Serve(l net.Listener) error {
	ctx, cancel := context.WithCancel(g.open)
	defer cancel()
	if inside, ok := l.(Inside); ok {
		ctx = context.WithValue(ctx, insideKey{}, inside)
	}
	return g.serve(ctx, &limitedListener{Listener: l, places: make(chan struct{}, maxConnections), done: ctx.Done()})
}

func (g *Gate) serve(ctx context.Context, l net.Listener) error {
	server := &http.Server{
		Handler:           g,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		MaxHeaderBytes:    maxHeader,
		ReadHeaderTimeout: headerWait,
		IdleTimeout:       idleWait,
		ErrorLog:          noLog(),
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// noLog keeps a run from writing to the node's log.
func noLog() *log.Logger { return log.New(io.Discard, "", 0) }

// A limitedListener accepts a connection only when it has a place for it.
type limitedListener struct {
	net.Listener
	places chan struct{}
	done   <-chan struct{}
}

func (l *limitedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	select {
	case l.places <- struct{}{}:
		return &watchedConn{Conn: conn, closed: sync.OnceFunc(func() { <-l.places })}, nil
	case <-l.done:
		conn.Close()
		return nil, net.ErrClosed
	}
}

// A watchedConn says when it is closed.
type watchedConn struct {
	net.Conn
	closed func()
}

func (c *watchedConn) Close() error {
	defer c.closed()
	return c.Conn.Close()
}

func (c *watchedConn) CloseWrite() error { return closeWrite(c.Conn) }

// closeWrite tells the other end that no more is coming.
func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}
