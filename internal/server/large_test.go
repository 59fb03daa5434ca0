package server

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"ocx/internal/client"
	"ocx/internal/fossil/xfer"
)

func TestFewLargeBodiesAreTakenAtOnce(t *testing.T) {
	large, small := make([]byte, largeBody+1), make([]byte, largeBody)
	cases := map[string]struct {
		body        []byte
		contentType string
		unstated    bool
		want        int
	}{
		"large":                  {large, "text/plain", false, http.StatusServiceUnavailable},
		"small":                  {small, "text/plain", false, http.StatusOK},
		"large, with no length":  {large, "text/plain", true, http.StatusServiceUnavailable},
		"small, with no length":  {small, "text/plain", true, http.StatusOK},
		"large once inflated":    {xfer.Compress(large), xfer.TypeCompressed, false, http.StatusServiceUnavailable},
		"a run's, once inflated": {xfer.Compress(large), client.WrapSyncType(xfer.TypeCompressed), true, http.StatusServiceUnavailable},
		"small once inflated":    {xfer.Compress(small), xfer.TypeCompressed, false, http.StatusOK},
		"a plain sync":           {[]byte("pull a b\n"), xfer.TypeDebug, false, http.StatusOK},
	}
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		door := fewLarge(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/hold" {
				<-release
			}
			_, _ = io.Copy(w, r.Body)
		}))
		var holders sync.WaitGroup
		for range maxLargeBodies {
			holders.Go(func() {
				door.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/hold", bytes.NewReader(large)))
			})
		}
		for _, full := range []bool{true, false} {
			synctest.Wait()
			for name, c := range cases {
				w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(c.body))
				if r.Header.Set("Content-Type", c.contentType); c.unstated {
					r.ContentLength = -1
				}
				if !full {
					c.want = http.StatusOK
				}
				if door.ServeHTTP(w, r); w.Code != c.want || w.Code == http.StatusOK && !bytes.Equal(w.Body.Bytes(), c.body) {
					t.Errorf("%s, with every place taken %v: status %d and %d bytes, want %d", name, full, w.Code, w.Body.Len(), c.want)
				}
			}
			if full {
				close(release)
				holders.Wait()
			}
		}
	})
}

// onePipe is a listener of one connection, whose deadlines follow virtual time.
type onePipe struct{ conns chan net.Conn }

func (l onePipe) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (l onePipe) Close() error   { close(l.conns); return nil }
func (l onePipe) Addr() net.Addr { return &net.TCPAddr{} }

func TestASenderMustKeepUp(t *testing.T) {
	for sent, want := range map[string]string{"whole": "200 OK", "who": "400 Bad Request"} {
		synctest.Test(t, func(t *testing.T) {
			web := &http.Server{Handler: fewLarge(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, err := io.ReadAll(r.Body)
				time.Sleep(10 * largePace) // A call may wait long after its body has come.
				if err != nil || r.Context().Err() != nil {
					w.WriteHeader(http.StatusBadRequest)
				}
			}))}
			near, far := net.Pipe()
			listener := onePipe{make(chan net.Conn, 1)}
			listener.conns <- far
			go func() { _ = web.Serve(listener) }()
			defer web.Close()
			_, _ = io.WriteString(near, "POST / HTTP/1.0\r\nContent-Length: 5\r\n\r\n"+sent)
			if answer, _ := io.ReadAll(near); !strings.Contains(string(answer), want) {
				t.Errorf("after %q the answer is %q, want %s", sent, answer, want)
			}
			time.Sleep(time.Minute) // The server lingers over a connection that it has cut short.
		})
	}
}
