package server

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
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
		door := fewBodies(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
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

func TestMediumBodiesLeaveRoomForLongPolls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var taken, refused atomic.Int64
		door := fewBodies(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			taken.Add(1)
			time.Sleep(time.Hour)
		}))
		const polls = 2000
		var callers sync.WaitGroup
		for size, count := range map[int]int{mediumBody + 1: maxMediumBodies + 1, mediumBody: polls} {
			body := make([]byte, size)
			for range count {
				callers.Go(func() {
					w := httptest.NewRecorder()
					if door.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))); w.Code == http.StatusServiceUnavailable {
						refused.Add(1)
					}
				})
			}
		}
		if callers.Wait(); taken.Load() != maxMediumBodies+polls || refused.Load() != 1 {
			t.Errorf("it took %d and refused %d, want %d and 1", taken.Load(), refused.Load(), maxMediumBodies+polls)
		}
	})
}

func TestASenderMustKeepUp(t *testing.T) {
	for sent, want := range map[string]string{"whole": "200 OK", "who": "400 Bad Request"} {
		synctest.Test(t, func(t *testing.T) {
			web := &http.Server{Handler: fewBodies(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, err := io.ReadAll(r.Body)
				time.Sleep(10 * largePace) // A call may wait long after its body has come.
				if err != nil || r.Context().Err() != nil {
					w.WriteHeader(http.StatusBadRequest)
				}
			}))}
			near := servePipes(t, web).dial()
			_, _ = io.WriteString(near, "POST / HTTP/1.0\r\nContent-Length: 5\r\n\r\n"+sent)
			if answer, _ := io.ReadAll(near); !strings.Contains(string(answer), want) {
				t.Errorf("after %q the answer is %q, want %s", sent, answer, want)
			}
			time.Sleep(time.Minute) // The server lingers over a connection that it has cut short.
		})
	}
}
