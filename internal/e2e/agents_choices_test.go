//go:build agents

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/tool"
)

func TestAgentTakesModelEffortAndApproval(t *testing.T) {
	models := map[string]string{"anthropic": "claude-sonnet-4-6", "openai": "another-model"}
	forHarnesses(t, append([]harness{codexTask}, sessionHarnesses...), func(t *testing.T, a *agentProject) {
		levels := []string{"ask", "auto"}
		if a.program == "pi" {
			levels = []string{"dangerously-skip"}
		}
		for _, level := range levels {
			// At every level, an agent may use OCX's tools, commit and answer.
			cue := "level-" + level
			scripted, first := make(chan struct{}), echoOverMCP
			first.After = scripted
			a.model.On(cue, first)
			a.send("Work at "+cue+".", "--with", "model="+models[a.service], "--with", "effort=low", "--with", "approval="+level)
			// The rest waits for the run's hash, since a command with a variable in it needs approval.
			a.script(cue, first, modeltest.Step{Shell: "fossil commit --allow-empty -m " + cue})
			close(scripted)
			request := a.answered(cue)
			if request.Model != models[a.service] {
				t.Errorf("the model is %s, want %s", request.Model, models[a.service])
			}
			ocxtest.Contains(t, request.Body, `"effort":"low"`)
			ocxtest.Contains(t, request.Results()[0], "marmalade")
			if _, _, branch := a.Checkin(cue); a.harness != codexTask && branch != a.user() {
				t.Errorf("at %s, the commit is on the branch %q, want %s", level, branch, a.user())
			}
		}
	})
}

func TestAgentWaitsForApprovalOnItsTerminal(t *testing.T) {
	a := upAgent(t, terminalHarnesses[0])
	defer a.explain()
	a.script("the-task", modeltest.Step{Shell: "touch unapproved.txt"})
	a.send("Do the-task.", "--with", "approval=ask")
	ocxtest.Contains(t, nthQuestion(t, a.Project, a.run, 1).Words, "touch unapproved.txt", "2. Yes")
	if activity, results := a.status().Activity, a.asked("the-task").Results(); activity != protocol.Blocked || len(results) > 0 {
		t.Errorf("the run is %s and its command gave %q, want it blocked before the command", activity, results)
	}
}

func TestAgentIsOpenToRExceptAtHome(t *testing.T) {
	a := upAgent(t, claudeCode)
	defer a.explain()
	pushWikiPage(a.Project, a.Admin, protocol.EnvironmentPage, fmt.Sprintf(`{"nodes": [%q], "services": {"anthropic": %q}}`, a.Node, a.model.URL))
	create := []string{"create", "Do the-task.", a.AddUser("dana", "gio24R"), "--pattern"}
	// The server stops some at once, and leaves others to the node, which could have allowed them.
	refused := func(args ...string) {
		answer := a.Try(slices.Concat(create, args)...)
		if answer.Kind == tool.Refused {
			return
		}
		var sent struct{ Run string }
		ocxtest.Must(t, json.Unmarshal(answer.Result, &sent))
		if ended, _ := a.Ended(sent.Run); ended.Outcome != protocol.Refused {
			t.Errorf("%q ended as %s, want it refused", args, ended.Summary())
		}
	}
	homes := fmt.Sprintf("sandbox.homes=[%q]", filepath.Dir(a.Write("me/.claude/settings.json", "{}")))
	for _, h := range append([]harness{codexTask}, sessionHarnesses...) {
		refused("run/"+h.name, "--with", "sign_in=home")
		refused("run/"+h.name, "--with", "sign_in=home", "--set", homes)
		refused("run/"+h.name, "--set", homes)
	}
	a.script("the-task")
	a.run = a.Do(append(create, "run/claude")...)
	a.answered("the-task")
}

func TestAgentOnASubscription(t *testing.T) {
	forHarnesses(t, []harness{claudeCode, terminalHarnesses[0]}, func(t *testing.T, a *agentProject) {
		a.Do("secret", a.service, "--remove")
		a.keep("claude-token", providerKey)
		a.script("the-task", a.lookAround())
		a.send("Do the-task.", "--with", "sign_in=subscription")
		request := a.answered("the-task")
		ocxtest.Contains(t, request.Results()[0], "keys: 0")
		ocxtest.Contains(t, request.Header.Get("Authorization"), "Bearer "+providerKey)
		ocxtest.Contains(t, request.Header.Get("Anthropic-Beta"), "oauth-")
		a.checkAccount(a.stop())
	})
}

