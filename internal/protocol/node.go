package protocol

import "time"

// NodeVersion is the version of the calls in this file, with all the types that they carry.
// It is part of their route, so that a node and a server that do not fit can say so.
const NodeVersion = 1

// LongPoll is how long the server may be silent on a call that has nothing to tell.
const LongPoll = 50 * time.Second

// Reuse is how long a client keeps an idle connection for its next call. A server that is leaving waits
// longer than that before it closes one, since a call that crosses the closing cannot safely be repeated.
const Reuse = 250 * time.Millisecond

// WorkRequest asks for a node's open runs, as soon as they differ from those last seen.
type WorkRequest struct {
	Clone string `json:"clone"`          // this machine
	Seen  string `json:"seen,omitempty"` // the Digest of the last answer

	Machine   *Machine `json:"machine,omitempty"`   // from a daemon, whose sign of life this is
	Unstarted []string `json:"unstarted,omitempty"` // the runs in doubt that it never started
}

// Work is every open run that a machine holds or may take, oldest first, but last those that
// it should leave to others. A run not listed is over, or another machine's.
type Work struct {
	Digest  string  `json:"digest"`
	Project string  `json:"project"` // Fossil's project code
	Runs    []Offer `json:"runs"`

	Programs []string `json:"programs,omitempty"` // the machine is to say which of these it has
}

// Offer is what a daemon needs to know of a run.
type Offer struct {
	Run        string        `json:"run"`
	Attempt    int           `json:"attempt"`
	Phase      Phase         `json:"phase"`
	Delay      time.Duration `json:"delay,omitempty"`  // what is left of its back-off, or of another machine's head start, in nanoseconds
	Manual     bool          `json:"manual,omitempty"` // it waits for a person to start it
	Depth      int           `json:"depth,omitempty"`  // how many runs stand above it
	Session    bool          `json:"session,omitempty"`
	Unconfined bool          `json:"unconfined,omitempty"` // it has no sandbox

	Programs []string `json:"programs,omitempty"` // a machine that lacks one leaves the run to the others
	Anothers bool     `json:"anothers,omitempty"` // another machine is the first choice
	InDoubt  bool     `json:"in_doubt,omitempty"` // it may have started since the backup from which the server was restored
	Held     bool     `json:"held,omitempty"`     // this machine may not start it: not all have denied that, or it has no sandbox
}

// Attempt names one attempt at a run, on one machine. Every call about a run carries it.
type Attempt struct {
	Run    string `json:"run"`
	Number int    `json:"attempt"`
	Clone  string `json:"clone"`
}

// Claim asks to start a run. The same ID gets the same grant again; any other gets a conflict.
type Claim struct {
	Attempt
	ID string `json:"id"`

	// Early asks for the grant as soon as the run is won, before its `started` is on the record, so that
	// the sandbox can be built meanwhile. No program may start until the call "begin" has answered.
	Early bool `json:"early,omitempty"`

	RSenders      RSenders `json:"r_senders,omitzero"`        // what the node allows, if the run is isolated
	RSendersFault string   `json:"r_senders_fault,omitempty"` // why that could not be read
}

// Grant lets a watcher start a run. Unless the claim was early, its `started` is on the record.
type Grant struct {
	Run            Run               `json:"run"` // checked, with its parameters chosen
	Sender         string            `json:"sender"`
	Node           string            `json:"node"`
	ProcessUser    string            `json:"process_user"`
	Token          string            `json:"token,omitempty"` // only with a password step
	Secrets        map[string]string `json:"secrets,omitempty"`
	Project        string            `json:"project"` // Fossil's project code
	RepositoryName string            `json:"repository_name"`
	Checkins       map[string]string `json:"checkins,omitempty"` // the hash of each step's Run.Source
	Checkin        string            `json:"checkin,omitempty"`  // the value of $$checkin$$
	Trunk          string            `json:"trunk,omitempty"`    // the check-in that from_trunk means
	Code           string            `json:"code,omitempty"`     // changes whenever a clone would need a pull
	Era            string            `json:"era,omitempty"`      // changes when the server is restored, and so a clone may be ahead of it
	Spent          Spent             `json:"spent,omitzero"`

	CacheKey        string `json:"cache_key,omitempty"`        // whose caches it gets: its pattern page's, or its sender's
	ThrowawayCaches bool   `json:"throwaway_caches,omitempty"` // it gets copies, so that what it writes feeds no other run

	Moved   bool    `json:"moved,omitempty"` // it once ran on a machine that is gone
	OwnWork OwnWork `json:"own_work,omitzero"`
}

