package bench

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ocx/internal/ocxtest"
)

// masterConfig builds each change at once, on one worker. It notes when each arrives.
const masterConfig = `
import time
from buildbot.plugins import changes, schedulers, steps, util, worker

def arrived(change):
    with open('%[1]s/arrived', 'a') as f:
        print(time.time_ns(), file=f)
    return True

stamp = util.BuildFactory([steps.ShellCommand(command='exec date +%%s%%N >>%[1]s/stamps')])
BuildmasterConfig = {
    'buildbotNetUsageData': None,
    'protocols': {'pb': {'port': 'tcp:%[2]d:interface=127.0.0.1'}},
    'workers': [worker.Worker('worker', 'secret')],
    'change_source': changes.PBChangeSource(),
    'collapseRequests': False,
    'schedulers': [schedulers.AnyBranchScheduler(name='each', treeStableTimer=None, fileIsImportant=arrived, builderNames=['stamp'])],
    'builders': [util.BuilderConfig(name='stamp', workernames=['worker'], factory=stamp)],
}
`

// A buildbot is Debian's master and worker, on loopback. Its builds have no sandbox.
type buildbot struct {
	b       *testing.B
	p       *ocxtest.Project // only for its folder
	address string
}

func startBuildbot(b *testing.B) buildbot {
	bot := buildbot{b, ocxtest.New(b), ocxtest.Address(b)}
	bot.p.Write("master/master.cfg", fmt.Sprintf(masterConfig, bot.p.Home, netip.MustParseAddrPort(bot.address).Port()))
	b.Cleanup(func() { timed(b, shell(bot.p, "kill -KILL $(cat master/twistd.pid) $(cat worker/twistd.pid)")) })
	timed(b, shell(bot.p, `touch stamps
		buildbot create-master -q "$PWD/master"; buildbot-worker create-worker -q "$PWD/worker" `+bot.address+` worker secret
		buildbot start -q "$PWD/master"; buildbot-worker start -q "$PWD/worker"`))
	ocxtest.WaitFor(b, "Buildbot's worker", func() bool {
		log, _ := os.ReadFile(filepath.Join(bot.p.Home, "worker/twistd.log")) // It may not be there yet.
		return b.Failed() || strings.Contains(string(log), "worker is ready")
	})
	return bot
}

func (bot buildbot) send() {
	timed(bot.b, shell(bot.p, "exec buildbot sendchange --master "+bot.address+" --auth change:changepw --who admin file"))
}

// await returns the nth time in one of its files.
func (bot buildbot) await(file string, n int) string {
	var times []string
	ocxtest.WaitFor(bot.b, "a build", func() bool {
		text, _ := os.ReadFile(filepath.Join(bot.p.Home, file)) // It may not be there yet.
		times = strings.Fields(string(text))
		return len(times) >= n
	})
	return times[n-1]
}

// BenchmarkBuildbot measures a start beside that of a build, from `buildbot sendchange`.
func BenchmarkBuildbot(b *testing.B) {
	p, bot := ocxtest.Up(b), startBuildbot(b)
	start := starter(b, p, p.Shell(""))
	var ours, theirs, inside []time.Duration
	for b.Loop() {
		ours = append(ours, start())
		sent := time.Now()
		bot.send()
		time.Sleep(quiet)
		took := since(b, sent, bot.await("stamps", len(ours)))
		theirs, inside = append(theirs, took), append(inside, took-since(b, sent, bot.await("arrived", len(ours))))
		time.Sleep(quiet)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "ms")
	b.ReportMetric(median(theirs), "buildbot-ms")
	b.ReportMetric(median(inside), "buildbot-after-arrival-ms")
	b.ReportMetric(median(theirs)/median(ours), "x-faster")

	burst := time.Now()
	inTurns(senders, manyRuns, bot.send)
	b.ReportMetric(since(b, burst, bot.await("stamps", len(ours)+manyRuns)).Seconds()*1000/manyRuns, "buildbot-ms/run-of-many")
}
