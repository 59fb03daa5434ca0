//go:build long

package e2e

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ocx/internal/client"
	"ocx/internal/fossil/artifact"
	"ocx/internal/fossil/bundle"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/fossil/xfer"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

// memoryCap is what each process may have, the server's children too. It is less than the largest inputs that are taken.
const memoryCap = 256 << 20

// A squeezed project is one whose server and commands run under memoryCap.
type squeezed struct {
	*ocxtest.Project
	t     *testing.T
	admin client.Credentials
}

func (s squeezed) command(args ...string) *exec.Cmd {
	cmd := s.Command(args...)
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", fmt.Sprintf(`ulimit -d %d && exec "$@"`, memoryCap>>10), "sh"}, cmd.Args...)
	return cmd
}

// ocx returns what a command says, which must stop.
func (s squeezed) ocx(stdin io.Reader, args ...string) string {
	cmd := s.command(args...)
	cmd.Stdin = stdin
	out, err := cmd.CombinedOutput()
	if err == nil || bytes.Contains(out, []byte("goroutine ")) {
		return fmt.Sprintf("no refusal (%v): %.100s", err, out)
	}
	return string(out)
}

// post returns the answer to a request that states that length, or none if it is -1.
func (s squeezed) post(path, contentType string, length int64, body io.Reader) string {
	r, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.URL+path, body)
	ocxtest.Must(s.t, err)
	r.ContentLength = length
	r.Header.Set("Content-Type", contentType)
	r.Header.Set("Accept", "application/json, text/event-stream")
	if !strings.Contains(path, "/node/") {
		r.SetBasicAuth(s.admin.Login, s.admin.Password)
	}
	conn, err := net.Dial("tcp", r.URL.Host)
	ocxtest.Must(s.t, err)
	defer conn.Close()
	ocxtest.Must(s.t, conn.SetDeadline(time.Now().Add(2*time.Minute)))
	// An http.Client would report the write that the refusal cuts short, and not the refusal.
	go func() { _ = r.Write(conn) }()
	response, err := http.ReadResponse(bufio.NewReader(conn), r)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body) // The server may hang up on the rest.
	return artifact.Unescape(string(answer))
}

func (s squeezed) send(path, contentType string, body []byte) string {
	return s.post(path, contentType, int64(len(body)), bytes.NewReader(body))
}

// run returns the words with which a run ends.
func (s squeezed) run(layers protocol.Layers) string {
	return artifact.Unescape(s.Nth(s.Send(layers), protocol.KindEnded, 1).Words)
}

// toGate returns what a run is told when its standard input is piped to its gate.
func (s squeezed) toGate(source, path, contentType string, sets ...string) string {
	return s.run(s.SignedIn(fmt.Sprintf(`%s | curl -sS -X POST -T - -H 'Content-Type: %s' "$OCX_SERVER%s"`, source, contentType, path), sets...))
}

// huge returns the path of a file of 8 GiB that takes no room.
func (s squeezed) huge(name string) string {
	path := s.Write(name, "{")
	ocxtest.Must(s.t, os.Truncate(path, 8<<30))
	return path
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte("A"), len(p))), nil }

// bomb returns a sync body that states one size, and inflates to twice memoryCap. Since a flush starts
// a new block, one MiB is compressed and its blocks are repeated.
func bomb(stated uint32) []byte {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write(make([]byte, 1<<20)) // A buffer takes every write.
	_ = w.Flush()
	header, blocks := packed.Bytes()[:2], packed.Bytes()[2:]
	return slices.Concat(binary.BigEndian.AppendUint32(nil, stated), header, bytes.Repeat(blocks, 2*memoryCap>>20))
}

func gzipBomb() []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(make([]byte, 1<<20)) // A buffer takes every write.
	_ = w.Close()
	return bytes.Repeat(packed.Bytes(), 2*memoryCap>>20)
}

