//go:build week

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"ocx/internal/client"
	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

// The scripts of the week's runs. Fossil may print an error and still exit with 0, so `must` looks at both.
const (
	mustFunction = `must() {
		said=$("$@" 2>&1 </dev/null) && case $said in *Error*) false ;; esac || { echo "FAILED $*: $said"; exit 1; }
	}
	`

	// A worker acknowledges a remark. For a job it asks the model, merges trunk and commits to its branch.
	workerScript = mustFunction + `job=$(grep -o 'job-[0-9a-z-]*' | tail -n 1)
	[ -n "$job" ] || { echo Noted.; exit; }
	curl -fsS -o /dev/null "$MODEL/v1/messages" -d '{"tools": [{"name": "x"}], "messages": [{"role": "user", "content": "work"}]}' || exit 1
	must fossil pull --user $USER
	must fossil merge trunk
	echo $job >>$USER.txt
	must fossil addremove
	[ "$(fossil branch current)" = $USER ] || branch="--branch $USER"
	must fossil commit -m $job $branch
	echo "Done: $job"`

	lookingScript    = mustFunction + `must fossil pull; must fossil update trunk; ls`
	committingScript = mustFunction + `must fossil pull; date >$USER.txt; must fossil add $USER.txt; must fossil commit -m $USER --branch $USER`
)

// An agingProject is a project that was imported from git, with CI and a scripted model.
type agingProject struct {
	gitUser
	model  *modeltest.Server
	server *client.Client // for posts, which are too many to start a process for each

	// What has been read of the forum.
	lastRead int
	sent     map[string]bool // each run, and whether it is over
	remarks  int             // posts that hold no message
	done     map[string]bool // the jobs that a worker has reported
	outages  map[string]bool // the runs that have said that they wait for the provider
}

func newAgingProject(t *testing.T) *agingProject {
	p := &agingProject{
		gitUser: newGitUser(t, ocxtest.New(t)), model: modeltest.Start(t),
		sent: map[string]bool{}, done: map[string]bool{}, outages: map[string]bool{},
	}
	p.Write("widget/ocx-tests.json", testsThatRun("test -e a"))
	p.sh(`git add .; git commit -qm tests`)
	p.Start("widget")
	credentials, err := client.ReadCredentials(p.Credentials)
	ocxtest.Must(t, err)
	p.server, err = client.New(credentials)
	ocxtest.Must(t, err)
	p.Started(p.Do("create", "CI", "--pattern", "run/ci"))
	return p
}

func (p *agingProject) startWorker() string {
	return p.Send(p.Checkout(workerScript,
		`process.session=true`, `process.deliveries="start"`, `process.reply="stdout"`, `process.branches=["$$process_user$$"]`,
		`process.env.MODEL=$$service:model$$`, fmt.Sprintf(`process.services.model={"url": %q, "meter": "anthropic"}`, p.model.URL)))
}

func (p *agingProject) post(to, text string) {
	p.t.Helper()
	ocxtest.Must(p.t, p.server.Call(p.t.Context(), "post", map[string]string{"to": to, "text": text}, nil))
}

// await waits until a condition holds. It ends the test at the first failure that the forum tells of.
func (p *agingProject) await(what string, holds func() bool) {
	p.t.Helper()
	// However busy the machine is, something is posted now and then until the work is done.
	for finished := false; !finished; {
		before := p.lastRead
		ocxtest.WaitFor(p.t, what, func() bool {
			p.readForum()
			finished = holds()
			return finished || p.lastRead > before+100
		})
	}
}

func (p *agingProject) readForum() {
	p.t.Helper()
	for _, row := range p.Query(`SELECT rid || ' ' || uuid FROM blob WHERE rid > ? AND EXISTS (SELECT 1 FROM event WHERE objid = rid AND type = 'f')
		ORDER BY rid`, p.lastRead) {
		rid, hash, _ := strings.Cut(row, " ")
		a, err := p.Repo.Artifact(p.t.Context(), hash)
		ocxtest.Must(p.t, err)
		p.lastRead, err = strconv.Atoi(rid)
		ocxtest.Must(p.t, err)
		p.takeIn(hash, a.Text)
	}
}

