package protocol

import "time"

// Phase is where a run stands.
type Phase string

// The phases. A run that is not Over is open.
const (
	Waiting    Phase = "waiting"
	Running    Phase = "running"
	Restarting Phase = "restarting"
	Paused     Phase = "paused"
	Over       Phase = "over"
)

// A run with `restart` is given up after maxStrikes lives in a row shorter than steady.
const (
	maxStrikes = 8
	steady     = time.Minute
)

// State is a run's place in the state table. It follows from the messages that count, in the order
// in which the server received them. Each On method returns s unchanged where the table has no row.
type State struct {
	Phase   Phase     `json:"phase"`
	Since   time.Time `json:"since"`
	Attempt int       `json:"attempt"`           // how many times it has ended
	Started string    `json:"started,omitempty"` // the `started` that awaits its `ended`
	Ended   string    `json:"ended,omitempty"`   // the newest `ended`
	Clone   string    `json:"clone,omitempty"`   // the machine that it is bound to
	User    string    `json:"user,omitempty"`    // its process user, once it has started
	Asked   *Asked    `json:"asked,omitempty"`   // a stop that awaits its `ended`
	Lost    bool      `json:"lost,omitempty"`    // paused by the loss of its watcher, not by a person
	Moved   bool      `json:"moved,omitempty"`   // it has been freed from a machine that is gone
	Strikes int       `json:"strikes,omitempty"` // short lives in a row
}

// Asked is a request to stop or pause.
type Asked struct {
	By    string `json:"by"`
	Pause bool   `json:"pause,omitempty"`
}

// Ended returns the report that answers a.
func (a Asked) Ended() Ended {
	if a.Pause {
		return Ended{Outcome: Suspended, By: a.By}
	}
	return Ended{Outcome: Stopped, By: a.By}
}

// Claimable reports whether a watcher may take the run.
func (s State) Claimable() bool { return s.Phase == Waiting || s.Phase == Restarting }

// BackOff returns how long after Since a restarting run starts again.
func (s State) BackOff() time.Duration {
	if s.Phase != Restarting {
		return 0
	}
	return time.Second << s.Strikes / 2
}

// OnStarted applies the `started` with that hash.
func (s State) OnStarted(hash string, m Started, now time.Time) State {
	if s.Claimable() {
		s.Phase, s.Since, s.Started, s.User = Running, now, hash, m.Values.ProcessUser
		if m.Values.Clone != "" {
			s.Clone = m.Values.Clone
		}
	}
	return s
}

// OnEnded applies the `ended` with that hash to a run that does or does not have `restart`.
func (s State) OnEnded(hash string, e Ended, restart bool, now time.Time) State {
	// A final `ended` holds even if its `started` has since been shunned.
	if other := e.Started != "" && e.Started != s.Started; s.Phase == Over || other && (s.Started != "" || !e.IsFinal()) {
		return s
	}
	if s.Strikes++; now.Sub(s.Since) >= steady || e.Outcome == Suspended {
		s.Strikes = 0
	}
	s.Since, s.Attempt, s.Started, s.Ended, s.Lost = now, s.Attempt+1, "", hash, false
	if e.MachineGone {
		s.Clone = ""
		s.Moved = s.User != ""
	}
	switch {
	case e.IsFinal():
		s.Phase, s.Asked = Over, nil
	case restart && e.Outcome != Suspended:
		s.Phase = Restarting
	default:
		s.Phase, s.Lost = Paused, e.Outcome == Lost && s.Asked == nil
		if s.Asked != nil && s.Asked.Pause {
			s.Asked = nil
		}
	}
	return s
}

// OnStop applies a stop. A stop overrides a pause, but not the other way round.
func (s State) OnStop(by string, m Stop) State {
	switch {
	case s.Phase == Over, s.Asked != nil && !s.Asked.Pause:
	case s.Phase == Paused && m.Pause:
		s.Lost = false
	default:
		s.Asked = &Asked{By: by, Pause: m.Pause}
	}
	return s
}

// OnResume applies a resume, or a person's post to a lost session that hears them.
func (s State) OnResume(now time.Time) State {
	if s.Phase == Paused && s.Asked == nil {
		s.Phase, s.Since, s.Lost, s.Strikes = Waiting, now, false, 0
	}
	return s
}

// Conclude completes the `ended` that the server is about to write: it names the `started` and
// settles whether the run is over.
func (s State) Conclude(e Ended, restart bool, now time.Time) Ended {
	final := Ends(e, restart) || s.Asked != nil && !s.Asked.Pause
	if !final && restart && e.Outcome != Suspended && s.Strikes+1 >= maxStrikes && now.Sub(s.Since) < steady {
		final = true
		if e.Why != "" {
			e.Why += "\n"
		}
		e.Why += "It keeps ending within a minute of its start, so it is not started again. Mend the cause, then use ocx rerun."
	}
	e.Started, e.Final, e.Time = s.Started, &final, now.UTC().Format(time.RFC3339)
	return e
}

// Ends reports whether e by itself makes a run over, so that its node can let go of the workspace.
func Ends(e Ended, restart bool) bool {
	switch e.Outcome {
	case Suspended, Lost:
		return false
	case Exited, Signaled, Failed:
		return !restart
	}
	return true
}
