package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/tool"
)

func TestMissedTicksBecomeOne(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	last := time.Now().UTC().Add(-time.Hour).Truncate(time.Minute)
	layers := p.SignedIn("cat", "process.session=true", "process.deliveries=start", "process.reply=stdout", "limits.deliveries_per_hour=2",
		fmt.Sprintf("process.schedule.cron=%d %d * * *", last.Minute(), last.Hour()))
	p.Stops(tool.Invalid, "no time zone", "create", "Tick.", "--pattern", p.Pattern(layers), "--set", "process.schedule.zone=Berlin")
	run := p.Send(layers)
	p.Do("post", run, "one")

	file, pauses := runstate.For(root.Dir(p.Root), run).Cursor(), 0
	pauseOnce := func(taken func(runstate.Cursor) bool) (cursor runstate.Cursor) {
		ocxtest.WaitFor(t, "the turn to end", func() bool {
			var err error
			cursor, err = file.Load()
			return err == nil && taken(cursor)
		})
		p.Do("stop", run, "--pause")
		pauses++
		p.Nth(run, protocol.KindEnded, pauses)
		return cursor
	}
	cursor := pauseOnce(func(c runstate.Cursor) bool { return c.After != "" })
	cursor.Ticked = cursor.Ticked.AddDate(0, 0, -7)
	ocxtest.Must(t, file.Save(cursor))
	p.Do("resume", run)
	p.Said(run, protocol.TickLine(last))

	pauseOnce(func(c runstate.Cursor) bool { return c.Ticked.After(last) })
	p.Do("resume", run)
	p.Do("post", run, "two") // the hour's second, if the tick did not count
	p.Said(run, `"text":"two"`)
	ticks := 0
	for _, post := range p.Posts(run) {
		if post.Ended == nil {
			ticks += strings.Count(post.Text, `{"tick":`)
		}
	}
	if ticks != 1 {
		t.Errorf("%d ticks for a week away, want 1", ticks)
	}
}