func TestLimitsRefuseUnderACapOnMemory(t *testing.T) {
	t.Parallel()
	s := squeezed{Project: ocxtest.New(t), t: t}
	s.Serve(s.command("--json", "up", "--listen", "127.0.0.1:0"), s.Project)
	s.Repo = fossiltest.Open(t, s.Repository)
	var err error
	s.admin, err = client.ReadCredentials(s.Credentials)
	ocxtest.Must(t, err)

	const tools, jsonType, formType = protocol.ToolPath + "/", "application/json", "application/x-www-form-urlencoded"
	nodeSync, text, large := tools+client.NodeRoute("sync"), strings.Repeat, int64(8<<30)
	thread := s.Push(s.Admin, ocxtest.Forum(s.Admin, "", "A thread."))
	file := []byte(text("a line of a file\n", 1<<12))
	source, target := artifact.Hash(file), artifact.Hash(nil)
	s.Sync(s.Admin, xfer.File(source, file))
	// Each delta copies 64 KiB again and again. The first claims 4 GiB, and the second just what a file may hold.
	delta, fullDelta := []byte("3~~~~~\n"+text("G00@0,", 4096)+"0;"), []byte("G0000\n"+text("G00@0,", 4096)+"0;")
	push := func(delta []byte) []byte {
		return xfer.Encode([]xfer.Card{
			{Name: "push", Args: []string{text("a", 40), s.Repo.ProjectCode()}},
			{Name: "file", Args: []string{target, source, fmt.Sprint(len(delta))}, Payload: delta},
		})
	}
	printing := func(data []byte) string { return "echo " + base64.StdEncoding.EncodeToString(data) + " | base64 -d" }
	bundled := func(items ...bundle.Item) io.Reader {
		data, err := bundle.Write(t.Context(), s.Repo.ProjectCode(), items)
		ocxtest.Must(t, err)
		return strings.NewReader(base64.StdEncoding.EncodeToString(data))
	}
	inCheckout := func(script string) string { return s.run(s.Checkout("(" + script + ") 2>&1")) }
	question := func(inputs ...string) string {
		return s.ocx(nil, append([]string{"post", thread, "Which?", "--for", s.Admin}, inputs...)...)
	}
	task := func(tests int, output string) string {
		markdown := "Do it.\n## Settings\n```json\n{\"version\": 1}\n```\n"
		for i := range tests {
			markdown += fmt.Sprintf("## Test t%d\n```sh\ntrue\n```\n```\n%s\n```\n", i, output)
		}
		return s.ocx(nil, "battery", "--list", "--task", s.Write("task.md", markdown))
	}
	s.Write("orca/bots/a/charter.md", "")
	s.huge("orca/bots/a/bot.yaml")

	for _, c := range []struct {
		input, want string
		give        func() string
	}{
		{"an endless post", "longer than 4 MiB", func() string { return s.ocx(endless{}, "post", thread, "-") }},
		{"an endless objective", "longer than 4 MiB", func() string { return s.ocx(endless{}, "create", "-", "--pattern", "run/shell") }},
		{"an endless secret", "longer than 4 MiB", func() string { return s.ocx(endless{}, "secret", "key") }},
		{"a long secret", "to 64K", func() string { return s.ocx(io.LimitReader(endless{}, 65<<10), "secret", "key") }},
		{"an endless bundle", "longer than 4 MiB", func() string { return s.ocx(endless{}, "sync", "--bundle", "-") }},
		{"an endless line for MCP", "line", func() string { return s.ocx(io.MultiReader(strings.NewReader(`"`), endless{}), "--mcp") }},
		{"an endless pattern", "limit of 256K", func() string { return s.ocx(nil, "create", "x", "--pattern", "/dev/zero") }},
		{"a huge pattern", "limit of 256K", func() string { return s.ocx(nil, "create", "x", "--pattern", s.huge("p.json")) }},
		{"a deep pattern", "limit of 64", func() string {
			return s.ocx(nil, "create", "x", "--pattern", s.Write("deep.json", text(`{"a":`, 9000)+"1"+text("}", 9000)))
		}},
		{"huge credentials", "a small file", func() string { return s.ocx(nil, "status", "--credentials", s.huge("c.json")) }},
		{"huge settings", "limit of 256K", func() string {
			return s.ocx(nil, "daemon", "--credentials", s.Credentials, "--root", strings.TrimSuffix(s.huge("r/settings/node.json"), "/settings/node.json"))
		}},
		{"a huge bot.yaml", "at most 256K", func() string { return s.ocx(nil, "fleet", "import", "orca") }},
		{"a long query", "limit of 4K", func() string { return s.ocx(nil, "search", text("word ", 1<<10)) }},
		{"many hits", "1 to 200", func() string { return s.ocx(nil, "search", "word", "--limit", "201") }},
		{"many options", "limit of 50", func() string { return question(strings.Fields(text("--options=a ", 51))...) }},
		{"many references", "limit of 50", func() string { return question(strings.Fields(text("--references=a ", 51))...) }},
		{"a long option", "limit of 4K", func() string { return question("--options", text("a", 4<<10+1)) }},
		{"a long webhook", "up to 2048 bytes", func() string {
			return s.ocx(strings.NewReader(s.URL+"/"+text("a", 2<<10)), "webhook", s.Admin)
		}},
		{"many steps", "steps", func() string {
			return s.ocx(nil, "create", "x", "--pattern", "run/ollama", "--with", "model=m", "--with", "steps=1000")
		}},
		{"a huge task", "limit of 256K", func() string { return s.ocx(nil, "battery", "--list", "--task", s.huge("huge.md")) }},
		{"a task of many tests", "limit of 40", func() string { return task(41, "a") }},
		{"a task's long output", "2K", func() string { return task(1, text("a", 2<<10+1)) }},
		{"many trials", "between 1 and 1000", func() string { return s.ocx(nil, "battery", "--model", "m", "--trials", "1001") }},
		{"a huge skill", "limit of 2M", func() string {
			s.Write("skills/a/SKILL.md", "---\nname: a\ndescription: A.\n---\n")
			for i := range 20 {
				s.Write(fmt.Sprint("skills/a/", i), text("a", 128<<10))
			}
			script := "git init -q && git add . && git -c user.name=a -c user.email=a@example.org commit -qm a"
			folder := filepath.Dir(s.Write("skills/README", ""))
			ocxtest.Must(t, exec.Command("sh", "-c", `cd "$0" && `+script, folder).Run())
			return s.ocx(nil, "source", "add", "team", "file://"+folder)
		}},
		{"an endless file to put", "longer than 4 MiB", func() string { return s.ocx(endless{}, "unversioned-put", "a", "-") }},
		{"a long audit", "16K", func() string { return s.ocx(nil, "audit", "trunk", "pass", text("a", 17<<10), "the spec") }},
		{"a bundle that inflates", "the limit is", func() string {
			return s.ocx(bundled(bundle.Item{Hash: target, Data: make([]byte, 65<<20)}), "sync", "--bundle", "-")
		}},
		{"a bundle of many artifacts", "more than 20000", func() string {
			items := make([]bundle.Item, 20_001)
			for i := range items {
				items[i] = bundle.Item{Hash: fmt.Sprintf("%040x", i), Data: []byte("a")}
			}
			return s.ocx(bundled(items...), "sync", "--bundle", "-")
		}},

		{"long headers", "Header Fields Too Large", func() string { return s.send(tools+"post", text("a", 70<<10), nil) }},
		{"a long post", "limit of 4M", func() string {
			return s.send(tools+"post", jsonType, fmt.Appendf(nil, `{"to":%q,"text":%q}`, thread, text("a", 4<<20+1)))
		}},
		{"a long bundle", "limit of 5M", func() string {
			return s.send(tools+"sync", jsonType, fmt.Appendf(nil, `{"bundle":%q}`, text("AAAA", 5<<20/3+1)))
		}},
		{"an endless call of an app", "limit of 8M", func() string { return s.post(tools+"app/a", jsonType, -1, endless{}) }},
		{"an endless registration", "16384 bytes", func() string {
			return s.post("/oauth/register", jsonType, -1, io.MultiReader(strings.NewReader(`"`), endless{}))
		}},
		{"a huge call", "larger than 8 MiB", func() string { return s.post(tools+"post", jsonType, large, endless{}) }},
		{"an endless call", "larger than 8 MiB", func() string { return s.post(tools+"post", jsonType, -1, endless{}) }},
		{"an endless form", "larger than 8 MiB", func() string { return s.post(tools+"post?json=true", formType, -1, endless{}) }},
		{"an endless call of MCP", "exceeds", func() string { return s.post("/mcp", jsonType, -1, endless{}) }},
		{"a deep call", "more than 64 deep", func() string { return s.send(tools+"post", jsonType, []byte(text("[", 1<<20))) }},
		{"a huge sync", "at most 512 MiB", func() string { return s.post("/xfer", xfer.TypeDebug, large, endless{}) }},
		{"an endless sync", "Content-Length", func() string { return s.post("/xfer", xfer.TypeDebug, -1, endless{}) }},
		{"a sync that inflates", "at most 512 MiB", func() string { return s.send("/xfer", xfer.TypeCompressed, bomb(4<<30-1)) }},
		{"a fetch that inflates", "at most 16 MiB", func() string {
			return s.send("/git/git-upload-pack", "application/x-git-upload-pack-request", gzipBomb())
		}},

		{"nobody's huge sync", "limited to 4M", func() string { return s.post(nodeSync, xfer.TypeDebug, large, endless{}) }},
		{"nobody's endless sync", "limited to 4M", func() string { return s.post(nodeSync, xfer.TypeDebug, -1, endless{}) }},
		{"nobody's sync that inflates", "limited to 4M", func() string { return s.send(nodeSync, xfer.TypeCompressed, bomb(2*memoryCap)) }},
		{"nobody's sync that hides its size", "does not inflate", func() string { return s.send(nodeSync, xfer.TypeCompressed, bomb(100)) }},
		{"nobody's sync of many words", "limit of", func() string { return s.send(nodeSync, xfer.TypeDebug, []byte(text("a\n", 2<<20))) }},
		{"nobody's delta", "took nothing", func() string { return s.send(nodeSync, xfer.TypeDebug, push(fullDelta)) }},

		{"a run's delta", "limit of 256M", func() string { return s.toGate(printing(push(delta)), "/xfer", xfer.TypeDebug) }},
		{"a run's sync that inflates", "limit of 256M for a committed file", func() string { return s.toGate(printing(bomb(1 << 30)[:4096]), "/xfer", xfer.TypeCompressed) }},
		{"a run's huge sync", "limit of 256M for a committed file", func() string {
			return s.run(s.SignedIn(`truncate -s 289M big; curl -sS -X POST -T big -H 'Content-Type: ` + xfer.TypeDebug + `' "$OCX_SERVER/xfer"`))
		}},
		{"a run's long call", "limit of 32 MiB", func() string { return s.toGate("head -c 400M /dev/zero", tools+"post", jsonType) }},
		{"a run's long call of a service", "limit of 64 MiB", func() string {
			return s.toGate("head -c 400M /dev/zero", "/service/s/", jsonType, `process.services={"s":{"url":"`+s.URL+`"}}`)
		}},
		{"a huge shared file", "cannot be shared", func() string {
			return s.run(s.Shell("truncate -s 8G big", `process.unversioned_files=[{"at":"big","as":"big"}]`))
		}},
		{"a huge file to read, and huge tests", "limit of 16M", func() string {
			return inCheckout("truncate -s 8G ocx-tests.json; ocx read ocx-tests.json; ocx test; rm ocx-tests.json")
		}},
	} {
		if said := c.give(); !strings.Contains(said, c.want) {
			t.Errorf("%s: want %q in: %.600s", c.input, c.want, said)
		}
		if answer := s.Try("status"); !answer.OK {
			t.Fatalf("after %s, the server does not answer: %s", c.input, answer.Stopped)
		}
	}
}
