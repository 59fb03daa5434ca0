package gitmirror

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestThePauseAfterAFailedUpdate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			webhook     string
			every, want time.Duration
		}{
			{"", 0, 0},
			{"", 24 * time.Hour, 24 * time.Hour},
			{"on", 0, time.Minute},
			{"on", 24 * time.Hour, time.Minute},
			{"on", 30 * time.Second, 30 * time.Second},
		} {
			state := State{Webhook: c.webhook, Every: c.every, Trouble: "no answer", Tried: time.Now()}
			if pause, due := state.next(); due || pause != c.want {
				t.Errorf("%+v: the pause is %v, and due is %t", c, pause, due)
			}
		}
	})
}
