//go:build soak

package soak

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/spare"
)

// evidence is all that the checks look at.
type evidence struct {
	acknowledged []string // to the senders
	refusals     int
	runs         []*run
	excuses      []span            // when a fault was at work that may fail a run's Fossil command
	artifacts    map[string][]byte // the whole record
	strays       []string          // the command lines of processes that should be gone
	folders      []string          // to search for secrets
	repositories []string
	databases    []string
}

type span struct{ from, to time.Time }

// A run is one run's thread, in the order of its receipts, and its diary.
type run struct {
	hash  string
	kind  kind
	posts []post
	diary []entry

	workspace bool // is still on a node
	kept      bool // and the node says why
}

type post struct {
	hash, sender, words string
	time                time.Time // the server's, from just before it was written
	protocol.Message
}

func (r *run) String() string { return fmt.Sprintf("run %.10s (%s)", r.hash, r.kind.name) }

// gather collects the evidence, once every run is over.
func (w *world) gather() evidence {
	e := evidence{acknowledged: w.ledger.hashes, refusals: w.ledger.refusals, artifacts: map[string][]byte{}, folders: []string{inFolder()}}
	if a := w.server.Try("secret", "key", "--remove", w.as(people[0])); !a.OK {
		w.t.Errorf("removing the secret: %s", a.Stopped)
	}
	p := w.server.Project
	p.Reopen()
	for _, hash := range p.Query(`SELECT uuid FROM blob WHERE size >= 0`) {
		content, err := p.Repo.Content(w.t.Context(), hash)
		ocxtest.Must(w.t, err)
		e.artifacts[hash] = content
	}
	e.runs = w.readRuns()
	within(time.Minute, func() bool { // A node clears up after a run that was stopped while it had no watcher.
		for _, r := range e.runs {
			r.workspace, r.kept = w.workspaceOf(r.hash)
		}
		return !slices.ContainsFunc(e.runs, func(r *run) bool { return r.workspace && !r.kept })
	})
	within(spare.Life+time.Minute, func() bool { // The spares that the last work called for must go too.
		e.strays = strays(w.hosts())
		return len(e.strays) == 0
	})
	clones, _ := filepath.Glob(inFolder("*", "root", "clones", "*.fossil")) // The patterns are well formed.
	e.databases, _ = filepath.Glob(filepath.Join(record.Folder(p.Repository), "*.db"))
	if len(clones) == 0 || len(e.databases) == 0 {
		w.t.Fatalf("found the clones %q and the databases %q to check", clones, e.databases)
	}
	e.repositories = append([]string{p.Repository}, clones...)
	return e
}

func (w *world) readRuns() (runs []*run) {
	p, byHash := w.server.Project, map[string]*run{}
	for _, row := range p.Query(`SELECT uuid || ' ' || login FROM event JOIN blob ON rid = objid JOIN rcvfrom r USING (rcvid)
		JOIN user u ON u.uid = r.uid WHERE type = 'f' ORDER BY rcvid, rid`) {
		hash, sender, _ := strings.Cut(row, " ")
		a, err := p.Repo.Artifact(w.t.Context(), hash)
		ocxtest.Must(w.t, err)
		words, message, _ := protocol.Read(a.Text)
		if r := byHash[a.Thread]; r != nil {
			r.posts = append(r.posts, post{hash, sender, words, a.Date, message})
		} else if message.Run != nil {
			var sent struct{ Objective string }
			ocxtest.Must(w.t, json.Unmarshal(message.Run, &sent))
			byHash[hash] = &run{hash: hash, kind: kindOf(sent.Objective), diary: diary(hash)}
			runs = append(runs, byHash[hash])
		}
	}
	return runs
}

// workspaceOf reports whether a node holds any of a run's workspace, and whether it means to.
func (w *world) workspaceOf(run string) (there, kept bool) {
	for _, node := range w.nodes {
		for _, name := range []string{run, ".removing-" + run} {
			if _, err := os.Lstat(filepath.Join(node.Root, "workspaces", "tests", name)); err == nil {
				noted, _ := runstate.For(root.Dir(node.Root), run).Workspace().Load() // A damaged note keeps nothing.
				return true, noted.Kept != "" && name == run
			}
		}
	}
	return false, false
}

// strays describes each process of the namespace but its init, the test, and the hosts' services.
func strays(hosts []*host) (lines []string) {
	expected := []int{1, os.Getpid()}
	for _, h := range hosts {
		h.mu.Lock()
		if h.service != nil {
			expected = append(expected, h.service.Pid)
		}
		h.mu.Unlock()
	}
	for _, pid := range ocxtest.Processes("") {
		if line, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); err == nil && !slices.Contains(expected, pid) {
			lines = append(lines, fmt.Sprintf("%d: %.200q", pid, strings.ReplaceAll(string(line), "\x00", " ")))
		}
	}
	return lines
}

// tally counts what was done, which shows how much the checks had to look at.
func (e evidence) tally() map[string]int {
	counts := map[string]int{"writes acknowledged": len(e.acknowledged), "writes not acknowledged": e.refusals}
	for _, r := range e.runs {
		counts["runs: "+r.kind.name]++
		for _, p := range r.posts {
			if p.Ended != nil {
				counts["ended: "+string(p.Ended.Outcome)]++
			} else if p.Kind() != "" {
				counts["messages: "+string(p.Kind())]++
			}
		}
		for _, e := range r.diary {
			counts["programs "+e.verb]++
		}
	}
	return counts
}
