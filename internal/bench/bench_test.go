// Package bench measures OCX beside its floor: what Fossil and bubblewrap alone need for the same
// job, measured in turn with it, so that the ratio holds on a busy or a slow machine.
package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/fossil/xfer"
	"ocx/internal/ocxtest"
)

func TestMain(m *testing.M) { os.Exit(ocxtest.Main(m)) }

// stamp is a program whose first act is to print the time.
var stamp = []string{"/bin/date", "+%s%N"}

func since(b *testing.B, start time.Time, printed string) time.Duration {
	b.Helper()
	nanos, err := strconv.ParseInt(strings.TrimSpace(printed), 10, 64)
	ocxtest.Must(b, err)
	return time.Unix(0, nanos).Sub(start)
}

// bareWrite returns a function that times one post, written by one Fossil process.
func bareWrite(b *testing.B) func() time.Duration {
	b.Helper()
	repo := fossiltest.New(b)
	path, code := repo.Path, repo.ProjectCode()
	ocxtest.Must(b, repo.Close())
	write := func() time.Duration {
		post := ocxtest.Forum(fossiltest.Admin, "", time.Now().String()).Encode()
		cards := []xfer.Card{{Name: "push", Args: []string{strings.Repeat("a", 40), code}}, xfer.File(artifact.Hash(post), post)}
		body := xfer.Sign(fossiltest.Admin, xfer.Secret(code, fossiltest.Admin, fossiltest.Password(fossiltest.Admin)), xfer.Encode(cards))
		cmd := exec.Command("fossil", "http", path, "--nojail", "--in", "/dev/stdin", "--ipaddr", "127.0.0.1")
		cmd.Stdin = strings.NewReader(fmt.Sprintf("POST /xfer HTTP/1.0\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s", xfer.TypeDebug, len(body), body))
		cmd.Env = []string{}
		start := time.Now()
		if out, err := cmd.Output(); !bytes.Contains(out, []byte("errors 0")) {
			b.Errorf("%v: %s", err, out)
		}
		return time.Since(start)
	}
	write() // Fossil's first request does more than others, and two of them at once fail.
	return write
}

func bareSandbox(b *testing.B) time.Duration {
	b.Helper()
	args := []string{"--unshare-all", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"}
	for _, dir := range []string{"/usr", "/bin", "/lib", "/lib64"} {
		args = append(args, "--ro-bind-try", dir, dir)
	}
	start := time.Now()
	out, err := exec.Command("bwrap", append(args, stamp...)...).Output()
	ocxtest.Must(b, err)
	return since(b, start, string(out))
}

// median returns milliseconds.
func median(all []time.Duration) float64 {
	return slices.Sorted(slices.Values(all))[len(all)/2].Seconds() * 1000
}

// timed runs a command that must succeed.
func timed(b *testing.B, cmd *exec.Cmd) time.Duration {
	b.Helper()
	start := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Errorf("%v: %v: %s", cmd.Args, err, out)
	}
	return time.Since(start)
}

// shell returns a script that runs in the project's home.
func shell(p *ocxtest.Project, script string) *exec.Cmd {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = p.Home, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.Home, "USER=admin"}
	return cmd
}

// inTurns has workers share n jobs, and returns how long that took.
func inTurns(workers, n int, job func()) time.Duration {
	start := time.Now()
	var busy sync.WaitGroup
	for range workers {
		busy.Go(func() {
			for range n / workers {
				job()
			}
		})
	}
	busy.Wait()
	return time.Since(start)
}

func report(b *testing.B, ours, floor []time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "ms")
	b.ReportMetric(median(floor), "floor-ms")
	b.ReportMetric(median(ours)/median(floor), "x-floor")
}

// quiet keeps the benchmark's own polling off the processors while OCX works.
const quiet = 200 * time.Millisecond
