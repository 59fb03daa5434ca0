//go:build ollama

package modeltest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"ocx/internal/ocxtest"
)

// Ollama is the real program, on a loopback port of its own, with only the models that a test writes.
type Ollama struct {
	URL string

	t testing.TB
}

// StartOllama starts the `ollama` on the PATH, for as long as the test lasts.
func StartOllama(t testing.TB) *Ollama {
	t.Helper()
	home := t.TempDir()
	log, err := os.Create(filepath.Join(home, "log"))
	ocxtest.Must(t, err)
	defer log.Close()
	cmd := exec.Command("ollama", "serve")
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "OLLAMA_HOST=127.0.0.1:0", "OLLAMA_NO_CLOUD=1", "OLLAMA_MAX_LOADED_MODELS=8"}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v; scripts/test-all with_real_ollama installs it", err)
	}
	logged := func() []byte {
		text, _ := os.ReadFile(log.Name()) // It is then as good as empty.
		return text
	}
	t.Cleanup(func() {
		_, _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL), cmd.Wait() // Its runners go too, and it ends badly, as intended.
		if text := logged(); t.Failed() {
			t.Logf("the end of Ollama's log:\n%s", text[max(0, len(text)-4<<10):])
		}
	})
	var address [][]byte
	listening := regexp.MustCompile(`Listening on (127\.0\.0\.1:\d+) `)
	ocxtest.WaitFor(t, "Ollama to listen", func() bool {
		address = listening.FindSubmatch(logged())
		return address != nil
	})
	return &Ollama{URL: "http://" + string(address[1]), t: t}
}

// toolTemplate ends a prompt in one of two words, by whether a tool spoke last. Ollama learns from it
// that the model has tools, and that its calls are in tags.
const toolTemplate = `{{ range .Tools }}{{ .Function }}
{{ end }}{{ $last := "" }}{{ range .Messages }}{{ $last = .Role }}{{ .Role }}: {{ .Content }}
{{ if .ToolCalls }}<tool_call>
{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{ end }}</tool_call>
{{ end }}{{ end }}{{ if eq $last "tool" }}<answered>{{ else }}<asked>{{ end }}`

// AddTalker writes a model that says afterTool when a tool has just answered, and otherwise first.
// Ollama reads a call from text such as <tool_call>{"name": …, "arguments": …}</tool_call>.
// Each byte of a prompt costs a token.
func (o *Ollama) AddTalker(name, first, afterTool string) {
	o.t.Helper()
	next := map[string]string{"<asked>": first, "<answered>": afterTool}
	o.add(name, toolTemplate, tiny{words: []string{"<asked>", "<answered>", first, afterTool}, next: next})
}

// AddToolless writes a model that can chat, but not call tools.
func (o *Ollama) AddToolless(name string) {
	o.t.Helper()
	o.add(name, "{{ .Prompt }}", tiny{})
}

// AddEmbedder writes a model whose vector for a text tells how often it holds each of up to 63 words.
func (o *Ollama) AddEmbedder(name string, words ...string) {
	o.t.Helper()
	o.add(name, "{{ .Prompt }}", tiny{words: words, embeds: true})
}

func (o *Ollama) add(name, template string, model tiny) {
	o.t.Helper()
	file := model.gguf()
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(file))
	o.post("/api/blobs/"+digest, file)
	o.post("/api/create", []byte(encode(object{
		"model": name, "files": object{"tiny.gguf": digest}, "template": template, "stream": false,
		"parameters": object{"temperature": 0, "num_thread": 1},
	})))
}

func (o *Ollama) post(path string, body []byte) {
	o.t.Helper()
	response, err := http.Post(o.URL+path, "application/json", bytes.NewReader(body))
	ocxtest.Must(o.t, err)
	defer response.Body.Close()
	if said, _ := io.ReadAll(response.Body); response.StatusCode/100 != 2 { // The status says enough.
		o.t.Fatalf("Ollama answered %s with %s: %s", path, response.Status, said)
	}
}
