// Package battery measures models: it gives saved tasks to each, several times, and scores what they commit.
//
// A [Task] is a Markdown file. Its files become a check-in with no parent, its start. A trial is one run
// from that start, in a thread of its own, so that it reads nothing of other trials by the way. Its score
// comes from the last check-in that the server received from it. A second run gives that check-in's files
// to the task's tests, and reports only what they printed. The server compares that with a hash of what
// they should print, so no run is given the answers, and no exit status means "pass". The shipped tasks
// are no secret, though: they are part of the program, which every sandbox has.
//
// A battery has no state of its own. Its plan is the first post of a thread, and never changes. Each run
// is written once, under a key made of that post's hash, the trial and the attempt. [Battery.Step] reads
// how those runs stand and makes the one write that is due, so it can be cut off anywhere, repeated, or
// raced, and no trial is sent twice or passed over.
//
// A trial is sent again only if it could not be run, and only in a later round. A round is one use of the
// command: it goes through the trials in order, one at a time, and ends by saving a tech-note.
package battery

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"ocx/internal/authority"
	"ocx/internal/fossil/artifact"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// planVersion is the version of a plan's format.
const planVersion = 1

// A plan is all that a battery needs in order to go on, whatever has since become of its pattern and tasks.
type plan struct {
	Version  int           `json:"battery"`
	Pattern  string        `json:"pattern,omitempty"`
	Node     string        `json:"node"`
	Trials   int           `json:"trials"`
	Check    bool          `json:"check,omitempty"` // it tries the tasks, and no model
	Entrants []Entrant     `json:"entrants"`
	Tasks    []plannedTask `json:"tasks"`
}

// An Entrant is a model, with the run that puts it to work. The run lacks its objective and check-in.
type Entrant struct {
	Name string       `json:"name"`
	Run  protocol.Run `json:"run,omitzero"`
}

// The entrants of a check.
const (
	solution  = "solution"
	untouched = "untouched"
)

// A plannedTask is a task as the record holds it: with none of its answers.
type plannedTask struct {
	Name      string            `json:"name"`
	Objective string            `json:"objective"`
	Needs     []string          `json:"needs,omitempty"`
	Timeout   protocol.Duration `json:"timeout"`
	Start     string            `json:"start"`
	Solved    string            `json:"solved,omitempty"` // in a check: the start, with the solution applied
	Keep      []string          `json:"keep"`
	Tests     []plannedTest     `json:"tests"`
}

type plannedTest struct {
	Name   string `json:"name"`
	Script string `json:"script"`
	Answer string `json:"answer"` // the digest of what it should print
}

// The plan stands between these, at the end of its post.
const planOpens, planCloses = "\n```json\n", "\n```\n"

// A Battery is a plan on the record, in the hands of an admin for one call.
type Battery struct {
	ID string // the hash of the plan's post

	plan
	record *record.Record
	call   *tool.Call
	sender authority.Sender
}

// Open returns the battery whose thread name means.
func Open(ctx context.Context, call *tool.Call, name string) (*Battery, error) {
	r, sender, err := record.For(ctx, call)
	if err != nil {
		return nil, err
	}
	post, err := r.Post(ctx, name)
	if err != nil {
		return nil, err
	}
	text, err := r.Text(ctx, post.Hash)
	if err != nil {
		return nil, err
	}
	b := &Battery{ID: post.Hash, record: r, call: call, sender: sender}
	_, block, _ := strings.Cut(text, planOpens)
	block = strings.TrimSuffix(block, planCloses)
	// Its runs go out in the caller's name, so a post that merely looks like a plan will not do.
	for n, hash := 0, ""; hash != b.ID; n++ {
		if hash, err = b.logged(ctx, planKey([]byte(block), n)); err != nil {
			return nil, err
		} else if hash == "" {
			return nil, tool.Errorf(tool.NotFound, "%s is no battery; give the hash that ocx battery printed as it began", protocol.Short(b.ID))
		}
	}
	if err := json.Unmarshal([]byte(block), &b.plan); b.Version > planVersion {
		return nil, tool.Errorf(tool.Setup, "a newer OCX began battery %s; upgrade the server", protocol.Short(b.ID))
	} else if err != nil {
		return nil, fmt.Errorf("reading the plan of battery %s: %w", protocol.Short(b.ID), err)
	}
	return b, nil
}

// planKey is the key of the nth battery with that plan.
func planKey(plan []byte, n int) string {
	return fmt.Sprintf("battery/plan/%s/%d", artifact.Hash(plan), n)
}

// logged returns the hash of what was written under a key, or "". It finishes a write that a crash cut short.
func (b *Battery) logged(ctx context.Context, key string) (string, error) {
	once, err := b.record.Vault.Logged(ctx, key)
	if err != nil || once.Unsent == nil {
		return once.Hash, err
	}
	a, err := artifact.Parse(once.Unsent)
	if err != nil {
		return "", err
	}
	return b.record.WriteOnce(ctx, key, once.Sender, a)
}

// A series is the writes under one prefix: the attempts at a run, or the versions of a tech-note.
type series struct {
	last string // the hash of the newest, or ""
	next string // the key of the one to come
}

func (b *Battery) series(ctx context.Context, name string) (s series, err error) {
	for n := 0; ; n++ {
		s.next = fmt.Sprintf("battery/%s/%s/%d", b.ID, name, n)
		hash, err := b.logged(ctx, s.next)
		if hash == "" {
			return s, err
		}
		s.last = hash
	}
}

// write writes a under a key, unless that is taken or the call is a dry run, and returns what holds the key.
func (b *Battery) write(ctx context.Context, what, key string, a *artifact.Artifact) (hash string, err error) {
	parcel, err := b.record.Check(ctx, b.sender, a)
	if err != nil {
		return "", err
	}
	hash = parcel.Hash()
	err = b.call.Change(what, func() (err error) {
		hash, err = b.record.WriteOnce(ctx, key, b.sender, a)
		return err
	})
	return hash, err
}
