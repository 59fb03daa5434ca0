package runstate

import (
	"time"

	"ocx/internal/protocol"
)

// An Assignment tells a watcher what its command line does not.
type Assignment struct {
	protocol.Attempt
	Project     string   `json:"project"` // Fossil's project code
	Node        string   `json:"node"`
	Server      string   `json:"server"`
	Credentials string   `json:"credentials"`     // the path of the node's file
	Release     string   `json:"release"`         // the value of $$release$$
	Slot        string   `json:"slot,omitempty"`  // the slot that the watcher inherits
	Depth       int      `json:"depth,omitempty"` // how many runs stand above this one
	Settings    Settings `json:"settings"`
	Tidy        bool     `json:"tidy,omitempty"`   // the run is over: only see to its workspace
	InJob       bool     `json:"in_job,omitempty"` // the watcher runs in a scheduler's job
}

// A Claim is a watcher's hold on one attempt.
type Claim struct {
	protocol.Claim
	// Granted is set before anything of the attempt runs, and no watcher takes up a granted attempt.
	Granted bool `json:"granted,omitempty"`
	// Concluded says that the attempt's `ended` is in the outbox or on the record.
	Concluded bool `json:"concluded,omitempty"`

	Session    bool          `json:"session,omitempty"` // the server keeps no log of one
	Keep       protocol.Keep `json:"keep,omitzero"`
	StdoutFrom int64         `json:"stdout_from,omitempty"` // where the attempt begins in each log
	StderrFrom int64         `json:"stderr_from,omitempty"`
}

// An Ending is written as soon as it is known how an attempt ends, so that the outcome is still told
// if the watcher dies while it stops the program or looks at the workspace.
type Ending struct {
	Attempt protocol.Attempt `json:"of"`
	Ended   protocol.Ended   `json:"ended"`
}

// A Cursor says what a session has taken, and what the loop guards have counted.
type Cursor struct {
	Run   string `json:"run,omitempty"`   // of a seat's cursor: the last run that held it
	Begun bool   `json:"begun,omitempty"` // the turn for the run's own line has finished
	// Remade is that of the workspace in which that turn was taken.
	Remade int    `json:"remade,omitempty"`
	After  string `json:"after,omitempty"` // the last delivery taken
	// Unanswered are the lines of the turns in a row that gave no answer, and those that came meanwhile.
	Unanswered []string          `json:"unanswered,omitempty"`
	Setback    Setback           `json:"setback,omitzero"`
	Ticked     time.Time         `json:"ticked,omitzero"`   // no tick up to this time is owed
	Schedule   protocol.Schedule `json:"schedule,omitzero"` // the one that Ticked is of

	FromRuns int       `json:"from_runs,omitempty"` // deliveries from runs since a person's
	Hour     time.Time `json:"hour,omitzero"`       // when the present hour's first delivery came
	InHour   int       `json:"in_hour,omitempty"`
	Held     string    `json:"held,omitempty"` // the limit that the thread has been told of
}

// A Setback is a turn that has failed, and what is to be done about it.
type Setback struct {
	Trouble protocol.Trouble `json:"trouble"`          // its Until is the next try
	Capped  bool             `json:"capped,omitempty"` // it waits for a cap on spending, and so for the server's word rather than for Until

	// Of trouble that passes:
	Since time.Time `json:"since,omitzero"`
	Tries int       `json:"tries,omitempty"`
	Reset time.Time `json:"reset,omitzero"` // the provider's own word
	Told  time.Time `json:"told,omitzero"`  // when the thread last was
}

// A Workspace is what the node knows of a run's folder of work.
type Workspace struct {
	Path        string `json:"path"`
	SeenAt      string `json:"seen_at"`        // where the run sees it
	Made        bool   `json:"made,omitempty"` // by this run; no other folder is ever removed
	RemoveSaved bool   `json:"remove_saved,omitempty"`
	Unconfined  bool   `json:"unconfined,omitempty"`

	Steps    int    `json:"steps"`              // how many have finished
	Clone    string `json:"clone,omitempty"`    // relative to Path, once its step has finished
	Checkout string `json:"checkout,omitempty"` // likewise
	Receipt  int64  `json:"receipt,omitempty"`  // the clone's last receipt before the run had it
	Remote   string `json:"remote,omitempty"`   // the clone's remote
	Remade   int    `json:"remade,omitempty"`   // the last attempt that found it gone, and made it again

	Kept string `json:"kept,omitempty"` // why it is still here; set once the run is over
}

// Open reports whether there is a workspace that has been neither removed nor kept.
func (w Workspace) Open() bool { return w.Path != "" && w.Kept == "" }
