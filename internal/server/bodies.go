package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"ocx/internal/api"
	"ocx/internal/client"
	"ocx/internal/fossil/xfer"
	"ocx/internal/throttle"
	"ocx/internal/tool"
)

// Bodies are held whole, so the larger they are, the fewer are taken at once. A long poll's is small.
// A sender must keep up a pace of largeBody bytes in each largePace, or it could keep its place for ever.
const (
	mediumBody      = 32 << 10
	maxMediumBodies = 256 // the large ones among them
	largeBody       = 1 << 20
	maxLargeBodies  = 4
	largePace       = time.Minute
)

// fewBodies bounds the bodies that next is given at once, and how slowly they may come.
func fewBodies(next http.Handler) http.Handler {
	bounded := fewOver(mediumBody, maxMediumBodies, fewOver(largeBody, maxLargeBodies, next))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength == 0 {
			next.ServeHTTP(w, r)
			return
		}
		r = r.WithContext(r.Context()) // The server has its own use for the body of the original.
		r.Body = &pacedBody{ReadCloser: r.Body, control: http.NewResponseController(w)}
		bounded.ServeHTTP(w, r)
	})
}

// fewOver makes a request whose body is over a size wait for one of a few places.
func fewOver(size int64, few int, next http.Handler) http.Handler {
	places := make(throttle.Places, few)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isOver(r, size) {
			if err := places.Take(r.Context()); err != nil {
				busy(w, r, err)
				return
			}
			defer places.Leave()
		}
		next.ServeHTTP(w, r)
	})
}

// isOver reports whether a body is over a size as it comes, or once it is inflated. It puts back what it reads.
func isOver(r *http.Request, size int64) bool {
	compressed := xfer.IsCompressed(client.UnwrapSyncType(r.Header.Get("Content-Type")))
	var ahead int64
	switch {
	case r.ContentLength > size:
		return true
	case r.ContentLength < 0:
		ahead = size + 1
	case compressed:
		ahead = xfer.SizeBytes
	default:
		return false
	}
	start, _ := io.ReadAll(io.LimitReader(r.Body, ahead)) // The handler meets any error again.
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(start), r.Body))
	return int64(len(start)) > size || compressed && xfer.StatedSize(start) > size
}

// busy turns a request away, in JSON if it is for one of our own routes.
func busy(w http.ResponseWriter, r *http.Request, err error) {
	w.Header().Set("Retry-After", "10")
	if _, name, ours := strings.Cut(r.URL.Path, Path+"/"); ours {
		api.WriteError(w, name, tool.Errorf(tool.Unavailable, "%w", err))
	} else {
		http.Error(w, "OCX: "+err.Error(), http.StatusServiceUnavailable)
	}
}

// A pacedBody fails when its sender falls behind.
type pacedBody struct {
	io.ReadCloser
	control *http.ResponseController
	due     int   // the bytes still to come before the deadline
	err     error // once the body has ended, a deadline would end the call too
}

func (b *pacedBody) Read(p []byte) (n int, _ error) {
	if b.err != nil {
		return 0, b.err
	}
	if b.due <= 0 {
		b.due = largeBody
		_ = b.control.SetReadDeadline(time.Now().Add(largePace)) // A CGI has no deadline of its own.
	}
	n, b.err = b.ReadCloser.Read(p)
	if b.due -= n; errors.Is(b.err, io.EOF) {
		_ = b.control.SetReadDeadline(time.Time{})
	}
	return n, b.err
}
