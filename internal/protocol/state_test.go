package protocol

import (
	"strings"
	"testing"
	"time"
)

// live plays events on a waiting run, a second apart. An outcome is concluded as the server would.
func live(restart bool, events string) State {
	s, now := State{Phase: Waiting}, time.Unix(0, 0)
	for _, event := range strings.Fields(events) {
		switch now = now.Add(time.Second); event {
		case "claim":
			s = s.OnStarted("started", Started{}, now)
		case "stop", "pause":
			s = s.OnStop("dana", Stop{Pause: event == "pause"})
		case "resume":
			s = s.OnResume(now)
		case "later":
			now = now.Add(time.Hour)
		default:
			s = s.OnEnded("ended", s.Conclude(Ended{Outcome: Outcome(event)}, restart, now), restart, now)
		}
	}
	return s
}

func TestTheStateTable(t *testing.T) {
	failing := strings.Repeat("claim exited ", maxStrikes-1)
	// The phase that events lead to, without and with `restart`.
	for events, want := range map[string][2]Phase{
		"claim":                          {Running, Running},
		"refused":                        {Over, Over},
		"stop stopped":                   {Over, Over},
		"claim stop":                     {Running, Running},
		"claim exited":                   {Over, Restarting},
		"claim signaled":                 {Over, Restarting},
		"claim failed":                   {Over, Restarting},
		"claim limit":                    {Over, Over},
		"claim stop exited":              {Over, Over},
		"claim stop lost":                {Over, Over},
		"claim stop pause paused":        {Over, Over},
		"claim lost":                     {Paused, Restarting},
		"claim lost resume":              {Waiting, Restarting},
		"claim pause paused":             {Paused, Paused},
		"claim pause paused claim":       {Paused, Paused},
		"claim pause paused resume":      {Waiting, Waiting},
		"claim pause paused stop resume": {Paused, Paused},
		"claim exited claim":             {Over, Running},
		"claim limit resume claim":       {Over, Over},
		failing + "claim exited":         {Over, Over},
		failing + "claim later exited":   {Over, Restarting},
	} {
		for i, restart := range []bool{false, true} {
			if got := live(restart, events).Phase; got != want[i] {
				t.Errorf("%.50s, restart=%v: %s, want %s", events, restart, got, want[i])
			}
		}
	}
}

func TestOnlyALostRunWakesToAPost(t *testing.T) {
	for events, want := range map[string]bool{"claim lost": true, "claim pause paused": false, "claim pause lost": false, "claim lost pause": false} {
		if s := live(false, events); s.Lost != want || s.Asked != nil {
			t.Errorf("%s: %+v", events, s)
		}
	}
}

func TestBackOffDoubles(t *testing.T) {
	for lives, want := range map[int]time.Duration{1: time.Second, 2: 2 * time.Second, 7: 64 * time.Second} {
		if got := live(true, strings.Repeat("claim exited ", lives)).BackOff(); got != want {
			t.Errorf("after %d short lives: %v, want %v", lives, got, want)
		}
	}
}

func TestAnEndedEndsOnlyItsOwnStarted(t *testing.T) {
	s := live(false, "claim")
	if got := s.OnEnded("e", Ended{Outcome: Exited, Started: "an earlier one"}, false, time.Now()); got != s {
		t.Errorf("it became %+v", got)
	}
}
