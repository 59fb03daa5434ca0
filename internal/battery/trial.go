package battery

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"ocx/internal/chat"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// An Outcome is how a trial stands.
type Outcome string

// The outcomes. Only the first two are the model's doing.
const (
	Pass    Outcome = "pass"
	Fail    Outcome = "fail"
	NotRun  Outcome = "not run"
	Pending Outcome = "pending"
)

// A Trial is one try of one model at one task.
type Trial struct {
	Model   string  `json:"model"`
	Task    string  `json:"task"`
	Number  int     `json:"number"`
	Outcome Outcome `json:"outcome" doc:"pass, fail, not run or pending"`
	Why     string  `json:"why,omitempty" doc:"why it failed, or could not be run"`
	Run     string  `json:"run,omitempty" doc:"the model's run"`
	Checkin string  `json:"checkin,omitempty" doc:"what was scored"`
	Scorer  string  `json:"scorer,omitempty" doc:"the run that tested it"`
	Cost
}

// Cost is what a trial took, or what trials took on average.
type Cost struct {
	Steps   float64  `json:"steps" doc:"calls to the model, as the gate counted them"`
	Seconds float64  `json:"seconds" doc:"from the run's start to its end"`
	Tokens  *float64 `json:"tokens,omitempty" doc:"input and output; absent unless every call gave a count"`
}

func (t Trial) String() string { return fmt.Sprintf("%s, %s, trial %d", t.Model, t.Task, t.Number) }

// Scored reports whether the trial counts toward its model's pass rate.
func (t Trial) Scored() bool { return t.Outcome == Pass || t.Outcome == Fail }

// A standing is a trial, and what it needs in order to move on.
type standing struct {
	Trial
	latest  record.Run // its newest run, if it has had one
	due     *dispatch  // the run to send next; for a trial that was not run, in a later round
	noModel bool       // it was not run because its model never answered
}

// A dispatch is a run to send, once.
type dispatch struct {
	key     string
	spec    protocol.Run
	replyTo record.Run // if it is not to begin a thread
}

// read finds how a trial stands.
func (b *Battery) read(ctx context.Context, entrant, task, number int) (s standing, err error) {
	e, t := b.Entrants[entrant], b.Tasks[task]
	name := fmt.Sprintf("%d.%d.%d", entrant, task, number)
	s.Trial = Trial{Model: e.Name, Task: t.Name, Number: number, Outcome: Pending}
	switch {
	case !b.Check:
		err = b.readWork(ctx, &s, name, e, t)
	case e.Name == solution:
		s.Checkin = t.Solved
	default:
		s.Checkin = t.Start
	}
	if err == nil && s.Outcome == Pending && s.Checkin != "" {
		err = b.readScore(ctx, &s, name, t)
	}
	return s, err
}

// readWork reads the model's run. If that leaves something to test, the trial stays pending, with a check-in.
func (b *Battery) readWork(ctx context.Context, s *standing, name string, e Entrant, t plannedTask) error {
	spec, box := e.Run, *e.Run.Sandbox
	box.Programs = slices.Concat(box.Programs, t.Needs)
	spec.Objective, spec.Checkin, spec.Sandbox = t.Objective, t.Start, &box
	end, err := b.follow(ctx, s, name+"/run", dispatch{spec: spec})
	if s.Run = s.latest.Hash; end == nil {
		return err
	}
	if why, noModel := end.excuse(spec.Layers); why != "" {
		s.Outcome, s.Why, s.noModel = NotRun, why, noModel
		return nil
	}
	s.due = nil
	if s.Cost, err = b.cost(ctx, s.latest, end); err != nil {
		return err
	}
	checkins, err := b.record.CheckinsOf(ctx, s.Run)
	if err != nil {
		return err
	}
	if len(checkins) == 0 {
		if s.Outcome, s.Why = Fail, "it committed nothing"; !end.Succeeded() {
			s.Why += ", and " + end.String()
		}
		return nil
	}
	var hashes []string
	for _, c := range checkins {
		hashes = append(hashes, c.Hash)
	}
	if s.Checkin, err = b.record.Repo.Last(ctx, hashes); err != nil {
		return err
	}
	file, err := b.tampered(ctx, t, s.Checkin)
	if file != "" {
		s.Outcome, s.Why = Fail, "it changed "+file+", which it was to leave alone"
	}
	return err
}

