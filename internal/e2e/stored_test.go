package e2e

import (
	"bytes"
	"embed"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/ocxtest"
	"ocx/internal/runstate"
)

//go:embed testdata/roots/*.tar.gz
var storedRoots embed.FS

// unpackRoot puts a stored root in place, as if this project had made it.
func unpackRoot(t *testing.T, p *ocxtest.Project, archive string) {
	data, err := storedRoots.ReadFile(archive)
	ocxtest.Must(t, err)
	ocxtest.Must(t, os.Mkdir(p.Root, 0o700))
	tar := exec.Command("tar", "--extract", "--gzip", "--directory", p.Root)
	tar.Stdin, tar.Stderr = bytes.NewReader(data), os.Stderr
	ocxtest.Must(t, tar.Run())
	ocxtest.Must(t, filepath.WalkDir(p.Root, func(file string, _ fs.DirEntry, err error) error {
		name := strings.TrimPrefix(file, p.Root)
		switch {
		case err != nil:
			return err
		case strings.HasPrefix(name, "/workspaces/") || strings.HasPrefix(name, "/caches/") && strings.Contains(name, "/files"):
			if os.Geteuid() == 0 { // What runs wrote is their host user's.
				return os.Lchown(file, runstate.DefaultHostUID, runstate.DefaultHostUID)
			}
		case filepath.Ext(name) == ".json":
			text, err := os.ReadFile(file)
			ocxtest.Must(t, err)
			return os.WriteFile(file, bytes.ReplaceAll(text, []byte("/srv/ocx"), []byte(p.Root)), 0o600)
		}
		return nil
	}))
}

func TestStoredRootCarriesOn(t *testing.T) {
	t.Parallel()
	archives, err := fs.Glob(storedRoots, "testdata/roots/*")
	ocxtest.Must(t, err)
	for _, archive := range archives {
		t.Run(path.Base(archive), func(t *testing.T) {
			t.Parallel()
			p := ocxtest.New(t)
			unpackRoot(t, p, archive)
			p.Start()
			carryOn(t, p)
		})
	}
}

func carryOn(t *testing.T, p *ocxtest.Project) {
	names := map[string]string{"echo Goodb": "Ended", "Count the ": "Paused", "Wait for a": "Manual", "Wait for t": "Waiting"} // by objective
	runs, states := map[string]string{}, map[string]string{}
	for _, run := range ocxtest.Call[struct {
		Runs []struct{ Run, Objective, State string }
	}](p, "status", "--all").Runs {
		name := names[run.Objective[:min(len(run.Objective), 10)]]
		runs[name], states[name] = run.Run, run.State
	}
	got := []string{states["Ended"], states["Paused"], states["Manual"]}
	if diff := cmp.Diff([]string{"over", "paused", "waiting"}, got); diff != "" {
		t.Fatalf("the runs are %v:\n%s", states, diff)
	}
	p.Do("resume", runs["Paused"])
	p.Do("unpause", "polly")
	mail := p.Do("message", "send", "polly", "After the pause.")

	questions, _ := p.Text("questions")
	ocxtest.Contains(t, questions, "Shall it land?")
	for _, post := range p.Posts(runs["Ended"]) {
		if post.Question != nil {
			p.Do("post", post.Hash, "Yes", "--decision")
		}
	}
	if questions, status := p.Text("questions"); status != 0 || strings.Contains(questions, "Shall it land?") {
		t.Errorf("the question is still open:\n%s", questions)
	}
	p.Do("land", runs["Ended"], "--force")
	p.Do("export")
	log, err := exec.Command("git", "-C", p.Repository+".ocx/git/mirror.git", "log", "--branches", "--topo-order", "--format=%s").Output()
	if lines := strings.Split(string(log), "\n"); err != nil || len(lines) != 4 || lines[1] != "Say goodbye" || lines[2] != "Say hello" {
		t.Errorf("after a merge, the mirror holds %q: %v", log, err)
	}

	// The waiting run gets the secret, and each conversation is given only what it has not had.
	if out := p.Output(runs["Waiting"]); out != "MADE-UP-SECRET-0123\n" {
		t.Errorf("the waiting run printed %q", out)
	}
	p.Said(runs["Paused"], "Turn 3.")
	lines, err := os.ReadFile(filepath.Join(p.Root, "workspaces", runs["Paused"], "talk/lines"))
	if before, during := bytes.Count(lines, []byte("Before the pause.")), bytes.Count(lines, []byte("During the pause.")); err != nil || before != 1 || during != 1 {
		t.Errorf("the session has had %s: %v", lines, err)
	}
	p.Said(mail, "Turn 3.")
}
