//go:build week

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

// A day's use. With the builds of its check-ins, seven make more than the 300 runs that a node remembers in full.
const (
	workers       = 3
	jobsADay      = 3  // of each worker
	remarksPerJob = 18 // which the worker answers
	scriptsADay   = 28 // every fourth commits
	talkADay      = 100
)

// One project goes through a week's use. Any commit, pull, merge, turn, build or run that fails ends the test.
func TestAWeekOfUse(t *testing.T) {
	w := week{agingProject: newAgingProject(t)}
	for range workers {
		w.workers = append(w.workers, w.startWorker())
	}
	sleeper := w.startWorker() // Its clone misses the whole week.
	w.discussion = w.Push(w.Admin, ocxtest.Forum(w.Admin, "", "What shall we do this week?"))

	w.day(func() {})
	afterOneDay := w.footprint()
	w.day(w.crashAtWork)
	w.cutPower()
	w.Start()
	w.day(w.restartAtWork)
	w.dayWithAServerOutage()
	w.dayWithAProviderOutage()
	w.day(func() {})
	w.day(func() {})

	w.giveJob(sleeper, "job-after-a-week")
	w.awaitJobs("job-after-a-week")
	w.checkMergedTrunk("job-after-a-week")
	w.land(sleeper)
	w.awaitCI()
	t.Logf("%d runs and %d other posts; after a day %+v, and after a week %+v", len(w.sent), w.remarks, afterOneDay, w.footprint())
	if len(w.sent) < 300 || w.remarks < 3000 {
		t.Errorf("a week has 300 runs and 3,000 other posts, not %d and %d", len(w.sent), w.remarks)
	}
	w.checkNothingPilesUp(afterOneDay)
	w.checkToolsAnswer()
	w.checkGitHasTheWork()

	sessions := append([]string{sleeper}, w.workers...)
	for _, run := range sessions {
		w.Do("stop", run)
	}
	w.awaitEnds(sessions...)
	w.await("every workspace but CI's to be removed", func() bool {
		left, _ := filepath.Glob(filepath.Join(w.Root, "workspaces", "*", "*")) // The pattern is sound.
		return len(left) == 1
	})
}

type week struct {
	*agingProject
	workers    []string
	discussion string
	days       int
	jobs       []string // all that have been given out
}

// day gives out a day's work, lets trouble strike while that is under way, and lands what came of it.
func (w *week) day(trouble func()) {
	w.days++
	for n := range talkADay {
		w.post(w.discussion, fmt.Sprintf("Thought %d of day %d.", n, w.days))
	}
	var scripts []string
	for job := range jobsADay {
		for i, worker := range w.workers {
			for n := range remarksPerJob {
				w.post(worker, fmt.Sprintf("Remark %d.", n))
			}
			w.giveJob(worker, fmt.Sprintf("job-%d-%d-%d", w.days, i, job))
		}
	}
	for n := range scriptsADay {
		script := lookingScript
		if n%4 == 0 {
			script = committingScript
		}
		scripts = append(scripts, w.Do("create", script, "--pattern", "run/shell"))
	}
	trouble()
	w.awaitJobs(w.jobs...)
	w.awaitEnds(scripts...)
	w.land(append([]string{scripts[0]}, w.workers...)...)
	w.awaitCI()
	w.t.Logf("day %d: %d runs and %d other posts so far", w.days, len(w.sent), w.remarks)
}

func (w *week) giveJob(worker, name string) {
	w.jobs = append(w.jobs, name)
	w.post(worker, name)
}

func (w *week) land(runs ...string) {
	for _, run := range runs {
		w.Do("land", run, "--force") // The week has no reviewer.
	}
}

func (w *week) crashAtWork() {
	w.Crash()
	w.Start()
}

func (w *week) restartAtWork() {
	w.terminate()
	w.Start()
}

// dayWithAServerOutage has the model keep the workers until the server is gone, and brings it back once each is pulling.
func (w *week) dayWithAServerOutage() {
	serverGone := make(chan struct{})
	asked := len(w.model.Requests())
	w.model.On("work", modeltest.Step{Say: "Go on.", After: serverGone})
	w.day(func() {
		w.await("each worker to ask the model", func() bool { return len(w.model.Requests()) >= asked+workers })
		w.Crash()
		close(serverGone)
		for _, worker := range w.workers {
			pull := "fossil pull --user " + w.Started(worker).Values.ProcessUser
			w.await("a worker to pull", func() bool { return len(ocxtest.Processes(pull)) > 0 })
		}
		w.Start()
	})
}

// dayWithAProviderOutage gives each worker one more job, and has the model overloaded until each has said
// that it waits, and the server has been restarted meanwhile. No post wakes them.
func (w *week) dayWithAProviderOutage() {
	w.day(func() {
		w.awaitJobs(w.jobs...)
		w.model.On("work", modeltest.Step{Status: 529})
		for i, worker := range w.workers {
			w.giveJob(worker, fmt.Sprint("job-in-outage-", i))
		}
		w.await("each worker to wait for the provider", func() bool { return len(w.outages) == workers })
		w.crashAtWork()
		w.model.On("work", modeltest.Step{Say: "Go on."})
	})
}

// checkMergedTrunk would notice a pull that stopped early without a word.
func (w *week) checkMergedTrunk(job string) {
	checkin, _, _ := w.Checkin(job)
	trunk, err := w.Repo.Checkin(w.t.Context(), "trunk")
	ocxtest.Must(w.t, err)
	missed, err := w.Repo.Ahead(w.t.Context(), trunk, checkin)
	ocxtest.Must(w.t, err)
	if len(missed) > 0 {
		w.t.Errorf("%s lacks %d of trunk's check-ins", job, len(missed))
	}
}

// checkNothingPilesUp allows for connections that come and go. Since the last restart there have been
// about 100 runs, and each worker has had over 100 turns, so one thing left by each would show.
func (w *week) checkNothingPilesUp(early footprint) {
	const slack = 60
	if now := w.footprint(); now.files > early.files+slack || now.mounts > early.mounts+slack || now.deadChildren > slack {
		w.t.Errorf("after a day, a process held at most %+v, and after a week %+v", early, now)
	}
	logs, _ := filepath.Glob(w.Repository + ".ocx/*-wal") // The pattern is sound.
	for _, path := range append(logs, w.Repository+"-wal") {
		info, err := os.Stat(path)
		ocxtest.Must(w.t, err)
		if info.Size() > 32<<20 {
			w.t.Errorf("%s has grown to %d MiB", path, info.Size()>>20)
		}
	}
}

func (w *week) checkToolsAnswer() {
	for _, c := range []struct{ command, want string }{
		{"health", "can serve"},
		{"console", "Open runs"},
		{"status --all", "exited"},
		{"thread --last 1 " + w.discussion, fmt.Sprintf("Thought %d of day 7", talkADay-1)},
		{"search shall", "this week"},
		{"diff " + w.workers[0], "job-7-0-0"},
		{"usage", protocol.Short(w.workers[0])},
	} {
		out, status := w.Text(strings.Fields(c.command)...)
		if status != 0 || !strings.Contains(out, c.want) {
			w.t.Errorf("ocx %s: want %q, got status %d and:\n%.2000s", c.command, c.want, status, out)
		}
	}
}

func (w *week) checkGitHasTheWork() {
	w.AddUser("dana", "go")
	landed := w.sh(`git pull -q --ff-only ` + signedIn(w.URL, "dana") + `/git main; cat run-*.txt`)
	ocxtest.Contains(w.t, landed, w.jobs...)
}
