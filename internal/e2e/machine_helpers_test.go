package e2e

import (
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ocx/internal/ocxtest"
	"ocx/internal/pool"
	"ocx/internal/record"
	"ocx/internal/tools/upkeep"
)

// A member is a machine of the login "pool", with a root of its own.
type member struct {
	node
	daemon *exec.Cmd
	clone  string
	env    []string
}

// upPool starts a project that has the login "pool", and no machine of it.
func upPool(t *testing.T) node {
	t.Helper()
	n := upNode(t, "")
	n.AddUser("pool", "goC4wN")
	return n
}

// member starts a machine whose node.json holds settings.
func (n node) member(name, settings string, env ...string) *member {
	n.t.Helper()
	n.Write(name+"/settings/node.json", settings)
	m := &member{node: node{n.Project, n.t, filepath.Join(n.Home, name)}, env: env}
	m.start()
	return m
}

func (m *member) start() {
	m.t.Helper()
	m.daemon = m.Command("--json", "daemon", "--credentials", filepath.Join(m.Home, "pool.json"), "--root", m.root)
	m.daemon.Env = append(m.daemon.Env, m.env...)
	var ready struct{ Clone string }
	m.Serve(m.daemon, &ready)
	m.clone = ready.Clone
}

// shown waits until status shows the machine in a way that holds.
func (m *member) shown(what string, holds func(pool.Machine) bool) (shown pool.Machine) {
	m.t.Helper()
	ocxtest.WaitFor(m.t, "a machine that "+what, func() bool {
		return slices.ContainsFunc(ocxtest.Call[struct{ Nodes []pool.Machine }](m.Project, "status").Nodes, func(s pool.Machine) bool {
			shown = s
			return s.Clone == m.clone && holds(s)
		})
	})
	return shown
}

func (m *member) is(standing string) pool.Machine {
	m.t.Helper()
	return m.shown("is "+standing, func(s pool.Machine) bool { return s.Standing() == standing })
}

// goQuiet kills the daemon, and has the server last hear of the machine two minutes ago.
func (m *member) goQuiet() {
	m.t.Helper()
	ocxtest.Kill(m.daemon)
	ocxtest.WaitFor(m.t, "the machine to be quiet", func() bool {
		m.editVault(`UPDATE machine SET seen = ?1, heard = ?1 WHERE clone = ?2`, time.Now().Add(-2*time.Minute).UnixMilli(), m.clone)
		return slices.ContainsFunc(ocxtest.Call[struct{ Nodes []pool.Machine }](m.Project, "status").Nodes,
			func(s pool.Machine) bool { return s.Clone == m.clone && s.Quiet })
	})
}

func (m *member) took(run string) {
	m.t.Helper()
	if got := m.Started(run).Values.Clone; got != m.clone {
		m.t.Errorf("the run started on %s, want %s", got, m.clone)
	}
}

func (n node) editVault(statement string, args ...any) {
	n.t.Helper()
	db, err := sql.Open("sqlite3", "file:"+filepath.Join(record.Folder(n.Repository), record.VaultFile)+"?_pragma=busy_timeout(30000)")
	ocxtest.Must(n.t, err)
	defer db.Close()
	_, err = db.Exec(statement, args...)
	ocxtest.Must(n.t, err)
}

// waits waits until status gives a reason that holds part.
func (n node) waits(run, part string) {
	n.t.Helper()
	ocxtest.WaitFor(n.t, "the run to wait: "+part, func() bool {
		s := ocxtest.Call[struct {
			Runs []struct{ State, Detail string }
		}](n.Project, "status", run).Runs[0]
		return s.State == "waiting" && strings.Contains(s.Detail, part)
	})
}

// findings returns what health finds, with the fixes.
func (n node) findings() (text string) {
	n.t.Helper()
	for _, f := range ocxtest.Call[upkeep.Report](n.Project, "health").Findings {
		text += f.What + "\n" + f.Fix + "\n"
	}
	return text
}

// restore replaces the project by a backup, and leaves its server stopped.
func (n node) restore(backup string) {
	n.t.Helper()
	n.Crash()
	ocxtest.Must(n.t, os.Rename(filepath.Dir(n.Repository), filepath.Join(n.Home, "lost")))
	n.Do("restore", backup)
	n.Reopen()
}
