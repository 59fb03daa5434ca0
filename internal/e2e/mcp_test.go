package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"ocx/internal/client"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/ocxtest"
)

// An mcpClient is the SDK's client, talking to a real `ocx --mcp`.
type mcpClient struct {
	*sdk.ClientSession
	t *testing.T
}

type mcpInputs = map[string]any

func connectMCP(t *testing.T, cmd *exec.Cmd) mcpClient {
	t.Helper()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: cmd}, nil)
	ocxtest.Must(t, err)
	t.Cleanup(func() {
		if err := session.Close(); err != nil {
			t.Errorf("when its input ended, ocx --mcp: %v", err)
		}
	})
	return mcpClient{session, t}
}

// bareMCP starts the server in dir with as little environment as some agents give it.
func bareMCP(t *testing.T, dir string, args ...string) mcpClient {
	t.Helper()
	cmd := exec.Command(ocxtest.Binary, append(args, "--mcp")...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}
	return connectMCP(t, cmd)
}

// lists checks that the tools named in offered are listed, and those in withheld are not.
func (c mcpClient) lists(offered, withheld string) map[string]*sdk.Tool {
	c.t.Helper()
	listed := map[string]*sdk.Tool{}
	for t, err := range c.Tools(c.t.Context(), nil) {
		ocxtest.Must(c.t, err)
		listed[strings.TrimPrefix(t.Name, "ocx_")] = t
	}
	for names, want := range map[string]bool{offered: true, withheld: false} {
		for name := range strings.FieldsSeq(names) {
			if (listed[name] != nil) != want {
				c.t.Errorf("%s: listed is not %v", name, want)
			}
		}
	}
	return listed
}

// call checks that a tool's answer is an error or not, and that its JSON holds each of the parts.
func (c mcpClient) call(name string, in mcpInputs, isError bool, parts ...string) {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &sdk.CallToolParams{Name: "ocx_" + name, Arguments: in})
	if err != nil {
		c.t.Errorf("%s: %v", name, err)
		return
	}
	text := result.Content[0].(*sdk.TextContent).Text
	if result.IsError != isError {
		c.t.Errorf("%s: isError is %v: %s", name, result.IsError, text)
	}
	for _, part := range parts {
		if !strings.Contains(text, part) {
			c.t.Errorf("%s: no %s in %s", name, part, text)
		}
	}
}

func TestMCPOffersWhatTheCallerMayUse(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	admin := connectMCP(t, p.Command("--mcp"))
	tools := admin.lists("echo create wiki_edit health logs", "up serve daemon watch attach shell read save unversioned_put")
	for name, changes := range map[string]bool{"create": true, "status": false} {
		schema, err := json.Marshal(tools[name].InputSchema)
		ocxtest.Must(t, err)
		if tools[name].Annotations.ReadOnlyHint == changes || strings.Contains(string(schema), "dry_run") != changes {
			t.Errorf("%s has %+v and %s", name, tools[name].Annotations, schema)
		}
	}
	admin.call("echo", mcpInputs{"word": "héllo <b>"}, false, "héllo <b>", p.Admin)
	admin.call("echo", mcpInputs{"wrod": "x"}, true, `"kind":"invalid"`, "did you mean word")
	admin.call("up", nil, true, `"fix":"at a command line: ocx up"`)
	admin.call("wiki_edit", mcpInputs{"name": "Notes", "old": "", "new": "x", "dry_run": true}, false, `"changes":["write the wiki page Notes"]`)
	admin.call("wiki_read", mcpInputs{"name": "Notes"}, true, `"kind":"not_found"`)
	// The pattern is a file on this side, and the wait is on this side too.
	admin.call("create", mcpInputs{"objective": "Go", "pattern": p.Pattern(p.Shell("true")), "wait": true}, false, `"outcome":"exited"`)

	reader := connectMCP(t, p.Command("--mcp", p.AddUser("rita", "oj2")))
	reader.lists("thread wiki_read", "create wiki_edit")
	reader.call("create", mcpInputs{"objective": "Go"}, true, `"kind":"refused"`, `"fix":"ask an administrator`)
	bareMCP(t, p.Home, "--server", p.URL).call("echo", mcpInputs{"word": "w"}, false, `"login":""`)

	p.Crash()
	away := connectMCP(t, p.Command("--mcp"))
	ocxtest.Contains(t, away.InitializeResult().Instructions, "no answer from "+p.URL)
	away.lists("echo create", "up read")
	away.call("echo", mcpInputs{"word": "w"}, true, `"kind":"unavailable"`)
	p.Start()
	away.call("echo", mcpInputs{"word": "w"}, false)
}