// OwnWork is the newest check-in that earlier attempts of a run sent, if trunk lacks it.
type OwnWork struct {
	Checkin string `json:"checkin"`
	Branch  string `json:"branch"`
}

// Orders is what a watcher must do. The call returns when there is something. It may also return with nothing.
type Orders struct {
	Asked *Asked `json:"asked,omitempty"` // end the run, and report Asked.Ended()
	Limit string `json:"limit,omitempty"` // end the run, as having reached this limit
	Gone  bool   `json:"gone,omitempty"`  // the attempt has ended on the record: end it, and report nothing

	Summonses []Summons `json:"summonses,omitempty"` // viewers who wait; each is told of once
}

// FeedRequest asks for a session's next deliveries. It returns when there are any. It may also return with none.
type FeedRequest struct {
	Attempt
	After     string `json:"after,omitempty"`      // the ID of the last line given; absent for the run itself
	ForPerson bool   `json:"for_person,omitempty"` // wait until a person has posted after After

	ForInterrupt bool `json:"for_interrupt,omitempty"` // wait for a post that interrupts, and return only that
}

// Feed is a bounded number of deliveries, in order.
type Feed struct {
	Deliveries []Delivery `json:"deliveries"`
}

// Report is something a watcher has to put on the record. It has one of Reply, Note and Ended.
// Sending it again is harmless. A waiting run that the node will not take gets an Ended of Refused.
type Report struct {
	Attempt
	ID     string `json:"id,omitempty"`    // tells replies and notes of one attempt apart
	Reply  string `json:"reply,omitempty"` // what a turn printed, posted as the process user
	Note   string `json:"note,omitempty"`  // Markdown, posted as the node
	Ended  *Ended `json:"ended,omitempty"` // the server fills in started, final and time
	Output Output `json:"output,omitzero"` // with Ended

	Trouble Trouble `json:"trouble,omitzero"` // with a Note that tells of it
}

// Reported says where a report went.
type Reported struct {
	Post string `json:"post"`
}

// Activity is what a running run is doing.
type Activity string

// The activities.
const (
	Working Activity = "working"
	Idle    Activity = "idle"
	Blocked Activity = "blocked"
	Queued  Activity = "queued" // only of a waiting run: its node has handed it to a scheduler
	Silent  Activity = "silent" // the server's word for a run whose machine is quiet
)

// Progress is a watcher's latest word on its run. It is shown by status, and is not on the record.
type Progress struct {
	Attempt
	Activity Activity `json:"activity"`
	Detail   string   `json:"detail,omitempty"`   // such as why deliveries are held
	Delivery string   `json:"delivery,omitempty"` // the ID of the last line given
	Denied   []string `json:"denied,omitempty"`   // hosts that the gate refused
	Usage    []Usage  `json:"usage,omitempty"`    // of this attempt so far

	Trouble Trouble `json:"trouble,omitzero"`   // why it is not getting on
	SetBack bool    `json:"set_back,omitempty"` // that trouble is a turn that failed, and can be taken again

	Resources Resources `json:"resources,omitzero"`
	FillsDisk Trouble   `json:"fills_disk,omitzero"` // set while its program is paused for that
}

// Hashes is a list of artifacts. A node sends one to learn which of them the server lacks.
type Hashes struct {
	Hashes []string `json:"hashes"`
}