// A sign-in from the host bypasses the gate, so the agent is only asked whether it has found it.
func TestAgentFindsItsSignInAtHome(t *testing.T) {
	signIns := map[string]struct{ home, file, text, ask, want string }{
		"claude": {".claude", ".claude/.credentials.json",
			`{"claudeAiOauth": {"accessToken": "made-up", "expiresAt": 9999999999999, "scopes": ["user:inference"], "subscriptionType": "max"}}`,
			"claude auth status", `"subscriptionType": "max"`},
		"codex": {".codex", ".codex/auth.json", `{"OPENAI_API_KEY": "made-up"}`, "codex login status 2>&1", "API key configured"},
		"pi": {"auth.json", "auth.json", `{"anthropic": {"type": "api_key", "key": "made-up"}}`,
			"pi auth print-api-key --provider anthropic", "made-up"},
	}
	forHarnesses(t, turnHarnesses, func(_ *testing.T, a *agentProject) {
		s := signIns[a.program]
		a.Do("secret", a.service, "--remove")
		a.Write("me/"+s.file, s.text)
		a.send("Who are you?", "--with", "sign_in=home",
			"--set", fmt.Sprintf("sandbox.homes=[%q]", filepath.Join(a.Home, "me", s.home)),
			"--set", fmt.Sprintf(`process.command=["/bin/sh", "-c", %q]`, s.ask))
		a.said(s.want)
	})
}

// A version 1 pattern binds the program and its sign-in by path, shares the host's network, and has a
// shell read the first line from the terminal.
const version1Agent = `{
  "workspace": [
    {"step": "directory", "at": "$$root$$/$$user$$/$$project$$/$$run$$"},
    {"step": "password"},
    {"step": "clone", "into": "$$workspace$$/clone"},
    {"step": "checkout", "of": "trunk", "into": "$$workspace$$/tree"}
  ],
  "sandbox": {
    "uid": 1000, "gid": 1000, "capabilities": [], "network": true, "own_session": true, "ends_with_node": true,
    "read_only": ["/usr", "/bin", "/lib", "/lib64", "/etc/hosts", "/etc/terminfo", "PROGRAM", "$$release$$"],
    "read_write": ["$$workspace$$"],
    "homes": ["OWNER/.claude", "OWNER/.claude.json"],
    "files": [{"at": "/etc/passwd", "text": "$$user$$:x:1000:1000::$$workspace$$:/bin/sh\n"}],
    "proc": "/proc", "dev": "/dev", "tmp": "/tmp", "workspace_at": "/workspace"
  },
  "limits": {"wall": "30d"},
  "process": {
    "command": ["/bin/sh", "-c", "read -r line && exec PROGRAM --dangerously-skip-permissions \"$1 $line\"", "agent", "On $$node$$, do this:"],
    "cwd": "$$tree$$", "terminal": true, "session": true, "hears": ["*"], "ends": true, "deliveries": "feed", "keep": {"stderr": "1K"},
    "env": {
      "HOME": "$$workspace$$", "USER": "$$user$$", "PATH": "$$release$$:/usr/bin:/bin", "TERM": "xterm-256color",
      "ANTHROPIC_BASE_URL": "MODEL", "HTTPS_PROXY": "MODEL", "NO_PROXY": "127.0.0.1", "ANTHROPIC_AUTH_TOKEN": "made-up",
      "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1"
    }
  }
}`

func TestAgentRunsFromAVersion1Pattern(t *testing.T) {
	a := upAgent(t, terminalHarnesses[0])
	defer a.explain()
	a.Write("me/.claude/settings.json", `{"skipDangerousModePermissionPrompt": true}`)
	a.Write("me/.claude.json", `{"hasCompletedOnboarding": true, "projects": {"/workspace/tree": {"hasTrustDialogAccepted": true}}}`)
	pattern := strings.NewReplacer("PROGRAM", a.installed, "OWNER", filepath.Join(a.Home, "me"), "MODEL", a.model.URL).Replace(version1Agent)

	a.script("first-task", modeltest.Step{Shell: "echo one >notes.txt && fossil add notes.txt && fossil commit -m 'Add notes'"})
	a.run = a.Do("create", "Do the first-task.", "--pattern", a.Write("agent.json", pattern))
	a.answered("first-task")
	if _, sender, branch := a.Checkin("Add notes"); sender != a.user() || branch != "trunk" {
		t.Errorf("the check-in came from %q on the branch %q, want %s on trunk", sender, branch, a.user())
	}
	a.script("second-task", modeltest.Step{Shell: `ocx2 thread "$OCX_RUN"`})
	a.post("Now the second-task.")
	ocxtest.Contains(t, a.answered("second-task").Results()[0], "Answer to first-task.")
}
