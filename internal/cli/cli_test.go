package cli_test

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"syscall"
	"testing"

	"ocx/internal/api"
	"ocx/internal/cli"
	"ocx/internal/tool"
)

type createInput struct {
	Objective string   `json:"objective" text:"true" doc:"what to do"`
	Pattern   string   `json:"pattern" arg:"flag"`
	Login     string   `json:"login,omitempty" alias:"node"`
	With      []string `json:"with,omitempty"`
	Wait      bool     `json:"wait,omitempty"`
	Page      string   `json:"page,omitempty" arg:"hidden"`
}

func (in *createInput) Prepare(context.Context, string) error {
	if in.Pattern == "file" {
		in.Page = "read here"
	}
	return nil
}

type created struct {
	createInput
	FollowedAt string `json:"followed_at,omitempty"`
}

func (c *created) Follow(_ context.Context, call *tool.Call, _ tool.Remote, in createInput) error {
	if in.Wait {
		call.Progress("waiting")
		c.FollowedAt += call.Door
	}
	return nil
}

func (c created) Failed() bool { return c.Objective == "fail" }

func create(_ context.Context, call *tool.Call, in createInput) (created, error) {
	return created{createInput: in}, call.Change("post the run", func() error {
		if in.Objective == "refuse" {
			return tool.Errorf(tool.Conflict, "not now").WithFix("ocx status")
		}
		return nil
	})
}

type secretInput struct {
	Value  string `json:"value" arg:"stdin"`
	Remove bool   `json:"remove,omitempty"`
}

func (in secretInput) NeedsStdin() bool { return !in.Remove }

type botInput struct {
	Names  []string `json:"names" arg:"optional"`
	Server string   `json:"server,omitempty"`
}

func same[In any](_ context.Context, _ *tool.Call, in In) (In, error) { return in, nil }

type said struct {
	Said string `json:"said"`
}

func (s said) Show(page *tool.Page) { page.Good("%s", s.Said) }

// up is ready, and then serves until it gets the signal that it sends itself.
func up(ctx context.Context, call *tool.Call, _ struct{}) (said, error) {
	call.Ready(said{"ready in " + call.Root})
	if err := syscall.Kill(os.Getpid(), syscall.SIGTERM); err != nil {
		return said{}, err
	}
	<-ctx.Done()
	return said{"ended"}, nil
}

func relay(ctx context.Context, call *tool.Call, _ struct{}) (out created, err error) {
	remote, err := call.Remote()
	if err != nil {
		return out, err
	}
	return out, remote.Call(ctx, "create", createInput{Objective: "refuse"}, nil)
}

var tools = []*tool.Tool{
	tool.Define(tool.Spec{Name: "up", Group: "Start", Doc: "Start. And go on.", Where: tool.Host}, up),
	tool.Define(tool.Spec{Name: "create", Group: "Runs", Doc: "Send a run.", Changes: true}, create),
	tool.Define(tool.Spec{Name: "secret", Group: "Runs"}, same[secretInput]),
	tool.Define(tool.Spec{Name: "bot_create", Group: "Bots"}, same[botInput]),
	tool.Define(tool.Spec{Name: "relay", Group: "Bots", Where: tool.Checkout}, relay),
}

// serve names a server of the tools in OCX_SERVER.
func serve(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		api.Write(w, api.Answer(r, tools, path.Base(r.URL.Path), &tool.Call{}))
	}))
	t.Cleanup(server.Close)
	t.Setenv("OCX_SERVER", server.URL)
	t.Setenv("OCX_CREDENTIALS", "")
	t.Setenv("OCX_ROOT", t.TempDir())
}

type example struct {
	line, stdin    string
	status         int
	stdout, stderr string // a part of each; if empty, there must be none
}

func check(t *testing.T, examples ...example) {
	t.Helper()
	for _, e := range examples {
		var stdout, stderr bytes.Buffer
		status := cli.Main(t.Context(), strings.Fields(e.line), cli.Options{
			Tools: tools, Version: "1.2", Stdin: strings.NewReader(e.stdin), Stdout: &stdout, Stderr: &stderr,
		})
		holds := func(got *bytes.Buffer, want string) bool {
			return strings.Contains(got.String(), want) && (want != "" || got.Len() == 0)
		}
		oneLine := !strings.HasPrefix(e.line, "--json") || strings.Count(stdout.String(), "\n") == 1
		if status != e.status || !holds(&stdout, e.stdout) || !holds(&stderr, e.stderr) || !oneLine {
			t.Errorf("ocx %s: status %d, want %d\nstdout %q\n  want %q\nstderr %q\n  want %q",
				e.line, status, e.status, &stdout, e.stdout, &stderr, e.stderr)
		}
	}
}

func TestInputs(t *testing.T) {
	serve(t)
	check(t,
		example{line: "--json create x --pattern file --node n --with a,b --with=c",
			stdout: `{"ok":true,"tool":"create","result":{"objective":"x","pattern":"file","login":"n","with":["a,b","c"],"page":"read here"}}`},
		example{line: "create --pattern p --json -- --x", stdout: `"objective":"--x"`},
		example{line: "create x --pattern --json", stdout: "pattern    --json"},
		example{line: "--json create - --pattern p", stdin: "\uFEFFa\r\nb\r\n", stdout: `"objective":"a\nb\n"`},
		example{line: "--json secret", stdin: "key\r\n", stdout: `"value":"key"`},
		example{line: "--json secret --remove", stdin: "unread", stdout: `"value":""`},
		example{line: "--json --root create bot create a b --server own", stdout: `{"names":["a","b"],"server":"own"}`},
		example{line: "--json bot_create", stdout: `"tool":"bot_create"`},
		example{line: "--json bot-create", stdout: `"tool":"bot_create"`},
	)
}

