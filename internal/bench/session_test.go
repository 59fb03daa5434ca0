package bench

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"ocx/internal/ocxtest"
)

// deliveries measures from `ocx post` to the line on a session's input, for as long as more says so.
func deliveries(b *testing.B, p *ocxtest.Project, more func() bool) (ours, floor []time.Duration) {
	write := bareWrite(b)
	run := p.Send(p.Shell(`read -r run; while read -r post && date +%s%N; do case $post in *enough*) exit; esac; done`, "process.session=true"))
	p.Started(run)
	var sent []time.Time
	for more() {
		time.Sleep(quiet)
		floor, sent = append(floor, write()), append(sent, time.Now())
		p.Do("post", run, "more")
	}
	p.Do("post", run, "enough")
	for i, printed := range strings.Fields(p.Output(run))[:len(sent)] {
		ours = append(ours, since(b, sent[i], printed))
	}
	return ours, floor
}

func BenchmarkDelivery(b *testing.B) {
	ours, floor := deliveries(b, ocxtest.Up(b), b.Loop)
	report(b, ours, floor)
}

// idleCost watches a project for a while, once the processes that it keeps ready have ended. It returns
// their proportional memory, the part of that which is no file's, their percentage of one core, and how many of them had children end.
func idleCost(b *testing.B, p *ocxtest.Project) (mib, ownMiB, percent float64, parents int) {
	// That is long enough for three beats of each poll, and for the collection that Go forces every two minutes.
	const settle, watch, ticksPerSecond = 70 * time.Second, 150 * time.Second, 100
	time.Sleep(settle)
	pids := append(ocxtest.Processes(p.Home+"/"), p.PID())
	read := func(pid int, name string) string {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
		ocxtest.Must(b, err)
		return string(text)
	}
	number := func(text string) float64 {
		n, err := strconv.ParseFloat(text, 64)
		ocxtest.Must(b, err)
		return n
	}
	// A child that has ended shows in its parent's count of children's page faults.
	stat := func(pid int) (ticks, childFaults float64) {
		_, after, _ := strings.Cut(read(pid, "stat"), ") ")
		fields := strings.Fields(after)
		return number(fields[11]) + number(fields[12]), number(fields[8])
	}
	faults := map[int]float64{}
	for _, pid := range pids {
		var ticks float64
		ticks, faults[pid] = stat(pid)
		percent -= ticks
	}
	time.Sleep(watch)
	pss := regexp.MustCompile(`(?m)^Pss: +(\d+)`)
	own := regexp.MustCompile(`(?m)^Pss_Anon: +(\d+)`)
	for _, pid := range pids {
		ticks, childFaults := stat(pid)
		if percent += ticks; childFaults != faults[pid] {
			parents++
		}
		memory := read(pid, "smaps_rollup")
		mib += number(pss.FindStringSubmatch(memory)[1]) / 1024
		ownMiB += number(own.FindStringSubmatch(memory)[1]) / 1024
	}
	return mib, ownMiB, 100 * percent / ticksPerSecond / watch.Seconds(), parents
}

// BenchmarkIdleServer measures an `ocx up` that has had a run.
func BenchmarkIdleServer(b *testing.B) {
	p := ocxtest.Up(b)
	for b.Loop() {
		p.Output(p.Send(p.Checkout("true")))
		mib, ownMiB, percent, parents := idleCost(b, p)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(mib, "MiB")
		b.ReportMetric(ownMiB, "own-MiB")
		b.ReportMetric(percent, "%core")
		b.ReportMetric(float64(parents+len(ocxtest.Processes(p.Home+"/"))), "other-processes")
	}
}

// BenchmarkIdleSessions measures 500 sessions that wait for a post, with their server, and a delivery beside them.
func BenchmarkIdleSessions(b *testing.B) {
	const sessions = 500
	for b.Loop() {
		p := ocxtest.Up(b)
		delivery := func() float64 {
			left := 31
			ours, _ := deliveries(b, p, func() bool { left--; return left >= 0 })
			return median(ours)
		}
		alone := delivery()
		pattern := p.Pattern(p.Shell("cat >/dev/null", "process.session=true", `process.deliveries="start"`))
		inTurns(senders, sessions, func() { timed(b, p.Command("create", "idle", "--pattern", pattern)) })
		ocxtest.WaitFor(b, "all to be idle", func() bool {
			time.Sleep(time.Second)
			return strings.Count(string(p.Try("status").Result), `"activity":"idle"`) == sessions
		})
		mib, _, percent, _ := idleCost(b, p)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(mib/sessions, "MiB/session")
		b.ReportMetric(percent, "%core")
		b.ReportMetric(delivery()/alone, "x-delivery")
	}
}
