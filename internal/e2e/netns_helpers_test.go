//go:build netns

package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"ocx/internal/ocxtest"
)

// A namespace is a network namespace that the test made.
type namespace struct{ *os.File }

// enterNew puts the test's goroutine, and so all that it starts, into a new namespace. Its thread
// ends with the test.
func enterNew(t *testing.T) namespace {
	t.Helper()
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		t.Fatalf("these tests need root, to make network namespaces: %v", err)
	}
	file, err := os.Open("/proc/thread-self/ns/net")
	ocxtest.Must(t, err)
	t.Cleanup(func() { file.Close() })
	ip(t, "link set lo up")
	return namespace{file}
}

// do calls f inside the namespace, where the sockets and processes that it makes then stay.
func (ns namespace) do(f func()) error {
	runtime.LockOSThread()
	was, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return err
	}
	defer was.Close()
	if err := unix.Setns(int(ns.Fd()), unix.CLONE_NEWNET); err != nil {
		return err
	}
	f()
	if err := unix.Setns(int(was.Fd()), unix.CLONE_NEWNET); err != nil {
		return err
	}
	runtime.UnlockOSThread()
	return nil
}

func ip(t *testing.T, args string) {
	t.Helper()
	if out, err := exec.Command("ip", strings.Fields(args)...).CombinedOutput(); err != nil {
		t.Fatalf("ip %s: %v: %s", args, err, out)
	}
}

// relay passes requests from one address of the namespace to another. An answer for which lose says
// yes is dropped with its connection.
func (ns namespace) relay(t *testing.T, from, to string, lose func(*http.Request) bool) {
	t.Helper()
	transport := &http.Transport{DialContext: func(ctx context.Context, network, address string) (conn net.Conn, err error) {
		if err := ns.do(func() { conn, err = new(net.Dialer).DialContext(ctx, network, address) }); err != nil {
			return nil, err
		}
		return conn, err
	}}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: to})
	proxy.Transport = transport
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxy.ModifyResponse = func(r *http.Response) error {
		if lose(r.Request) {
			return net.ErrClosed
		}
		return nil
	}
	server := &http.Server{Handler: proxy}
	ocxtest.Must(t, ns.do(func() {
		l, err := net.Listen("tcp", from)
		ocxtest.Must(t, err)
		go server.Serve(l) //nolint:errcheck // It ends when it is closed.
	}))
	t.Cleanup(func() { server.Close(); transport.CloseIdleConnections() })
}

// A far machine is in a namespace of its own, with one cable to the server's. A password may travel
// in the clear only to loopback, so each end of the cable has a relay.
type far struct {
	*member
	ns         namespace
	loseClaims atomic.Int32 // how many more answers to claims are to be dropped
}

// apart starts a project, and a far machine of its login "pool".
func apart(t *testing.T, env ...string) *far {
	t.Helper()
	f := &far{ns: enterNew(t)}
	near := enterNew(t)
	ip(t, fmt.Sprintf("link add near type veth peer name far netns /proc/%d/fd/%d", os.Getpid(), f.ns.Fd()))
	ip(t, "address add 192.0.2.1/24 dev near")
	f.link(t, "up")
	n := upPool(t)
	loopback := strings.TrimPrefix(n.URL, "http://")
	near.relay(t, "192.0.2.1:80", loopback, func(*http.Request) bool { return false })
	f.ns.relay(t, loopback, "192.0.2.1:80", func(r *http.Request) bool {
		return strings.HasSuffix(r.URL.Path, "/claim") && f.loseClaims.Add(-1) >= 0
	})
	ocxtest.Must(t, f.ns.do(func() {
		ip(t, "address add 192.0.2.2/24 dev far")
		ip(t, "link set far up")
		f.member = n.member("far", "", env...)
	}))
	f.is("ready")
	return f
}

func (f *far) link(t *testing.T, state string) {
	t.Helper()
	ip(t, "link set near "+state)
}

func (f *far) restartDaemon() {
	f.t.Helper()
	ocxtest.Kill(f.daemon)
	ocxtest.Must(f.t, f.ns.do(f.start))
}