// readScore reads the run that tests the trial's check-in. Once the tests have begun, whatever cuts them
// short from within is the doing of the code under test.
func (b *Battery) readScore(ctx context.Context, s *standing, name string, t plannedTask) error {
	worked := s.latest
	end, err := b.follow(ctx, s, name+"/score", dispatch{spec: t.scorer(s.Checkin), replyTo: worked})
	if s.latest.Hash != worked.Hash {
		s.Scorer = s.latest.Hash
	}
	switch {
	case end == nil:
		return err
	case !end.ran():
		s.Outcome, s.Why = NotRun, "the run of its tests "+end.String()
		return nil
	}
	if s.due, s.Outcome, s.Why = nil, Pass, t.wrong(end.Stdout); s.Why != "" {
		s.Outcome = Fail
	}
	return nil
}

// follow finds the newest attempt at a run, and returns its end if it is over. Unless it is under way, d is due.
func (b *Battery) follow(ctx context.Context, s *standing, name string, d dispatch) (*ending, error) {
	attempts, err := b.series(ctx, name)
	if d.key, s.due = attempts.next, &d; attempts.last == "" || err != nil {
		return nil, err
	}
	if s.latest, err = b.record.Run(ctx, attempts.last); err != nil || s.latest.State.Phase != protocol.Over {
		s.due = nil
		return nil, err
	}
	words, m, err := b.record.Message(ctx, s.latest.State.Ended)
	if m.Ended == nil {
		return nil, cmp.Or(err, fmt.Errorf("the end of run %s is missing from the record", protocol.Short(attempts.last)))
	}
	return &ending{*m.Ended, protocol.OutputIn(words), s.latest.State.Attempt > 1}, nil
}

// cost takes the time from the dates of the server's own two posts, which are finer than their receipts.
func (b *Battery) cost(ctx context.Context, run record.Run, end *ending) (Cost, error) {
	started, err := b.record.Repo.Artifact(ctx, end.Started)
	if err != nil {
		return Cost{}, err
	}
	ended, err := b.record.Repo.Artifact(ctx, run.State.Ended)
	if err != nil {
		return Cost{}, err
	}
	used := end.used()
	cost := Cost{Steps: float64(used.Calls), Seconds: ended.Date.Sub(started.Date).Seconds()}
	if used.Calls > 0 && used.Unmetered == 0 {
		cost.Tokens = new(float64(used.Tokens()))
	}
	return cost, nil
}

// An ending is a run's last `ended`.
type ending struct {
	protocol.Ended
	protocol.Output
	interrupted bool // it had ended before: it was lost or paused
}

// String says how the run ended, with the node's reason or else the program's last complaint.
func (e ending) String() string {
	if e.interrupted {
		return "was lost by its node, or paused"
	}
	text, stderr := "ended ("+e.Summary()+")", strings.TrimSpace(e.Stderr)
	if why := cmp.Or(e.Why, stderr[strings.LastIndexByte(stderr, '\n')+1:]); why != "" {
		text += ": " + tool.Clip(strings.Join(strings.Fields(why), " "), 300)
	}
	return text
}

// ran reports whether the program began, and nothing but its own acts and its limits ended it.
func (e ending) ran() bool {
	return !e.interrupted && (e.Outcome == protocol.Exited || e.Outcome == protocol.Signaled || e.Outcome == protocol.AtLimit)
}

func (e ending) used() (sum protocol.Usage) {
	for _, u := range e.Usage {
		sum = sum.Add(u)
	}
	return sum
}

// excuse says why a model's run is no measure of the model, or "" if it is one. It goes by what the node
// and its gate saw, and by nothing that the model wrote.
func (e ending) excuse(l protocol.Layers) (why string, noModel bool) {
	used := e.used()
	// A first call that the wall cut short is on the ledger, with no count. It has the model's name if the
	// reply had begun, and a reply that never ends is the model's doing.
	began := slices.ContainsFunc(e.Usage, func(u protocol.Usage) bool { return u.Model != "" })
	unanswered := used.Calls == 0 || e.Outcome == protocol.AtLimit && used.Calls == 1 && used.Unmetered == 1 && !began
	switch {
	case !e.ran():
		return "its run " + e.String(), false
	case chat.IsBrokenCall(e.Why): // The server failed, but at what the model wrote.
	case len(l.Process.Services) > 0 && unanswered:
		return "the model never answered, and its run " + e.String(), true
	case e.Outcome != protocol.AtLimit && e.Why != "": // The gate saw its last model call fail.
		return "its run " + e.String(), false
	}
	return "", false
}
