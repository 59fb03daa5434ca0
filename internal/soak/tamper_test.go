//go:build soak

package soak

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fossil"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

// goodEvidence is that of a session which lost its watcher during its second turn, and took that turn again.
func goodEvidence(t *testing.T) evidence {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	noted := func(second int64, verb, hash string) entry { return entry{time: at(second), verb: verb, hash: hash} }
	started := protocol.Message{Started: &protocol.Started{}}
	ended := func(of string, outcome protocol.Outcome, final bool) protocol.Message {
		return protocol.Message{Ended: &protocol.Ended{Started: of, Outcome: outcome, Final: &final}}
	}
	session := &run{hash: "session", kind: kindOf("turns"), posts: []post{
		{hash: "s1", time: at(10), Message: started},
		{hash: "one", sender: "alice"}, {hash: "two", sender: "bruno"}, {hash: "three", sender: "alice"},
		{words: "Answer to one"},
		{hash: "e1", time: at(20), Message: ended("s1", protocol.Lost, false)},
		{hash: "s2", time: at(30), Message: started},
		{words: "Answer to two"},
		{hash: "e2", time: at(40), Message: ended("s2", protocol.Stopped, true)},
	}, diary: []entry{noted(11, "greeted", ""), noted(12, "heard", "one"), noted(13, "heard", "two"), noted(31, "heard", "two"), noted(32, "heard", "three")}}
	commit := &run{hash: "commit", kind: kindOf("commit"), posts: []post{
		{hash: "s3", time: at(10), Message: started}, {hash: "e3", time: at(20), Message: ended("s3", protocol.Exited, true)},
	}, diary: []entry{noted(11, "began", ""), noted(12, "committed", "checkin"), noted(12, "wrote", "checkin"), {time: at(15), verb: "failed", since: at(13)}}}

	folder := t.TempDir()
	repository := filepath.Join(folder, "good.fossil")
	ocxtest.Must(t, fossil.Init(t.Context(), repository, "admin"))
	return evidence{
		acknowledged: []string{"session", "one", "three"}, runs: []*run{session, commit}, artifacts: map[string][]byte{"checkin": {}},
		strays: strays(nil), folders: []string{folder}, repositories: []string{repository}, excuses: []span{{at(12), at(14)}},
	}
}

