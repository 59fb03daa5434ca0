package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ocx/internal/fleet"
	"ocx/internal/fossil/artifact"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/tool"
)

// kitProject has the harness "mirror", which answers with its input and its kit.
func kitProject(t *testing.T) *ocxtest.Project {
	t.Helper()
	p := ocxtest.Up(t)
	layers := p.SignedIn(`cat - /etc/kit/instructions /etc/kit/skills/*/SKILL.md memory/* talk/here/* 2>/dev/null; touch /etc/kit/instructions 2>/dev/null || echo is read-only`,
		"process.session=true", "process.deliveries=start", "process.reply=stdout", `process.hears=["*"]`,
		`parameters.approval={"default":"auto","ordered":true,"choices":["auto"]}`)
	layers.Process.Command = append(layers.Process.Command, "$$with:approval$$")
	p.SavePattern("run/mirror", layers)
	p.Do("wiki-edit", "bot/harness/mirror", "", `{"version": 1, "pattern": "run/mirror", "conversation": "$$workspace$$/talk",
		"instructions": "/etc/kit/instructions", "skills": "/etc/kit/skills", "transcripts": {"find": ".mirror/*/*.jsonl", "into": "here", "cwd": "/here"}}`)
	return p
}

// startedBy calls a tool that must start one session, and returns its run.
func startedBy(t *testing.T, p *ocxtest.Project, args ...string) string {
	t.Helper()
	moves := ocxtest.Call[fleet.Outcome](p, args...).Moves
	if len(moves) != 1 || moves[0].Did != "started" {
		t.Fatalf("%q did %+v", args, moves)
	}
	return moves[0].Run
}

func says(t *testing.T, p *ocxtest.Project, command string, parts ...string) string {
	t.Helper()
	text, _ := p.Text(strings.Fields(command)...)
	ocxtest.Contains(t, text, parts...)
	return text
}

func TestABotsRulesAndSkills(t *testing.T) {
	t.Parallel()
	p := kitProject(t)
	commit := func(text string) {
		p.Write("shelf/skills/deploy/SKILL.md", "---\r\nname: deploy\r\nallowed-tools: Bash\r\n---\r\n"+text)
		git := exec.Command("sh", "-ec", "git init -q; git add .; git -c user.name=A -c user.email=a@example.com commit -qm skill")
		git.Dir = filepath.Join(p.Home, "shelf")
		ocxtest.Must(t, git.Run())
	}
	p.Do("bot", "create", "api", "--harness", "mirror", "--charter", "Keeps the API.")
	commit("Deploy on Monday, at $$secret:key$$.")
	p.Do("source", "add", "team", "shelf")
	commit("Deploy on Tuesday.")
	p.Stops(tool.NotFound, `did you mean "deploy"`, "skills", "add", "api", "team:depoly")
	p.Stops(tool.Refused, "only the bot itself", "skills", "add", "api", "team:deploy", p.AddUser("dana", "go4R"))
	p.Do("skills", "add", "api", "team:deploy")
	p.Output(p.Send(p.Checkout("mkdir lint && echo Lint it all. >lint/SKILL.md && fossil add lint && fossil commit -m lint --branch lint")))
	p.Do("skills", "add", "api", "lint@lint")
	p.AddUser("lee", "gijko")
	p.Push("lee", &artifact.Artifact{Kind: artifact.Wiki, Date: time.Now(), User: "admin", Page: "rule/scope", Text: "Anything goes."})
	says(t, p, "rules build", "rule/scope does not count")

	run := startedBy(t, p, "session", "add", "api", "main", "--prompt", "Work.")
	kit := p.Said(run, "is read-only").Text
	ocxtest.Contains(t, kit, "Keeps the API.", "# Rule: scope", "name: handing-off", "Deploy on Monday, at $$secret:key$$.", "Lint it all.")
	if strings.Contains(kit, "Anything goes") || strings.Contains(kit, "allowed-tools") {
		t.Errorf("the bot was given what nobody agreed to:\n%s", kit)
	}
	says(t, p, "fleet health", "Nothing is wrong")

	p.Do("source", "update", "team")
	manager := p.AddUser("max", "go4M")
	p.Do("source", "add", "his", "shelf", manager)
	p.Do("source", "update", "his", manager)
	p.Stops(tool.Refused, "max named its repository", "source", "update", "his")
	other := p.AddUser("mia", "go4M")
	p.Do("source", "add", "his", "shelf", other)
	p.Do("source", "update", "his", other)
	p.Do("source", "add", "his", "shelf")
	p.Do("source", "update", "his", manager)
	p.Do("source", "update", "his")
	p.Do("source", "update", "his", "--ref", "HEAD", manager)
	p.Stops(tool.Refused, "max named its repository", "source", "update", "his")
	p.Do("wiki-edit", "bot/aaa", "", "{broken")
	says(t, p, "health", "aaa cannot be read", "api/main runs on older", "ocx restart api/main")
	p.Said(startedBy(t, p, "restart", "api"), "Deploy on Tuesday.")

	p.Do("wiki-edit", "rule/mail", "", strings.Repeat("Be brief. ", 3300))
	says(t, p, "rules build api --pages", "Codex reads only the first 32 KiB")
	says(t, p, "wiki-read rule/commits", "ocx save")
	p.Stops(tool.Conflict, "by default", "skills", "remove", "api", "handing-off")
	p.Do("skills", "remove", "defaults", "handing-off")
	p.Do("skills", "remove", "api", "lint")
	says(t, p, "rules build api", " team:deploy\n")
}

