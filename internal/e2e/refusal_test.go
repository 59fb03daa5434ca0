package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ocx/internal/ocxtest"
)

func TestARefusalAtTheClaimIsNoFaultOfTheWatcher(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	p.AddUser("dana", "goi4")
	run := p.Push(p.Admin, ocxtest.Forum(p.Admin, "", p.RunText(p.SignedIn("true", "process.user=dana"))))
	refusedWith(t, p, run, "dana is taken")
	ocxtest.WaitFor(t, "its watcher to go", func() bool { return len(ocxtest.Processes(run)) == 0 })
	p.Output(p.Send(p.Shell("true")))
	log, err := os.ReadFile(filepath.Join(p.Home, "log"))
	if ocxtest.Must(t, err); strings.Contains(string(log), "ended badly") {
		t.Errorf("the log says:\n%s", log)
	}
}
