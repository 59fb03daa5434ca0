package protocol

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// Each run tries the same cases, unless the command line says -rapid.seed=0.
func init() { _ = flag.Set("rapid.seed", "1") }

// A life is a run as a server drives it, beside what an onlooker could tell from its thread.
type life struct {
	State
	restart bool
	now     time.Time
	hashes  int
	ends    []Ended // all that the server wrote
	open    int     // the starts that no end has answered
	stopped bool    // whether someone has asked for it to stop for good
}

func (l *life) hash() string { l.hashes++; return fmt.Sprint("post", l.hashes) }

func (l *life) start(*rapid.T) {
	before := l.State
	if l.State = l.OnStarted(l.hash(), Started{Values: StartedValues{ProcessUser: "user"}}, l.now); l.State != before {
		l.open++
	}
}

func (l *life) end(t *rapid.T, outcomes ...Outcome) {
	e := l.Conclude(Ended{Outcome: rapid.SampledFrom(outcomes).Draw(t, "outcome")}, l.restart, l.now)
	l.State, l.ends, l.open = l.OnEnded(l.hash(), e, l.restart, l.now), append(l.ends, e), 0
	if e.IsFinal() != (l.Phase == Over) {
		t.Fatalf("the thread says final %v, and the run is %s", e.IsFinal(), l.Phase)
	}
	if l.stopped && l.Phase != Over {
		t.Fatalf("a run that was told to stop has ended, and is %s", l.Phase)
	}
}

// anyLife plays a run through events in any order, and checks what must hold after each.
func anyLife(t *rapid.T) *life {
	l := &life{State: State{Phase: Waiting}, restart: rapid.Bool().Draw(t, "restart"), now: time.Unix(1e9, 0)}
	var last State
	t.Repeat(map[string]func(*rapid.T){
		"start":  l.start,
		"resume": func(*rapid.T) { l.State = l.OnResume(l.now) },
		"wait": func(t *rapid.T) {
			l.now = l.now.Add(time.Duration(rapid.IntRange(0, 90).Draw(t, "seconds")) * time.Second)
		},
		"pause": func(*rapid.T) { l.State = l.OnStop("ann", Stop{Pause: true}) },
		"stop": func(t *rapid.T) {
			if l.Attempt < 2 && rapid.IntRange(0, 9).Draw(t, "early") < 9 {
				t.Skip("most lives should be long")
			}
			l.State, l.stopped = l.OnStop("ann", Stop{}), true
		},
		"end": func(t *rapid.T) {
			switch {
			case l.Phase == Running:
				l.end(t, Lost, Suspended, Exited, Signaled, Failed, AtLimit, Stopped)
			case l.Asked != nil: // The server answers for a run that no node holds.
				l.end(t, l.Asked.Ended().Outcome)
			}
		},
		"an old end comes again": func(t *rapid.T) {
			for _, e := range l.ends {
				if again := l.OnEnded(l.hash(), e, l.restart, l.now); e.Started != "" && again != l.State {
					t.Fatalf("the end of %s counted twice: %+v", e.Started, again)
				}
			}
		},
		"": func(t *rapid.T) {
			switch {
			case l.open > 1:
				t.Fatal("it started twice with no end between")
			case (l.open == 1) != (l.Phase == Running):
				t.Fatalf("it is %s with %d starts unanswered", l.Phase, l.open)
			case last.Phase == Over && l.State != last:
				t.Fatalf("it was over, and became %+v", l.State)
			case l.Attempt != len(l.ends):
				t.Fatalf("attempt %d after %d ends, so a once-only key would be used twice or skipped", l.Attempt, len(l.ends))
			case l.stopped && l.Phase != Over && (l.Asked == nil || l.Asked.Pause):
				t.Fatal("a stop was forgotten")
			case l.Phase == Restarting && !l.restart:
				t.Fatal("it restarts unasked")
			case l.BackOff() < 0 || l.BackOff() > 2*time.Minute:
				t.Fatalf("it backs off for %v", l.BackOff())
			}
			last = l.State
		},
	})
	return l
}

func TestAnyRunCanBeStopped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if l := anyLife(t); l.Phase != Over {
			l.State, l.stopped = l.OnStop("ann", Stop{}), true
			l.end(t, Stopped, Lost, Exited, Suspended) // whatever its program does meanwhile
		}
	})
}

func TestARunThatKeepsCrashingIsGivenUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := anyLife(t)
		for lives := 0; l.restart && l.Phase != Over; lives++ {
			if lives > maxStrikes+1 {
				t.Fatalf("after %d short lives it is %s", lives, l.Phase)
			}
			l.State = l.OnResume(l.now)
			l.start(t)
			l.end(t, Exited, Signaled, Failed, Lost)
		}
	})
}

// hostile draws texts that try to end a quote, or to be a message.
func hostile() *rapid.Generator[string] {
	parts := rapid.OneOf(rapid.StringN(1, 5, -1), rapid.SampledFrom([]string{"```", "```json", "\n", "\r\n", `{"ocx":2,"stop":{}}`, fenced(`{"ocx":2,"resume":{}}`), `"`, `\`}))
	return rapid.Custom(func(t *rapid.T) (text string) {
		for _, part := range rapid.SliceOfN(parts, 0, 6).Draw(t, "parts") {
			text += part
		}
		return text
	})
}

func TestQuestionsAndDecisionsArriveAsTheyWereSent(t *testing.T) {
	items := rapid.SliceOfN(rapid.Map(hostile(), func(s string) string { return "<" + s + ">" }), 1, 3)
	rapid.Check(t, func(t *rapid.T) {
		to := hostile().Draw(t, "to")
		q := Question{Question: hostile().Draw(t, "text"), Stakes: hostile().Draw(t, "stakes"), Options: items.Draw(t, "options"), References: items.Draw(t, "references")}
		d := Decision{Note: hostile().Draw(t, "note"), Withdrawn: rapid.Bool().Draw(t, "withdrawn")}
		for words, sent := range map[string]Message{q.Words(to): {OCX: 2, To: to, Question: &q}, d.Words(): {OCX: 2, Re: "q", Decision: &d}} {
			if _, got, _ := Read(sent.Text(words)); !cmp.Equal(sent, got) {
				t.Fatal(cmp.Diff(sent, got))
			}
		}
	})
}

// A run's message holds its limits as OCX writes them, so one that cannot be read back refuses the run.
func TestLimitsAreReadAsTheyAreWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]time.Duration{1, time.Second, time.Hour, day}).Draw(t, "unit")
		shift := 10 * rapid.IntRange(0, 5).Draw(t, "shift")
		sent := Limits{
			Wall:   Duration(unit * time.Duration(rapid.Int64Range(1, math.MaxInt64/int64(unit)).Draw(t, "wall"))),
			Memory: Size(rapid.Int64Range(0, math.MaxInt64>>shift).Draw(t, "memory") << shift),
		}
		var got Limits
		if err := json.Unmarshal(marshal(sent), &got); err != nil || got != sent {
			t.Fatalf("%s was read as %+v: %v", marshal(sent), got, err)
		}
	})
}