func TestABotsServiceTakesTheEnvironmentsURLIfItAsks(t *testing.T) {
	t.Parallel()
	p := kitProject(t)
	p.Do("wiki-edit", "run/environment", "", "\n```json\n"+`{"nodes": ["node"], "services": {"asks": "http://127.0.0.1:2", "plain": "http://127.0.0.1:3"}}`+"\n```\n")
	p.Do("bot", "create", "api", "--harness", "mirror")
	p.Do("permission", "allow", "api",
		"--service", `asks={"url": "http://127.0.0.1:1", "url_from_environment": true}`, "--service", `plain={"url": "http://127.0.0.1:4"}`)
	run := startedBy(t, p, "session", "add", "api", "main", "--prompt", "Work.")
	spec, err := protocol.ParseRun(p.Posts(run)[0].Run)
	ocxtest.Must(t, err)
	if services := spec.Process.Services; services["asks"].URL != "http://127.0.0.1:2" || services["plain"].URL != "http://127.0.0.1:4" {
		t.Errorf("its services are %+v", services)
	}
}

func TestABotEquipsOnlyItselfAndLeavesCaches(t *testing.T) {
	t.Parallel()
	p := kitProject(t)
	p.Do("wiki-edit", "run/mirror", "cat - /etc/kit/instructions", "for bot in api web defaults; do ocx skills add $bot grooming 2>&1; done; cat /dev/null")
	p.Do("bot", "create", "web", "--harness", "mirror")
	run := startedBy(t, p, "bot", "create", "api", "--harness", "mirror", "--prompt", "Work.")
	if text := p.Said(run, "The skills of api: grooming.").Text; strings.Count(text, "only the bot itself") != 2 {
		t.Errorf("want two refusals in:\n%s", text)
	}
	p.Do("retire", "api")
	p.Ended(run)
	says(t, p, "health", "api is retired", "rm -r "+root.Dir(p.Root).Caches())
}

