package daemon

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/sandbox"
	"ocx/internal/tool"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCheck(t *testing.T) {
	dir := root.Dir(filepath.Join(t.TempDir(), "root"))
	if findings := Check(t.Context(), dir); len(findings) > 0 {
		t.Fatalf("a sound host has findings: %v", findings)
	}
	if _, err := os.Stat(string(dir)); err == nil {
		t.Error("Check made the root")
	}

	must(t, root.WriteFile(filepath.Join(dir.Settings(), "node.json"), []byte(`{"slot":1}`)))
	t.Setenv("PATH", t.TempDir())
	findings := Check(t.Context(), dir)
	if len(findings) != 3 {
		t.Fatalf("the findings are %q", findings)
	}
	for i, want := range []string{`"slot"`, "bubblewrap", "Fossil"} {
		if !strings.Contains(findings[i].Error(), want) || tool.FixOf(findings[i]) == "" {
			t.Errorf("finding %d is %q, want %s and a fix", i, findings[i], want)
		}
	}
}

func TestPrune(t *testing.T) {
	d := &Daemon{root: root.Dir(t.TempDir()), log: slog.Default()}
	var folders []runstate.Folder // oldest first
	for i := range keepRuns + 3 {
		folder := runstate.For(d.root, fmt.Sprintf("%04x%060x", 1000-i, 0))
		must(t, os.MkdirAll(string(folder), 0o700))
		must(t, folder.Claim().Jot(runstate.Claim{Granted: true}))
		must(t, os.Chtimes(string(folder.Claim()), time.Time{}, time.Unix(int64(1e9+i), 0)))
		folders = append(folders, folder)
	}
	open, kept, old, newer := folders[0], folders[1], folders[2], folders[3]
	must(t, kept.Workspace().Jot(runstate.Workspace{Path: "/w"}))
	for _, folder := range []runstate.Folder{open, kept, newer} {
		log := folder.Stdout().Writer()
		fmt.Fprint(log, "x")
		must(t, log.Close())
	}

	d.prune(func(run string) bool { return run == open.Run() })
	if open.Stdout().End() != 1 || newer.Stdout().End() != 1 {
		t.Error("an open or a recent run lost its log")
	}
	if !kept.Workspace().Exists() || kept.Stdout().End() != 0 {
		t.Error("an old run with a workspace should keep its record, and lose its log")
	}
	if old.Exists() {
		t.Error("an old run is still there")
	}
	if !runstate.Forgotten(d.root, old.Run()) || runstate.Forgotten(d.root, newer.Run()) {
		t.Error("only the deleted run should be remembered as having started")
	}
}

func TestLoginsAreNotedOnceTheyCanBe(t *testing.T) {
	d := &Daemon{root: root.Dir(t.TempDir()), log: slog.Default()}
	d.jotLogins() // Its folder is missing.
	must(t, d.root.Make())
	d.arrange(t.Context(), nil, nil)
	if !runstate.Nodes(d.root).Exists() {
		t.Error("the logins were not noted at the next look")
	}
}
