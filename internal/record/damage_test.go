package record

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"ocx/internal/authority"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/protocol"
)

// current returns a run as it now stands.
func current(t *testing.T, r *Record, run Run) Run {
	t.Helper()
	run, err := r.Run(t.Context(), run.Hash)
	must(t, err)
	return run
}

func TestAnOlderCopyOfTheRepositoryIsPutBack(t *testing.T) {
	r, run := withRun(t)
	path, backup := r.Repo.Path, filepath.Join(t.TempDir(), "backup.fossil")
	fossiltest.NewDir(t).Run("backup", backup, "-R", path)
	for range 3 {
		must(t, r.Write(t.Context(), asAdmin, r.NewThread(asAdmin, "Lost", "with the disk")))
	}
	must(t, r.Close())
	must(t, os.Rename(backup, path))

	r = reopen(t, path)
	_, err := r.End(t.Context(), run, protocol.Ended{Outcome: protocol.Stopped}, protocol.Output{})
	must(t, err)
	if got := kinds(t, r, run); got != "run ended " {
		t.Errorf("the thread is %q", got)
	}
}

func TestARunEndsThoughItsReportWasShunned(t *testing.T) {
	for shunned, want := range map[protocol.Kind]string{protocol.KindStarted: "run ended ", protocol.KindEnded: "run started ended "} {
		t.Run(string(shunned), func(t *testing.T) {
			r, run := withRun(t)
			_, err := r.Claim(t.Context(), "node", protocol.Claim{Attempt: protocol.Attempt{Run: run.Hash, Clone: "c"}, ID: "a"})
			must(t, err)
			run = current(t, r, run)
			ended, err := r.End(t.Context(), run, protocol.Ended{Outcome: protocol.Stopped}, protocol.Output{})
			must(t, err)
			hash := map[protocol.Kind]string{protocol.KindStarted: run.State.Started, protocol.KindEnded: ended.Hash}[shunned]
			path, dir := r.Repo.Path, fossiltest.NewDir(t)
			must(t, r.Close())
			dir.Run("sql", "-R", path, "INSERT INTO shun(uuid) VALUES ('"+hash+"')")
			dir.Run("rebuild", path)
			must(t, os.Remove(filepath.Join(Folder(path), fmt.Sprintf("index-%d.db", indexVersion))))

			r = reopen(t, path)
			if run = current(t, r, run); run.State.Phase == protocol.Running {
				_, err = r.End(t.Context(), run, protocol.Ended{Outcome: protocol.Stopped}, protocol.Output{})
				must(t, err)
			}
			if got, phase := kinds(t, r, run), current(t, r, run).State.Phase; got != want || phase != protocol.Over {
				t.Errorf("the run is %s, and its thread is %q", phase, got)
			}
		})
	}
}

func TestABrokenPushHoldsUpNobodyWhoCannotPush(t *testing.T) {
	r, run := withRun(t)
	fossiltest.AddUser(t, r.Repo, "dana", "4")
	// A tag on what never comes leaves it announced.
	tag := r.NewTags(asAdmin, artifact.Tag{Op: '+', Name: "x", Target: artifact.Hash([]byte("never"))})
	must(t, r.Repo.Push(t.Context(), asAdmin.Login, [][]byte{tag.Encode()}))
	for _, login := range []string{asAdmin.Login, "dana"} {
		reply := r.NewReply(authority.Sender{Login: login}, run.Place, run.Hash, "Hello.")
		must(t, r.Repo.Push(t.Context(), login, [][]byte{reply.Encode()}))
	}
	must(t, r.CatchUp(t.Context()))
	posts, err := r.Thread(t.Context(), run.Place, run.Seq, 10, 0)
	if err != nil || len(posts) != 1 || posts[0].Sender.Login != "dana" {
		t.Errorf("%+v, %v", posts, err)
	}
}
