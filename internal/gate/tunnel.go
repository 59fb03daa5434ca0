package gate

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// tunnel joins the caller to d.
func (g *Gate) tunnel(w http.ResponseWriter, r *http.Request, way way, d destination) {
	far, err := g.outside.connect(r.Context(), way, d)
	if err != nil {
		g.cannotReach(w, d, err)
		return
	}
	defer far.Close()
	g.join(w, r, far)
}

// join accepts a CONNECT, and joins the caller to far until both have finished, or the gate lets go.
func (g *Gate) join(w http.ResponseWriter, r *http.Request, far net.Conn) {
	near := establish(w)
	defer near.Close()
	drop := func() { near.Close(); far.Close() }
	defer context.AfterFunc(r.Context(), drop)()

	pump := func(to, from net.Conn) {
		if _, err := io.Copy(to, from); err != nil || closeWrite(to) != nil {
			drop()
		}
		// One side has finished. The other may not keep the tunnel for ever.
		_ = to.SetReadDeadline(time.Now().Add(g.config.Patience))
	}
	var pumps sync.WaitGroup
	pumps.Go(func() { pump(far, near) })
	pump(near, far)
	pumps.Wait()
}

type inTunnel struct{}

// tunnelToGate serves a caller that asked the proxy for the gate itself.
func (g *Gate) tunnelToGate(w http.ResponseWriter, r *http.Request) {
	if r.Context().Value(inTunnel{}) != nil { // nesting would cost the gate memory without bound
		http.Error(w, "OCX: this tunnel leads to the gate already.", http.StatusForbidden)
		return
	}
	ctx, cancel := context.WithCancel(context.WithValue(r.Context(), inTunnel{}, true))
	defer cancel()
	near := establish(w)
	defer near.Close()
	_ = g.serve(ctx, &oneConnListener{conn: &watchedConn{Conn: near, closed: cancel}, done: ctx.Done()}) // it fails only by closing
}

// establish accepts a CONNECT, and returns the caller's connection.
func establish(w http.ResponseWriter) net.Conn {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n") // if this fails, so does the first read
	return resume(conn, buffered.Reader)
}

// resume returns conn, with what reader has taken from it too soon put back.
func resume(conn net.Conn, reader *bufio.Reader) net.Conn {
	early, _ := reader.Peek(reader.Buffered())
	return &resumedConn{Conn: conn, reader: io.MultiReader(bytes.NewReader(early), conn)}
}

type resumedConn struct {
	net.Conn
	reader io.Reader
}

func (c *resumedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (c *resumedConn) CloseWrite() error { return closeWrite(c.Conn) }

// A oneConnListener gives its connection once, and then waits until it is done.
type oneConnListener struct {
	conn  net.Conn
	given bool
	done  <-chan struct{}
}

func (l *oneConnListener) Accept() (net.Conn, error) {
	if l.given {
		<-l.done
		return nil, net.ErrClosed
	}
	l.given = true
	return l.conn, nil
}

func (l *oneConnListener) Close() error { return nil }

func (l *oneConnListener) Addr() net.Addr { return l.conn.LocalAddr() }
