package runs

import (
	"fmt"
	"strings"
	"time"

	"ocx/internal/pool"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// place adds to a run's status what only the state of the machines can tell.
func (s *RunStatus) place(p record.Placement, run record.Run) {
	if since, silent := p.Silent(run); silent {
		s.Activity, s.Since, s.Detail = protocol.Silent, since, "its machine has not been heard from; it may be cut off, and still running"
	} else if m, frozen := p.Frozen(run); frozen {
		s.Activity = protocol.Blocked
		s.Detail = "waiting for room on " + m.Label() + ": " + m.Disk.Trouble()
	} else if run.State.Claimable() && !s.Manual && s.Activity != protocol.Queued && time.Since(run.State.Since) >= run.State.BackOff() {
		s.Detail = p.Why(run)
	}
}

// showWaits says each reason for waiting once.
func (r statusResult) showWaits(p *tool.Page) {
	told := map[string]bool{}
	for _, s := range r.Runs {
		if s.State == protocol.Waiting && !told[s.Detail] {
			told[s.Detail] = true
			p.Note("%s waits %s.", protocol.Short(s.Run), s.Detail)
		}
	}
}

func showNodes(p *tool.Page, nodes []pool.Machine) {
	if len(nodes) == 0 {
		return
	}
	var rows [][]string
	for _, m := range nodes {
		rows = append(rows, []string{
			m.Login, m.Label(), m.Standing(), tool.Age(m.Seen) + " ago", fmt.Sprintf("%d of %d", m.Busy, m.Slots), m.Release, strings.Join(m.Programs, " "),
		})
	}
	p.Heading("Nodes")
	p.Table([]string{"login", "machine", "state", "seen", "busy", "release", "programs"}, rows)
	rows = nil
	for _, m := range nodes {
		rows = append(rows, []string{m.Label(), protocol.Roughly(m.Disk.Free), m.Disk.Logs.String(), m.Disk.Caches.String(), m.Disk.Workspaces.String()})
	}
	p.Heading("Disks")
	p.Table([]string{"machine", "free", "logs", "caches", "kept workspaces"}, rows)
	for _, m := range nodes {
		if trouble := m.Disk.Trouble(); trouble != "" {
			p.Bad("%s takes no runs: %s.", m.Label(), trouble)
		}
	}
}
