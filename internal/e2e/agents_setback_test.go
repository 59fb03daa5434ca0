//go:build agents

package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
)

func TestAgentOutlastsItsProvider(t *testing.T) {
	forHarnesses(t, append(slices.Clone(sessionHarnesses), codexTask), func(t *testing.T, a *agentProject) {
		a.script("the-objective")
		a.model.Trouble(func(modeltest.Request) modeltest.Step { return modeltest.Step{Status: http.StatusUnauthorized} })
		a.send("Here is the-objective.", a.of()...)
		a.said("refused the key")
		a.model.Trouble(func(modeltest.Request) modeltest.Step { return modeltest.Step{Status: 529} })
		a.keep(a.service, "another-made-up-key")
		a.said("It tries again at")
		a.model.Trouble(func(modeltest.Request) modeltest.Step {
			return modeltest.Step{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"3600"}}}
		})
		ocxtest.WaitFor(t, "a wait for the reset", func() bool { return time.Until(a.status().Until) > 50*time.Minute })
		limited := slices.DeleteFunc(a.model.Requests(), func(r modeltest.Request) bool { return r.Aside || r.Status != http.StatusTooManyRequests })
		if len(limited) != 1 {
			t.Errorf("%d calls were made before the reset, want only the one that was told of it", len(limited))
		}
		a.model.Trouble(nil)
		a.Do("resume", a.run)
		ocxtest.Contains(t, a.answered("the-objective").Key(), "another-made-up-key")
	})
}

// of returns what a harness needs besides its objective.
func (a *agentProject) of() []string {
	if a.harness == codexTask {
		return []string{"--of", "trunk"}
	}
	return nil
}

func TestAgentGoesOnInANewConversation(t *testing.T) {
	forHarnesses(t, sessionHarnesses, func(t *testing.T, a *agentProject) {
		a.script("first-task", modeltest.Step{Shell: "touch kept-file; echo POI''SON"})
		a.send("Do the first-task.")
		a.answered("first-task")
		// Claude Code mends a prompt that is too long by itself.
		refuseHistoryWith(a.model, "POISON", "messages.2.content.0: the part is not valid")
		a.script("second-task", modeltest.Step{Shell: "ls"})
		a.post("Now the second-task.")
		mended := a.answered("second-task")
		ocxtest.Contains(t, mended.Results()[0], "kept-file")
		ocxtest.Contains(t, mended.Said(modeltest.User), "Do the first-task.", "Answer to first-task.")
		a.said("new conversation")

		a.script("third-task")
		a.post("Now the third-task.")
		ocxtest.Contains(t, a.answered("third-task").Said(modeltest.Assistant), "Answer to second-task.")
		a.Do("session", "clear", a.run)
		a.script("fourth-task")
		a.post("Now the fourth-task.")
		if said := a.answered("fourth-task").Said(modeltest.Assistant); strings.Contains(said, "third-task") {
			t.Errorf("after a clear, the conversation still holds %q", said)
		}
	})
}

func TestAgentAnswersBesideItsDevServer(t *testing.T) {
	forHarnesses(t, turnHarnesses, func(t *testing.T, a *agentProject) {
		sleep := uniqueSleep()
		server := modeltest.Step{Shell: sleep + " >/dev/null 2>&1 &"}
		if a.harness == claudeCode {
			server = modeltest.Step{Shell: sleep, Background: true}
		}
		a.script("the-server", server)
		a.send("Start the-server.")
		a.answered("the-server")
		a.script("next-task")
		a.post("Now the next-task.")
		ocxtest.Contains(t, a.answered("next-task").Said(modeltest.Assistant), "Answer to the-server.")
		noSurvivor(t, sleep)
		answers := slices.DeleteFunc(a.Posts(a.run), func(p ocxtest.Post) bool { return p.Sender != a.user() })
		if len(answers) != 2 {
			t.Errorf("two posts got the answers %+v", answers)
		}
	})
}

func TestAgentReportsWorkThatEndsInTheBackground(t *testing.T) {
	a := upAgent(t, claudeCode)
	defer a.explain()
	a.script("long-job", modeltest.Step{Shell: "until ocx thread $OCX_RUN | grep -q 'Answer to'; do sleep 0.2; done", Background: true})
	a.script("task-notification")
	a.send("Start the long-job.")
	a.answered("long-job")
	if report := a.said("Answer to task-notification."); strings.Contains(report.Text, "long-job") {
		t.Errorf("the report repeats the first answer: %s", report.Text)
	}
}

func TestAgentThatFailsNamesItsVersion(t *testing.T) {
	forHarnesses(t, turnHarnesses, func(t *testing.T, a *agentProject) {
		a.send("Work.", "--set", `parameters.approval.choices=[{"name":"dangerously-skip","args":["--dropped-flag"]}]`)
		words := a.Said(a.run, "A turn of run").Words
		_, rest, _ := strings.Cut(words, "tested with version ")
		tested, found, _ := strings.Cut(rest, " ")
		if tested == "" || !strings.Contains(found, tested) || !strings.Contains(words, "dropped-flag") {
			t.Errorf("the pattern does not name the installed version as the tested one, or the cause is missing:\n%s", words)
		}
	})
}
