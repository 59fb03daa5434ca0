package server

import (
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"ocx/internal/throttle"
)

// maxUnsent bounds the large answers that wait for their readers, in bytes. Most answers are made whole
// and then written at once.
const maxUnsent = 1 << 30

// pacedAnswers cuts off a reader who falls behind, and one whose answer would take those that are held
// past most. An answer that is alone may be of any size.
func pacedAnswers(most int64, next http.Handler) http.Handler {
	unsent := new(atomic.Int64)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(pacedAnswer{ResponseWriter: w, unsent: unsent, most: most}, r)
	})
}

// A pacedAnswer leaves its deadline set, for what is flushed later. So a stream that may rest for longer
// must clear it.
type pacedAnswer struct {
	http.ResponseWriter
	unsent *atomic.Int64
	most   int64
}

func (a pacedAnswer) Unwrap() http.ResponseWriter { return a.ResponseWriter }

func (a pacedAnswer) Write(p []byte) (written int, err error) {
	control := http.NewResponseController(a.ResponseWriter)
	if size := int64(len(p)); size > largeBody {
		defer a.unsent.Add(-size)
		if held := a.unsent.Add(size); held > max(a.most, size) {
			// Nothing more gets out, so no answer can pass for an empty one.
			_ = control.SetWriteDeadline(time.Unix(1, 0))
			return 0, throttle.ErrBusy
		}
	}
	for part := range slices.Chunk(p, largeBody) {
		_ = control.SetWriteDeadline(time.Now().Add(largePace)) // It fails only on a dead connection, as the write then does.
		n, err := a.ResponseWriter.Write(part)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
