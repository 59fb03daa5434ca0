package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"ocx/internal/client"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tools/runs"
)

// starter returns a function that measures from `ocx create` to the first act of a program with these layers.
func starter(b *testing.B, p *ocxtest.Project, layers protocol.Layers) func() time.Duration {
	layers.Process.Command = stamp
	pattern := p.Pattern(layers)
	return func() time.Duration {
		start := time.Now()
		run := p.Do("create", "stamp", "--pattern", pattern)
		var out *protocol.Output
		ocxtest.WaitFor(b, "the run's end", func() bool {
			time.Sleep(quiet)
			out = ocxtest.Call[struct{ Runs []runs.RunStatus }](p, "status", run).Runs[0].Output
			return out != nil
		})
		return since(b, start, out.Stdout)
	}
}

func BenchmarkStart(b *testing.B) {
	p, write := ocxtest.Up(b), bareWrite(b)
	start := starter(b, p, p.Shell(""))
	var ours, floor []time.Duration
	for b.Loop() {
		ours, floor = append(ours, start()), append(floor, write()+bareSandbox(b))
	}
	report(b, ours, floor)
}

// BenchmarkColdStart measures the first run of a new `ocx up`, which has no process ready.
func BenchmarkColdStart(b *testing.B) {
	p, write := ocxtest.Up(b), bareWrite(b)
	start := starter(b, p, p.Shell(""))
	var ours, floor []time.Duration
	for b.Loop() {
		p.Crash()
		p.Start()
		time.Sleep(quiet)
		ours, floor = append(ours, start()), append(floor, write()+bareSandbox(b))
	}
	report(b, ours, floor)
}

// BenchmarkCheckout measures a start in a checkout of 2,000 files, beside Fossil's own clone and open.
func BenchmarkCheckout(b *testing.B) {
	for _, commits := range []int{1, 1000} {
		b.Run(fmt.Sprint("commits=", commits), func(b *testing.B) {
			p := ocxtest.New(b)
			gitSource(b, p, history(2000, commits))
			p.Start("source")
			admin, err := client.ReadCredentials(p.Credentials)
			ocxtest.Must(b, err)
			url := strings.Replace(p.URL, "://", "://"+admin.Login+":"+admin.Password+"@", 1)
			start := starter(b, p, p.Checkout(""))
			start() // The node makes its clone.
			var ours, floor []time.Duration
			for b.Loop() {
				ours = append(ours, start())
				floor = append(floor, timed(b, shell(p, "mkdir plain; cd plain; fossil clone --once "+url+" ../plain.fossil; fossil open --nosync ../plain.fossil")))
				timed(b, shell(p, "rm -r plain plain.fossil*"))
			}
			report(b, ours, floor)
		})
	}
}

// manyRuns is how many runs a burst has, and senders how many commands send them at once.
const manyRuns, senders = 120, 4

// BenchmarkManyRuns measures a burst until all are recorded as ended. The floor does two at a time.
func BenchmarkManyRuns(b *testing.B) {
	p, write := ocxtest.Up(b), bareWrite(b)
	layers := p.Shell("")
	layers.Process.Command = []string{"/bin/true"}
	pattern := p.Pattern(layers)
	var ours, floor []time.Duration
	for b.Loop() {
		floor = append(floor, inTurns(2, manyRuns, func() { _ = write() + bareSandbox(b) })/manyRuns)
		start := time.Now()
		inTurns(senders, manyRuns, func() { timed(b, p.Command("create", "short", "--pattern", pattern)) })
		// Each leaves three posts: itself, its `started` and its `ended`.
		want := fmt.Sprint(3 * manyRuns * (len(ours) + 1))
		ocxtest.WaitFor(b, "every ended", func() bool { return p.Query(`SELECT count(*) FROM event WHERE type = 'f'`)[0] == want })
		ours = append(ours, time.Since(start)/manyRuns)
	}
	report(b, ours, floor)
}
