package orca

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fleet"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder saves files as an editor on Windows might.
func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), 0o600))
	}
	return dir
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestRead(t *testing.T) {
	im, err := Read(t.Context(), folder(t, map[string]string{
		"defaults.yaml":            "rules: [kit:mail, kit:tabs]\nskills:\n",
		"skills.yaml":              "sources:\n  - name: gone\n    repo: ./nowhere\n",
		"rules/Scope.MD":           "Stay in api/.\n",
		"skills/deploy/SKILL.md":   "Deploy.\n",
		"skills/deploy/logo.png":   "\x00",
		"bots/bot-father/bot.yaml": "harness: codex\n",
		"bots/Api/duty.md":         "Mend\nthings.\n",
		"bots/Api/sessions.yaml":   "",
		"bots/Api/bot.yaml": `
harness: Claude
charter: |
  Keeps the API.
  No more.
colour: red
paused: no
rules: scope
skills: [deploy, "kit:obk-grooming", "kit:obk-tdd", "gone:pdf"]
allow: ["Bash(go test:*)", "Bash(/opt/bin/obk up:*)", "Bash(gh:*)"]
temp_roles: {tester: {cap: 2}}
sessions:
  - main
  - &big {name: daily, model: opus, context: 1M, extra_args: --max-turns 5, work_dir: x}
  - <<: *big
    name: nightly
    prompt_file: duty.md
    mood: x
`,
	}))
	must(t, err)
	daily := fleet.Session{Prompt: waitingDuty, Model: "opus", Context: 1_000_000, ExtraArgs: []string{"--max-turns=5"}}
	nightly := daily
	nightly.Prompt = "Mend\nthings."
	want := fleet.Import{
		Shared:  fleet.Shared{Rules: []string{"mail"}},
		Rules:   map[string]string{"imported-scope": "Stay in api/.\n"},
		Sources: map[string]fleet.Source{"imported": {Files: map[string]string{"deploy/SKILL.md": "Deploy.\n"}}},
		Homes:   map[string]string{"api": "bots/Api"},
		Bots: map[string]fleet.Bot{"api": {
			Harness: "claude", Charter: "Keeps the API.\nNo more.", Rules: []string{"imported-scope"}, Skills: []string{"imported:deploy", "grooming"},
			Allow: []string{"Bash(go test:*)"}, TempRoles: map[string]fleet.Role{"tester": {Cap: 2}},
			Sessions: map[string]fleet.Session{"main": {Prompt: waitingDuty}, "daily": daily, "nightly": nightly},
		}},
		LeftOut: im.LeftOut,
	}
	if diff := cmp.Diff(want, im); diff != "" {
		t.Error(diff)
	}
	holds(t, strings.Join(im.LeftOut, "\n"), "kit:tabs", "source gone", "gone:pdf", "logo.png", "bot-father", `"colour"`, `nightly: the unknown key "mood"`,
		"kit:obk-tdd", "obk up", "gh with any arguments", "work_dir")
}

func TestReadTellsEveryFault(t *testing.T) {
	dir := folder(t, map[string]string{
		"bots/a/bot.yaml": "harness: claude\n\tcharter: x\n",
		"bots/b/bot.yaml": "harness: claude\nsessions: [x, x]\n",
		"bots/c/bot.yaml": "harness: claude\nsessions: {x: {prompt_file: link}, y: {prompt_file: pipe}}\n",
		"bots/d/bot.yaml": "",
		"bots/e/bot.yaml": "charter: caf\xe9\n",
	})
	must(t, os.Symlink(filepath.Join(folder(t, map[string]string{"key": "private"}), "key"), filepath.Join(dir, "bots/c/link")))
	must(t, syscall.Mkfifo(filepath.Join(dir, "bots/c/pipe"), 0o600))
	_, err := Read(t.Context(), dir)
	if err == nil {
		t.Fatal("no fault was found")
	}
	holds(t, err.Error(), "bots/a/bot.yaml: yaml: line 2", "bots/b/bot.yaml: line 2", "session x: prompt_file", "pipe must be a plain file", "bots/d/bot.yaml: give", "not UTF-8")
}
