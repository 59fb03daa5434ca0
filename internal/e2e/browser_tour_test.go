//go:build browser

package e2e

import (
	"database/sql"
	"path/filepath"
	"testing"
	"time"

	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/vault"
)

const retrySource = `package upload

// Send uploads one part, and tries again if the link drops.
func Send(ctx context.Context, part Part) error {
	for try := 0; try < 5; try++ {
		if err := put(ctx, part); !temporary(err) {
			return err
		}
		time.Sleep(time.Second)
	}
	return ErrGaveUp
}
`

// standInAgent commits, answers and asks as a coding agent would, with no model.
const standInAgent = `line=$(cat)
case $line in *objective*)
	sed -i 's/time.Sleep(time.Second)/if err := sleep(ctx, backOff(try)); err != nil {\n\t\t\treturn err\n\t\t}/' retry.go
	printf 'package upload\n\n// backOff doubles the wait at each try.\nfunc backOff(try int) time.Duration { return time.Second << try }\n' >backoff.go
	{ fossil addremove; fossil commit --branch "$USER" -m "$COMMENT"; } >/dev/null
	printf 'Uploads now back off, and stop waiting when they are cancelled.\n\n- ~Send~ waits 1, 2, 4, 8 and 16 seconds\n- All **42 tests** pass, three of them new\n\nI have not tried it against the real storage service.\n' | tr '~' '\140';;
*'rate limit'*)
	ocx post $OCX_RUN 'Should a failed upload resume from its last part, or start again?' --for admin \
		--options 'Resume it' --options 'Start again' --stakes 'Resuming needs a new table, and so a migration.' >/dev/null;;
esac`

// TestABrowserToursABusyProject checks the looks of every kind of page.
func TestABrowserToursABusyProject(t *testing.T) {
	p := ocxtest.Up(t)
	ocxtest.Must(t, p.Repo.SetConfig(t.Context(), map[string]string{"project-name": "harbour"}))
	fossiltest.Checkout(t, p.Repo).Commit(map[string]string{"retry.go": retrySource, "ocx-tests.json": `{"tests":[{"name":"t","command":["true"]}]}`})
	p.SavePattern("run/agent", p.Checkout(standInAgent, "process.session=true", "process.deliveries=start", "process.reply=stdout", "limits.tokens=2000000",
		`parameters={"comment":{"default":"Back off between tries of an upload"}}`, "process.env.COMMENT=$$with:comment$$", `process.branches=["$$process_user$$"]`))
	p.SavePattern("run/slow", p.Shell("echo 'ok  harbour/store  1.2s'; sleep 600"))
	p.SavePattern("run/lint", p.Shell("echo 'retry.go:9: undefined: time' >&2; exit 1"))
	p.Push(p.Admin, &artifact.Artifact{Kind: artifact.Wiki, Date: time.Now(), User: p.Admin, Page: "card/tickets",
		Text: `{"title":"Open tickets","find":{"tickets":{"open":true}},"say":"They wait for someone to take them."}`})
	p.Do("audit", "trunk", "pass", "Fine.", "The first code", p.AddUser("dana", "goi"))
	ticket := p.Do("ticket", "Large uploads time out", "Seen with files over **2 GB**.")

	agent := p.Do("create", "Make uploads survive a flaky connection", "--pattern", "run/agent", "--wait")
	tip, _, _ := p.Checkin("Back off between tries of an upload")
	p.Do("create", "Test the new back-off", "--pattern", "run/build", "--of", tip, "--wait")
	p.Do("post", agent, "Good. Mind the rate limit too, and ask me if anything is unclear.", "--wait")
	slow := p.Do("create", "Run the integration tests on Postgres 17", "--pattern", "run/slow")
	p.Started(slow)
	spendOverAMonth(t, p, agent, "large-model")
	spendOverAMonth(t, p, slow, "small-model")

	b := newBrowser(t)
	b.open(p.SignIn)
	b.sees("#waiting", "resume from its last part")
	b.inspect("console")

	failed := p.Do("create", "Lint the upload package", "--pattern", "run/lint")
	p.Ended(failed)
	comparison := ocxtest.Call[struct{ Thread string }](p, "compare", "Retry failed uploads", "--pattern", "run/agent", "--pattern", "run/agent",
		"--with", "1:comment=Wait longer each time", "--with", "2:comment=Double the wait", "--wait").Thread
	tools := protocol.ToolPath + "/"
	for name, path := range map[string]string{
		"busy": tools + "console", "run": tools + "status?run=" + agent, "failed": tools + "status?run=" + failed, "diff": tools + "diff?run=" + agent,
		"comparison": tools + "comparison?thread=" + comparison, "usage": tools + "usage", "new": tools + "create?pattern=run/claude",
		"tools": tools + "list", "tool": tools + "unaudited", "form": tools + "post", "withheld": tools + "up",
		"forum": "/forum", "thread": "/forumpost/" + agent, "timeline": "/timeline", "ticket": "/tktview/" + ticket,
		"wiki": "/wiki?name=run/claude", "checkin": "/info/" + tip,
	} {
		b.open(p.URL + path)
		b.inspect(name)
	}

	// A project that OCX did not make has a skin that knows nothing of it.
	ocxtest.Must(t, p.Repo.SetConfig(t.Context(), map[string]string{"css": "body { font-family: sans-serif }"}))
	b.open(p.URL + tools + "status?run=" + agent)
	b.inspect("other-skin")
}

// spendOverAMonth gives a run the past that a test has no time to live through.
func spendOverAMonth(t *testing.T, p *ocxtest.Project, run, model string) {
	t.Helper()
	db, err := sql.Open("sqlite3", "file:"+filepath.Join(record.Folder(p.Repository), "vault.db")+"?_pragma=busy_timeout(10000)")
	ocxtest.Must(t, err)
	defer db.Close()
	for ago := range 27 {
		size := (ago*ago*int(model[0]) + 5) % 11 * (35 - ago)
		_, err := db.Exec(`INSERT INTO usage (run, attempt, model, day, calls, unmetered, input, output, cache_read, cache_write)
			VALUES (?, 0, ?, ?, ?, 0, ?, ?, ?, 0)`,
			run, model, vault.Day(time.Now().AddDate(0, 0, -ago)), size/10+1, size*130, size*31, size*900)
		ocxtest.Must(t, err)
	}
}
