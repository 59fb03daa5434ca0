package watcher

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/protocol"
	"ocx/internal/runstate"
	"ocx/internal/sandbox"
)

func TestGuards(t *testing.T) {
	limits := protocol.Limits{TurnsWithoutPerson: 2, DeliveriesPerHour: 5}
	run, person := protocol.Delivery{Cause: protocol.FromRun}, protocol.Delivery{Cause: protocol.FromPerson}
	event, freed := protocol.Delivery{Cause: protocol.FromEvent}, protocol.Delivery{Cause: protocol.FromRun, PersonAhead: true}
	var cursor runstate.Cursor
	start := time.Unix(1e9, 0)
	for i, step := range []struct {
		minute   time.Duration
		delivery protocol.Delivery
		held     string
	}{
		{0, run, ""}, {1, event, ""}, {1, run, ""}, {2, run, withoutPerson}, {2, event, ""},
		{3, freed, ""}, {3, person, ""}, {4, run, ""}, {5, person, perHour}, {59, event, ""},
		{60, run, ""}, {61, run, withoutPerson},
	} {
		now := start.Add(step.minute * time.Minute)
		held, until := guard(cursor, step.delivery, limits, now)
		if held != step.held || held == perHour && !until.Equal(start.Add(time.Hour)) {
			t.Fatalf("step %d is held by %q until %v, want %q", i, held, until, step.held)
		}
		if held == "" {
			cursor = advance(cursor, step.delivery, now)
		}
	}
}

func TestJudge(t *testing.T) {
	limited := protocol.Limits{CPU: 1, FileSize: 1}
	for _, c := range []struct {
		status sandbox.Status
		limits protocol.Limits
		want   protocol.Ended
	}{
		{sandbox.Status{Exit: 143}, limited, protocol.Ended{Outcome: protocol.Exited, Exit: new(143)}},
		{sandbox.Status{Exit: -1, Signal: "SIGXCPU"}, limited, protocol.Ended{Outcome: protocol.AtLimit, Limit: "cpu"}},
		{sandbox.Status{Exit: 153}, limited, protocol.Ended{Outcome: protocol.AtLimit, Limit: "file_size"}},
		{sandbox.Status{Exit: 153}, protocol.Limits{}, protocol.Ended{Outcome: protocol.Exited, Exit: new(153)}},
		{sandbox.Status{Exit: -1, Signal: "SIGXCPU"}, protocol.Limits{}, protocol.Ended{Outcome: protocol.Signaled, Signal: "SIGXCPU"}},
	} {
		if diff := cmp.Diff(c.want, judge(c.status, c.limits)); diff != "" {
			t.Errorf("%+v:\n%s", c.status, diff)
		}
	}
}

func TestReplyFitsAPost(t *testing.T) {
	for name, printed := range map[string][]byte{
		"long":     bytes.Repeat([]byte("€"), protocol.MaxPost),
		"swelling": bytes.Repeat([]byte{0xff}, protocol.MaxPost/2),
	} {
		r := newReply(nil)
		if n, err := r.Write(printed); n != len(printed) || err != nil {
			t.Fatal(n, err)
		}
		if text := r.take(); len(text) > protocol.MaxPost || !utf8.ValidString(text) || !strings.Contains(text, "[Cut here") {
			t.Errorf("a %s reply has %d bytes, and ends %q", name, len(text), text[len(text)-80:])
		}
	}
}

func TestALineIsTakenOnlyOnceItIsReadWhole(t *testing.T) {
	for _, size := range []int{1, 4095, 100_000} {
		for _, unread := range []int{0, 1} {
			theirs, in, err := newInput()
			if err != nil {
				t.Fatal(err)
			}
			taken := make(chan bool)
			go func() { taken <- in.give(strings.Repeat("x", size)) }()
			if _, err := io.ReadFull(theirs, make([]byte, size+1-unread)); err != nil {
				t.Fatal(err)
			}
			if unread > 0 {
				in.hangUp()
			}
			if got := <-taken; got != (unread == 0) {
				t.Errorf("with %d of %d bytes unread, taken is %v", unread, size+1, got)
			}
			theirs.Close()
			in.pipe.Close()
		}
	}
}

func TestALostWordIsToldAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		teller, tries := newTeller(protocol.Attempt{}), 0
		go teller.send(t.Context(), func(context.Context, protocol.Progress) error {
			if tries++; tries < 3 {
				return errors.New("the link is down")
			}
			return nil
		})
		teller.tell(func(p *protocol.Progress) { p.Activity = protocol.Idle })
		time.Sleep(time.Hour)
		synctest.Wait()
		if tries != 3 {
			t.Errorf("it was tried %d times", tries)
		}
	})
}

func TestAWordWhoseReplyWasLostIsTakenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		teller := newTeller(protocol.Attempt{})
		var heard protocol.Activity
		go teller.send(t.Context(), func(_ context.Context, p protocol.Progress) error {
			if heard = p.Activity; heard == protocol.Working {
				return errors.New("the reply is lost")
			}
			return nil
		})
		for _, activity := range []protocol.Activity{protocol.Idle, protocol.Working, protocol.Idle} {
			teller.tell(func(p *protocol.Progress) { p.Activity = activity })
			synctest.Wait()
		}
		if heard != protocol.Idle {
			t.Errorf("the server is left with %s", heard)
		}
	})
}