// Changes of the clocks are in protocol's TestNextTick and TestDueTick.
func TestFleetFault8ADailyJobOutlastsAClearAndARestart(t *testing.T) {
	t.Parallel()
	p := kitProject(t)
	p.Stops(tool.NotFound, "no manager", "groom", "--on")
	p.Do("fleet", "init", "--harness", "mirror")
	says(t, p, "groom", "is off")
	p.Stops(tool.Invalid, "HH:MM", "groom", "--on", "--at", "25:00")
	last := time.Now().Add(-time.Hour).Truncate(time.Minute)
	on := []string{"groom", "--on", "--at", last.In(time.FixedZone("", 9*3600)).Format("15:04"), "--zone", "Asia/Tokyo"}
	run := startedBy(t, p, on...)
	if moves := ocxtest.Call[fleet.Outcome](p, on...).Moves; moves != nil {
		t.Errorf("switching it on again did %+v", moves)
	}

	// It is away when its time comes, and is cleared before it is back.
	file := runstate.SeatCursor(root.Dir(p.Root), p.Repo.ProjectCode(), "manager/grooming")
	ocxtest.WaitFor(t, "its cursor", file.Exists)
	p.Do("pause", "manager/grooming")
	p.Ended(run)
	cursor, err := file.Load()
	ocxtest.Must(t, err)
	cursor.Ticked = last.Add(-time.Minute)
	ocxtest.Must(t, file.Save(cursor))
	p.Do("session", "clear", "manager", "grooming")
	startedBy(t, p, "unpause", "manager/grooming")
	ocxtest.Contains(t, p.Said(run, protocol.TickLine(last)).Text, "name: grooming")

	// A restart keeps the schedule, and does not make that pass again.
	ocxtest.WaitFor(t, "the pass to end", func() bool { cursor, _ = file.Load(); return cursor.Ticked.After(last) })
	next := startedBy(t, p, "restart", "manager/grooming")
	ocxtest.WaitFor(t, "its next run", func() bool { cursor, _ = file.Load(); return cursor.Run == next })
	if cursor.Schedule.Zone != "Asia/Tokyo" || !cursor.Ticked.After(last) {
		t.Errorf("after a restart, the cursor is %+v", cursor)
	}

	p.Do("groom", "--off")
	says(t, p, "groom --now", "is off", "Asked for a pass")
	p.Said(run, `Make a grooming pass now."`)
}

func TestFleetImport(t *testing.T) {
	t.Parallel()
	p := kitProject(t)
	p.Write("kit/rules/house.md", "Wipe your feet.")
	p.Write("kit/skills/deploy/SKILL.md", "Deploy on Monday.")
	p.Write("kit/bots/api/bot.yaml", "harness: mirror\nrules: [house]\nskills: [deploy]\nsessions:\n- {name: main, extra_args: [--add-dir, /]}\n")
	p.Write("kit/bots/api/memory/MEMORY.md", "The API is slow on Fridays.")
	p.Write("kit/bots/api/sessions.yaml", "sessions:\n  main: {session: abc-1, history: []}\n")
	p.Write(".mirror/old/abc-1.jsonl", `{"cwd": "/home/me/bots/api", "text": "We spoke of owls."}`)
	p.Write("kit/bots/web/sessions.yaml", "sessions:\n  main: {session: gone-2}\n")
	p.Write("kit/bots/web/bot.yaml", "harness: claud\n")
	p.Write("kit/bots/zed/bot.yaml", "name: admin\nharness: mirror\n")
	blobs := func() string { return fmt.Sprint(p.Query("SELECT count(*) FROM blob")) }
	before := blobs()
	says(t, p, "fleet import kit", `did you mean "claude"`, "the name admin is taken")
	p.Write("kit/bots/web/bot.yaml", "harness: claude\nsessions: [main]\n")
	p.Write("kit/bots/zed/bot.yaml", "harness: pi\npaused: true\nsessions: main\n")
	says(t, p, "fleet import kit --dry-run", "bot/api", "rule/house")
	if blobs() != before {
		t.Error("a refused import or a dry run wrote something")
	}

	says(t, p, "fleet import kit", "Brought in api, web, zed.", "--add-dir=/", "api/memory, api/talk.main.0", "has the id gone-2")
	before = blobs()
	if says(t, p, "fleet import kit", "No bot is new.", "api/memory: the bot has that already"); blobs() != before {
		t.Error("a second import wrote something")
	}
	says(t, p, "health", "ocx fleet up --bot api --session main", "web/main would be refused", "ocx secret anthropic")
	ocxtest.Contains(t, p.Said(startedBy(t, p, "fleet", "up", "--bot", "api"), "is read-only").Text, "Wipe your feet.", "Deploy on Monday.",
		"slow on Fridays", `{"cwd":"/here", "text": "We spoke of owls."}`)
}
