//go:build long

package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"ocx/internal/client"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
)

// peakMiB returns the most memory that `ocx up` has had.
func peakMiB(t *testing.T, p *ocxtest.Project) int {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	ocxtest.Must(t, err)
	kib, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	ocxtest.Must(t, err)
	return kib >> 10
}

func TestAPersonsLargeFileIsStreamedBothWays(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	admin, err := client.ReadCredentials(p.Credentials)
	ocxtest.Must(t, err)
	content := make([]byte, 40<<20)
	rand.Read(content)
	p.Write("tree/big", string(content))
	clone := fossiltest.NewDir(t)
	clone.Run("clone", "--save-http-password", strings.Replace(p.URL, "//", "//"+admin.Login+":"+admin.Password+"@", 1), p.Home+"/clone.fossil")
	inTree := func(args ...string) string { return clone.Run(append(args, "--chdir", p.Home+"/tree")...) }
	inTree("open", "--force", p.Home+"/clone.fossil")
	inTree("add", "big")
	inTree("commit", "--no-warnings", "-m", "large")
	senders := p.Query(`SELECT login FROM blob JOIN rcvfrom USING (rcvid) JOIN user USING (uid) WHERE size = ?`, len(content))
	if len(senders) != 1 || senders[0] != admin.Login {
		t.Errorf("the file came from %q", senders)
	}

	ocxtest.Must(t, p.Repo.SetLetters(t.Context(), "nobody", "o"))
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			response, err := http.Get(p.URL + "/raw/big?ci=trunk")
			if err != nil {
				t.Error(err)
				return
			}
			defer response.Body.Close()
			got, err := io.ReadAll(response.Body)
			if !bytes.Equal(got, content) {
				t.Errorf("a download gave %d other bytes: %v", len(got), err)
			}
		})
	}
	readers.Wait()
	if peak := peakMiB(t, p); peak > 100 {
		t.Errorf("the server took %d MiB", peak)
	}
}

func TestARunsLargeFileIsHeldOnce(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	p.Output(p.Send(p.Checkout(`set -e
		head -c 48M /dev/urandom >big; fossil add big; fossil commit --no-warnings -m first`)))
	if peak := peakMiB(t, p); peak > 48+100 {
		t.Errorf("the server took %d MiB", peak)
	}
	// The change travels as a delta, from the file that the server stored.
	p.Output(p.Send(p.Checkout(`set -e
		echo more >>big; fossil commit --no-warnings -m second`)))
	if hash, _, _ := p.Checkin("second"); hash == "" {
		t.Error("the change did not arrive")
	}
	ocxtest.Contains(t, fossiltest.NewDir(t).Run("test-integrity", "-R", p.Repository), " 0 errors")
}

func TestAFileOverTheLimitIsRefusedByItsName(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	// Only the sizes that are stated matter, and a real commit of such a file takes long.
	const post = ` | curl -sS --data-binary @- -H 'Content-Type: application/x-fossil' "$OCX_SERVER"; `
	out := p.Output(p.Send(p.SignedIn(`printf '\040\0\0\0x'` + post + `head -c 289M /dev/zero` + post)))
	if strings.Count(out, `limit\sof\s256M\sfor\sa\scommitted\sfile`) != 2 {
		t.Errorf("the server and the gate said:\n%s", out)
	}
}
