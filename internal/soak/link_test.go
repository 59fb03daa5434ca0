//go:build soak

package soak

import (
	"net"
	"sync"
	"testing"

	"ocx/internal/ocxtest"
)

// A condition is what a link does to the bytes that it is given.
type condition int

const (
	sound    condition = iota
	dropped            // every connection is closed
	stalled            // bytes wait until the link is mended
	cutShort           // a request goes through, and its connection is closed before or amid the reply
)

// A link relays TCP from a port of loopback to the server.
type link struct {
	url string

	mu        sync.Mutex // guards the fields below
	changed   *sync.Cond
	condition condition
	open      map[net.Conn]bool
	cuts      int
}

func newLink(t *testing.T, to string) *link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ocxtest.Must(t, err)
	l := &link{url: "http://" + listener.Addr().String(), open: map[net.Conn]bool{}}
	l.changed = sync.NewCond(&l.mu)
	t.Cleanup(func() { listener.Close(); l.set(dropped) })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go l.relay(near, to)
		}
	}()
	return l
}

func (l *link) set(c condition) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.condition = c; c == dropped {
		for conn := range l.open {
			conn.Close()
		}
	}
	l.changed.Broadcast()
}

func (l *link) relay(near net.Conn, to string) {
	defer near.Close()
	far, err := net.Dial("tcp", to)
	if err != nil {
		return
	}
	l.mu.Lock()
	l.open[near] = true
	l.mu.Unlock()
	go l.carry(far, near, false)
	l.carry(near, far, true)
	l.mu.Lock()
	delete(l.open, near)
	l.mu.Unlock()
}

// carry passes bytes one way, and closes the far end when there are no more to pass.
func (l *link) carry(to, from net.Conn, reply bool) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		passed := l.admit(n, reply)
		if _, writeErr := to.Write(buffer[:passed]); err != nil || writeErr != nil || passed < n {
			return
		}
	}
}

// admit waits out a stall, and returns how many of n bytes get through.
func (l *link) admit(n int, reply bool) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.condition == stalled {
		l.changed.Wait()
	}
	switch {
	case l.condition == dropped:
		return 0
	case l.condition == cutShort && reply:
		l.cuts++
		return n * (l.cuts % 4) / 4
	}
	return n
}