func TestMCPTakesDiscoverBeforeInitialize(t *testing.T) {
	t.Parallel()
	cmd := ocxtest.New(t).Command("--mcp")
	stdin, err := cmd.StdinPipe()
	ocxtest.Must(t, err)
	stdout, err := cmd.StdoutPipe()
	ocxtest.Must(t, err)
	ocxtest.Must(t, cmd.Start())
	defer ocxtest.Kill(cmd)
	answers := bufio.NewReader(stdout)
	const meta = `{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},` +
		`"io.modelcontextprotocol/clientInfo":{"name":"c","version":"1"}}}`
	for _, step := range [][4]string{
		{`"probe"`, "server/discover", meta, "-32601"},
		{"0", "initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"c","version":"1"}}`, "no server is known"},
		{"1", "tools/list", "{}", "ocx_echo"},
	} {
		fmt.Fprintf(stdin, `{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`+"\n", step[0], step[1], step[2])
		answer, err := answers.ReadString('\n')
		ocxtest.Must(t, err)
		ocxtest.Contains(t, answer, `"id":`+step[0], step[3])
	}
}

func TestMCPWorksInACheckout(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	dana := p.AddUser("dana", "goi")
	credentials, err := client.ReadCredentials(strings.TrimPrefix(dana, "--credentials="))
	ocxtest.Must(t, err)
	remote := strings.Replace(p.URL, "//", "//dana:"+credentials.Password+"@", 1)
	clone := func() *fossiltest.Dir {
		d, file := fossiltest.NewDir(t), filepath.Join(t.TempDir(), "clone.fossil")
		d.User = "dana"
		d.Run("clone", "--save-http-password", "--no-open", remote, file)
		d.Run("open", file)
		return d
	}
	d := clone()
	d.Write("ocx-tests.json", `{"tests": [{"name": "greets", "command": ["grep", "hello", "a.txt"]}]}`)
	agent := bareMCP(t, d.Path, dana)
	agent.lists("context find read edit test save", "create")
	save := mcpInputs{"title": "Greet", "intent": "asked", "expression": "a.txt", "demonstrates": "greets"}

	var edits sync.WaitGroup
	for i := range 8 {
		edits.Go(func() {
			agent.call("edit", mcpInputs{"path": "a.txt", "old": "", "new": fmt.Sprintln("line", i)}, false)
		})
	}
	edits.Wait()
	agent.call("read", mcpInputs{"path": "a.txt"}, false, `"lines":8`)
	agent.call("test", nil, true, `"why":"exit status 1"`)
	agent.call("save", save, true, "have not passed", "greets")
	agent.call("edit", mcpInputs{"path": "a.txt", "old": "line 3", "new": "hello"}, false)
	agent.call("find", mcpInputs{"text": "hello", "path": "a.txt"}, false, `"total":1`)
	agent.call("test", mcpInputs{"name": "greets"}, false)
	agent.call("context", nil, false, `"login":"dana"`, `"branch":"trunk"`, `"changed":2`, `"passed":true`)
	agent.call("save", save, false, `"committed":true`, `"sender":"dana"`)
	if _, sender, branch := p.Checkin("Greet\n\nIntent: asked\nExpression: a.txt\nDemonstrates: greets"); sender != "dana" || branch != "trunk" {
		t.Errorf("the check-in is from %q, on %q", sender, branch)
	}
	agent.call("save", save, false, `"committed":false`)

	clone().Commit(map[string]string{"b.txt": "another's"})
	d.Write("c.txt", "mine")
	agent.call("test", nil, false)
	agent.call("save", save, true, `"kind":"conflict"`, "fossil update")
}

func TestMCPFindsTheGateWithNoEnvironment(t *testing.T) {
	t.Parallel()
	p := ocxtest.Up(t)
	run := p.Do("create", "Find the gate.", "--pattern", p.Pattern(p.Checkout(`mkfifo /tmp/answered
		ask() { printf '{"jsonrpc":"2.0","id":%s,"method":"%s","params":%s}\n' "$@"; }
		{
			ask 1 initialize '{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"c","version":"1"}}'
			ask 2 tools/list {}
			ask 3 tools/call '{"name":"ocx_context"}'
			cat /tmp/answered
		} | env -i HOME="$HOME" PATH="$PATH" ocx --mcp | { head -n 3; : > /tmp/answered; }`)))
	output := p.Output(run)
	ocxtest.Contains(t, output, `"objective":"Find the gate."`, `"branch":"run-`+run[:8], `"ocx_save"`, `"ocx_post"`)
	for _, name := range []string{"ocx_unversioned_put", "ocx_health"} {
		if strings.Contains(output, name) {
			t.Errorf("a run is offered %s", name)
		}
	}
}