func (p *agingProject) takeIn(hash, text string) {
	p.t.Helper()
	words, m, _ := protocol.Read(text)
	switch {
	case m.Run != nil:
		p.sent[hash] = false
	case m.Ended != nil:
		expected := m.Ended.Succeeded() || m.Ended.Outcome == protocol.Stopped || m.Ended.Outcome == protocol.Lost && !m.Ended.IsFinal()
		if !expected {
			p.t.Fatalf("a run ended badly:\n%s", text)
		}
		p.sent[m.Re] = m.Ended.IsFinal()
	case m.Trouble != nil:
		if m.Trouble.Stuck() {
			p.t.Fatalf("a run is stuck:\n%s", text)
		}
		p.outages[m.Re] = true
	case m.Kind() == "":
		p.remarks++
		if job, done := strings.CutPrefix(strings.TrimSpace(words), "Done: "); done {
			p.done[job] = true
		}
		for _, trouble := range []string{"FAILED", "A turn of run", "could not answer", "Holding posts", "Not given", "Builds are waiting"} {
			if strings.Contains(words, trouble) {
				p.t.Fatalf("a session is in trouble:\n%s", words)
			}
		}
	}
}

func (p *agingProject) awaitJobs(jobs ...string) {
	p.t.Helper()
	p.await("the workers' jobs", func() bool { return !slices.ContainsFunc(jobs, func(job string) bool { return !p.done[job] }) })
}

func (p *agingProject) awaitEnds(runs ...string) {
	p.t.Helper()
	p.await("the runs to end", func() bool { return !slices.ContainsFunc(runs, func(run string) bool { return !p.sent[run] }) })
}

// awaitCI waits until every check-in that was not imported has passed.
func (p *agingProject) awaitCI() {
	p.t.Helper()
	p.await("CI to pass every check-in", func() bool {
		return len(p.Query(`SELECT objid FROM event WHERE type = 'ci' AND comment NOT IN ('a', 'tests') AND objid NOT IN
			(SELECT rid FROM tagxref JOIN tag USING (tagid) WHERE tagname = 'ci' AND value = 'pass')`)) == 0
	})
}

// terminate ends `ocx up` as a service manager does.
func (p *agingProject) terminate() {
	ocxtest.Must(p.t, syscall.Kill(p.PID(), syscall.SIGTERM))
	ocxtest.WaitFor(p.t, "ocx up to end", func() bool { return !slices.Contains(ocxtest.Processes(ocxtest.Binary), p.PID()) })
	p.Crash() // collects its status
}

// cutPower ends `ocx up` and every watcher at once.
func (p *agingProject) cutPower() {
	p.Crash()
	ocxtest.WaitFor(p.t, "the project's processes to end", func() bool {
		pids := ocxtest.Processes(p.Home + "/")
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended by itself.
		}
		return len(pids) == 0
	})
}

// A footprint is what the project's long-lived processes hold: the most of each thing that any of them does.
type footprint struct{ files, mounts, deadChildren int }

func (p *agingProject) footprint() (most footprint) {
	for _, pid := range append(ocxtest.Processes(p.Root+"/releases/"), p.PID()) {
		// A process that ends meanwhile holds nothing.
		files, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
		mounts, _ := os.ReadFile(fmt.Sprintf("/proc/%d/mountinfo", pid))
		most.files = max(most.files, len(files))
		most.mounts = max(most.mounts, strings.Count(string(mounts), "\n"))
		most.deadChildren = max(most.deadChildren, deadChildren(pid))
	}
	return most
}

func deadChildren(parent int) (count int) {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat") // The pattern is sound.
	for _, path := range stats {
		stat, _ := os.ReadFile(path) // It may have gone.
		if strings.Contains(string(stat), fmt.Sprintf(") Z %d ", parent)) {
			count++
		}
	}
	return count
}
