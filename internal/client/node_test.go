package client

import (
	"context"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/tool"
)

// A beating server sends a space after each long poll, and then its answer or nothing more.
type beating struct {
	beats  int
	answer string
}

func (b beating) RoundTrip(r *http.Request) (*http.Response, error) {
	body, link := io.Pipe()
	context.AfterFunc(r.Context(), func() { link.CloseWithError(context.Cause(r.Context())) })
	go func() {
		for range b.beats {
			time.Sleep(protocol.LongPoll)
			_, _ = io.WriteString(link, " ")
		}
		if b.answer != "" {
			_, _ = io.WriteString(link, b.answer)
			link.Close()
		}
	}()
	return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
}

func TestANodeWaitsWhileTheServerBeats(t *testing.T) {
	defer func(usual http.RoundTripper) { httpClient().Transport = usual }(httpClient().Transport)
	const beats = 100
	for _, test := range []struct {
		answer string
		kind   tool.Kind
		after  time.Duration
	}{
		{`{"ok":true,"result":{"gone":true}}`, "", 0},
		{`{"ok":false,"kind":"unauthenticated","stopped":"no"}`, tool.Unauthenticated, 0},
		{"", tool.Unavailable, deadLink},
	} {
		synctest.Test(t, func(t *testing.T) {
			httpClient().Transport = beating{beats, test.answer}
			start := time.Now()
			orders, err := new(Client).Orders(t.Context(), protocol.Attempt{})
			if after := time.Since(start) - beats*protocol.LongPoll; tool.KindOf(err) != test.kind || orders.Gone != (err == nil) || after != test.after {
				t.Errorf("answered %q: got %+v, %v, %s after the last beat", test.answer, orders, err, after)
			}
		})
	}
}