// Each way to spoil the evidence must be caught by its check, and by no other.
func TestChecksCanFail(t *testing.T) {
	type spoil = func(t *testing.T, e *evidence, session, commit *run)
	caught := map[string]bool{}
	for _, c := range []struct {
		name  string
		check int
		spoil spoil
	}{
		{"a post is missing", 0, func(_ *testing.T, e *evidence, _, _ *run) { e.acknowledged = append(e.acknowledged, "four") }},
		{"a check-in is missing", 0, func(_ *testing.T, _ *evidence, _, c *run) { c.diary[2].hash = "another" }},
		{"no ended", 1, func(_ *testing.T, _ *evidence, s, _ *run) { s.posts = s.posts[:8] }},
		{"two ended", 1, func(_ *testing.T, _ *evidence, s, _ *run) { s.posts = slices.Insert(s.posts, 5, s.posts[5]) }},
		{"two started", 1, func(_ *testing.T, _ *evidence, _, c *run) {
			c.posts = slices.Insert(c.posts, 0, post{hash: "s0", time: time.Now(), Message: c.posts[0].Message})
		}},
		{"a second start", 2, func(_ *testing.T, _ *evidence, _, c *run) { c.diary = append(c.diary, c.diary[0]) }},
		{"a start before started", 2, func(_ *testing.T, _ *evidence, s, _ *run) { s.diary[0].time = time.Unix(9, 0) }},
		{"life after ended", 2, func(_ *testing.T, _ *evidence, _, c *run) { c.diary[1].time = time.Unix(21, 0) }},
		{"a gap", 3, func(_ *testing.T, _ *evidence, s, _ *run) { s.diary = slices.Delete(s.diary, 2, 4) }},
		{"a repeat with no crash", 3, func(_ *testing.T, _ *evidence, s, _ *run) { s.diary = append(s.diary, s.diary[4]) }},
		{"another order", 3, func(_ *testing.T, _ *evidence, s, _ *run) { s.posts[1], s.posts[2] = s.posts[2], s.posts[1] }},
		{"a failed session", 10, func(_ *testing.T, _ *evidence, s, _ *run) { s.posts[8].Ended.Outcome = protocol.Failed }},
		{"no reply", 4, func(_ *testing.T, _ *evidence, s, _ *run) { s.posts[4].words = "" }},
		{"a stray process", 5, func(t *testing.T, e *evidence, _, _ *run) {
			sleep := exec.Command("sleep", "999")
			ocxtest.Must(t, sleep.Start())
			defer ocxtest.Kill(sleep)
			e.strays = strays(nil)
		}},
		{"a secret on the record", 6, func(_ *testing.T, e *evidence, _, _ *run) { e.artifacts["post"] = []byte("It is " + secret) }},
		{"a secret in a file", 6, func(t *testing.T, e *evidence, _, _ *run) {
			ocxtest.Must(t, os.WriteFile(filepath.Join(e.folders[0], ".log"), []byte("\x00"+secret), 0o600))
		}},
		{"an artifact is altered", 7, func(t *testing.T, e *evidence, _, _ *run) {
			ocxtest.Must(t, fossilCommand("sql", "-R", e.repositories[0], "UPDATE blob SET content = compress('altered')").Run())
		}},
		{"a page is overwritten", 7, func(t *testing.T, e *evidence, _, _ *run) {
			content, err := os.ReadFile(e.repositories[0])
			ocxtest.Must(t, err)
			copy(content[len(content)/2:], bytes.Repeat([]byte{0xff}, 16<<10))
			e.databases = []string{filepath.Join(e.folders[0], "bad.db")}
			ocxtest.Must(t, os.WriteFile(e.databases[0], content, 0o600))
		}},
		{"a workspace is left", 8, func(_ *testing.T, _ *evidence, _, c *run) { c.workspace = true }},
		{"unpushed work is removed", 8, func(_ *testing.T, _ *evidence, _, c *run) {
			c.diary = append(c.diary, entry{time: c.diary[1].time, verb: "committed", hash: "local"})
		}},
		{"nothing ran", 9, func(_ *testing.T, e *evidence, _, _ *run) { e.runs, e.acknowledged = nil, nil }},
		{"a pull fails after the fault", 11, func(_ *testing.T, e *evidence, _, _ *run) { e.excuses[0].to = time.Unix(12, 0) }},
		{"a pull fails before the watcher is lost", 11, func(_ *testing.T, _ *evidence, s, _ *run) {
			s.diary = slices.Insert(s.diary, 1, entry{time: time.Unix(11, 0), verb: "failed", since: time.Unix(10, 0)})
		}},
		{"a pull fails before the fault", 11, func(_ *testing.T, e *evidence, _, _ *run) {
			e.excuses[0] = span{time.Unix(16, 0), time.Unix(17, 0)}
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := goodEvidence(t)
			c.spoil(t, &e, e.runs[0], e.runs[1])
			var broken []string
			for _, check := range checks {
				if len(check.find(e)) > 0 {
					broken, caught[check.promise] = append(broken, check.promise), true
				}
			}
			if diff := cmp.Diff([]string{checks[c.check].promise}, broken); diff != "" {
				t.Error(diff)
			}
		})
	}
	for _, check := range checks {
		if !caught[check.promise] {
			t.Errorf("nothing shows that this can fail: %s", check.promise)
		}
	}
}

func TestReasonsAreCountedWithoutTheirParticulars(t *testing.T) {
	r := new(run)
	for why, outcome := range map[string]protocol.Outcome{
		"write /a/runs/1f: no room":        protocol.Lost,
		"write /b/runs/2e: no room":        protocol.Lost,
		"step 3 failed:\nno check-in 9fa0": protocol.Failed,
		"":                                 protocol.Exited,
	} {
		r.posts = append(r.posts, post{Message: protocol.Message{Ended: &protocol.Ended{Outcome: outcome, Why: why}}})
	}
	want := map[string]int{"lost: write …: no room": 2, "failed: step … failed: no check-in …": 1}
	if diff := cmp.Diff(want, evidence{runs: []*run{r}}.reasons()); diff != "" {
		t.Error(diff)
	}
}
