package protocol

import (
	"errors"
	"time"
)

// Agent names the agent program that takes a run's turns. A turn that it fails has had no answer, so
// its lines are given again.
type Agent struct {
	Version []string `json:"version" doc:"a command that prints its version"`
	Tested  string   `json:"tested" doc:"the version that the pattern was tested with"`
}

// Trouble is why a run is not getting on.
type Trouble struct {
	Why   string    `json:"why"`
	Fix   string    `json:"fix,omitempty" doc:"the command that mends it"`
	Until time.Time `json:"until,omitzero" doc:"when the run goes on by itself; absent if it needs a person"`
}

// Stuck reports whether there is trouble that only a person can end.
func (t Trouble) Stuck() bool { return t.Why != "" && t.Until.IsZero() }

// Passing reports whether there is trouble after which the run goes on by itself.
func (t Trouble) Passing() bool { return !t.Until.IsZero() }

// Moment returns a time as the words about a run state it.
func Moment(t time.Time) string { return t.UTC().Format("15:04:05 UTC on 2 January") }

// HasTurns reports whether the process is a session whose watcher can tell when a turn has ended.
func (p Process) HasTurns() bool {
	return p.TurnPerPost() || p.Session && p.Terminal && p.TerminalReady == "status"
}

// isOneTurn reports whether all that the process does is one turn.
func (p Process) isOneTurn() bool { return !p.Session && !p.Terminal }

// Retries reports whether a turn is taken again once its provider's trouble has passed. A program that
// is no session must ask for that, since it may not be safe to run twice.
func (p Process) Retries() bool {
	if p.Retry != nil {
		return *p.Retry
	}
	return p.HasTurns()
}

func (l Layers) checkTurns() error {
	const needs = `needs turns: a run that is no session, "deliveries": "start", or a session with "terminal_ready": "status"`
	switch p := l.Process; {
	case p.Background && (!p.TurnPerPost() || p.Reply != "stdout"):
		return errors.New(`process.background: add "deliveries": "start" and "reply": "stdout"`)
	case p.Agent != nil && (len(p.Agent.Version) == 0 || p.Agent.Tested == ""):
		return errors.New(`process.agent: give both, as in {"version": ["claude", "--version"], "tested": "2.1.358"}`)
	case p.HasTurns() || p.isOneTurn():
	case p.Retries():
		return errors.New("process.retry " + needs)
	case l.Limits.Stall > 0:
		return errors.New("limits.stall " + needs)
	}
	return nil
}