func TestWrongUsage(t *testing.T) {
	serve(t)
	check(t,
		example{line: "craete x", status: 2, stderr: "did you mean create?"},
		example{line: "--json craete", status: 2, stdout: `{"ok":false,"tool":"craete","kind":"not_found"`},
		example{line: "--json", status: 2, stdout: "no tool is named"},
		example{line: "create --nope --json", status: 2, stdout: `"kind":"invalid"`},
		example{line: "create", status: 2, stderr: "needs OBJECTIVE: what to do\nNothing was changed."},
		example{line: "create x", status: 2, stderr: "needs --pattern"},
		example{line: "create x --pattern", status: 2, stderr: "needs an argument"},
		example{line: "create x y --pattern p", status: 2, stderr: "needs quotes"},
		example{line: "create x --patern p", status: 2, stderr: "did you mean --pattern?"},
		example{line: "create -item", status: 2, stderr: "goes after --"},
		example{line: "create ---", status: 2, stderr: "goes after --"},
		example{line: "create x --pattern p --page y", status: 2, stderr: "no flag"},
		example{line: "create \xff --pattern p", status: 2, stderr: "not UTF-8"},
		example{line: "create - --pattern p", stdin: strings.Repeat("a", tool.MaxText+1), status: 2, stderr: "longer than 4 MiB"},
		example{line: "secret hunter2", status: 2, stderr: "never from the command line"},
		example{line: "secret -R file --server x", status: 2, stderr: "cannot go with --server"},
	)
}

func TestAnswers(t *testing.T) {
	serve(t)
	check(t,
		example{line: "create x --pattern p --wait", stdout: "followed_at  cli\n", stderr: "waiting\n"},
		example{line: "--json create x --pattern p --wait", stdout: `"followed_at":"cli"`},
		example{line: "--json create fail --pattern p", status: 1, stdout: `"ok":true`},
		example{line: "create refuse --pattern p", status: 1, stderr: "ocx: not now\nNothing was changed.\nFix  ocx status\n"},
		example{line: "--json create refuse --pattern p", status: 1, stdout: `"kind":"conflict","stopped":"not now","fix":"ocx status"}`},
		example{line: "--dry-run create refuse --pattern p --wait", stdout: "this would:\n  - post the run\n"},
		example{line: "--json create refuse --pattern p --dry_run", stdout: `"dry_run":true,"changes":["post the run"]}`},
		example{line: "relay", status: 1, stderr: "not now"},
		example{line: "relay --dry-run", stdout: "Dry run"},
		example{line: "up --root /r", stdout: "ready in /r\nended\n"},
		example{line: "--json up --root /r", stdout: `{"ok":true,"tool":"up","result":{"said":"ready in /r"}}`},
	)
	t.Setenv("OCX_SERVER", "")
	t.Chdir(t.TempDir())
	check(t, example{line: "create x --pattern p", status: 1, stderr: "Fix  ocx up"})
}

func TestHelp(t *testing.T) {
	check(t,
		example{line: "", stdout: "the first step"},
		example{line: "help", stdout: "Start\n  up          Start.\n\nRuns\n  create      Send a run.\n"},
		example{line: "--help", stdout: "-R FILE"},
		example{line: "create --help", stdout: "what to do; - reads standard input"},
		example{line: "help bot create", stdout: "ocx bot-create [NAMES...]"},
		example{line: "help craete", status: 2, stderr: "did you mean create?"},
		example{line: "--version", stdout: "ocx 1.2\n"},
		example{line: "__complete bot", stdout: "bot-create", stderr: "Completion ended"},
	)
}

func TestRepositoryFile(t *testing.T) {
	var stdout, stderr bytes.Buffer
	var open string
	status := cli.Main(t.Context(), strings.Fields("-R r.fossil create x --pattern p --wait"), cli.Options{
		Tools: tools, Stdout: &stdout, Stderr: &stderr,
		Direct: func(_ context.Context, file string) (*tool.Call, func(), error) {
			open = file
			return &tool.Call{}, func() { open += " closed" }, nil
		},
	})
	if status != 0 || open != "r.fossil closed" || !strings.Contains(stdout.String(), "followed_at  cli") {
		t.Errorf("status %d, file %q\n%s%s", status, open, &stdout, &stderr)
	}
}

func BenchmarkMain(b *testing.B) {
	var out bytes.Buffer
	opts := cli.Options{Tools: tools, Stdout: &out, Direct: func(context.Context, string) (*tool.Call, func(), error) {
		return &tool.Call{}, func() {}, nil
	}}
	for b.Loop() {
		out.Reset()
		if status := cli.Main(b.Context(), []string{"--json", "-R", "r", "create", "x", "--pattern", "p"}, opts); status != 0 {
			b.Fatal(&out)
		}
	}
}
