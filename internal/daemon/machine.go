package daemon

import (
	"context"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"sync"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/version"
)

// A sign is what the daemon says of its machine in each long poll.
type sign struct {
	mu        sync.Mutex
	machine   protocol.Machine // guarded by mu, as are the others
	unstarted []string
	toldFree  int64              // the free space that the last poll told of
	interrupt context.CancelFunc // ends the poll that is open
}

// set has news go to the server at once. A small change of free space can wait for the next poll.
func (s *sign) set(machine protocol.Machine, unstarted []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	took := s.machine.Takes()
	s.machine.Disk.Free = machine.Disk.Free
	news := took != machine.Takes() || !reflect.DeepEqual(s.machine, machine) || !slices.Equal(s.unstarted, unstarted) ||
		freeDiffers(machine.Disk, s.toldFree)
	if s.machine, s.unstarted = machine, unstarted; news && s.interrupt != nil {
		s.interrupt()
	}
}

// request returns what to ask, and calls interrupt once that is out of date.
func (s *sign) request(clone, seen string, interrupt context.CancelFunc) protocol.WorkRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interrupt = interrupt
	s.toldFree = s.machine.Disk.Free
	return protocol.WorkRequest{Clone: clone, Seen: seen, Machine: new(s.machine), Unstarted: s.unstarted}
}

// outdated reports whether the disk is no longer as the sign says.
func (s *sign) outdated(dir root.Dir) bool {
	now := protocol.Disk{Free: dir.Free(), Full: dir.Full()}
	s.mu.Lock()
	defer s.mu.Unlock()
	said := s.machine.Disk
	return now.Full != said.Full || (now.Free < said.MinFree) != (said.Free < said.MinFree) || freeDiffers(now, s.toldFree)
}

func freeDiffers(disk protocol.Disk, told int64) bool {
	return max(disk.Free-told, told-disk.Free) > disk.FreeSlack()
}

// describe looks at what is cheap to look at, and takes the rest from the last sweep.
func (d *Daemon) describe(disk protocol.Disk) protocol.Machine {
	name, _ := os.Hostname() // the clone code tells a nameless machine apart
	m := protocol.Machine{Name: name, Release: version.String(), Slots: d.common.Settings.Slots, Draining: runstate.Draining(d.root), Disk: disk}
	m.Disk.Free, m.NoSandbox = d.root.Free(), !d.sandboxWorks.Load()
	m.Disk.Full = d.root.Full()
	m.Disk.FewInodes = d.root.FewInodes()
	return m
}

// searchRest is how long a search of the PATH is believed. In a burst of runs, there are hundreds of surveys a second.
const searchRest = 250 * time.Millisecond

// A search is what the PATH had of the programs that the server asked about.
type search struct {
	asked, found, lacking []string
	at                    time.Time
}

func searchFor(programs []string) search {
	s := search{asked: programs, at: time.Now()}
	for _, program := range programs {
		if lacks(program) {
			s.lacking = append(s.lacking, program)
		} else {
			s.found = append(s.found, program)
		}
	}
	return s
}

func lacks(program string) bool {
	_, err := exec.LookPath(program)
	return err != nil
}

// lacks spares the disk where the last survey has the answer.
func (l *loop) lacks(program string) bool {
	return !slices.Contains(l.machine.Programs, program) && (slices.Contains(l.machine.Lacks, program) || lacks(program))
}

// survey brings the loop's picture of its machine up to date.
func (l *loop) survey() {
	was := l.machine.Disk.Trouble()
	if !slices.Equal(l.search.asked, l.work.Programs) || !l.before(l.search.at.Add(searchRest)) {
		l.search = searchFor(l.work.Programs)
	}
	l.machine = l.describe(l.disk)
	l.machine.Programs, l.machine.Lacks = l.search.found, l.search.lacking
	switch trouble := l.machine.Disk.Trouble(); {
	case trouble != "" && was == "":
		l.log.Warn("taking no more runs", "why", trouble, "see", "ocx workspaces")
		l.sweeper.due = true
	case trouble == "" && was != "":
		l.log.Info("the disk has room again")
		for _, e := range l.runs {
			e.retiring = pause{}
		}
	case trouble != "" && len(l.work.Runs) > 0 && time.Since(l.sweeper.last) > protocol.LongPoll/2:
		l.sweeper.due = true // somebody may have made room by hand
	}
}

// unstarted returns the runs in doubt that this machine is sure it never started.
func (l *loop) unstarted() (runs []string) {
	for _, offer := range l.work.Runs {
		if e := l.runs[offer.Run]; offer.InDoubt && e != nil && e.past == unstarted {
			runs = append(runs, offer.Run)
		}
	}
	return runs
}
