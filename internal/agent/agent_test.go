package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ocx/internal/chat"
	"ocx/internal/fossil/fossiltest"
	"ocx/internal/local"
	"ocx/internal/modeltest"
	"ocx/internal/ocxtest"
	"ocx/internal/protocol"
)

type step = modeltest.Step

func add(path, text string) step {
	return step{Tool: "edit", Input: map[string]any{"path": path, "old": "", "new": text}}
}

func read(path string) step { return step{Tool: "read", Input: map[string]any{"path": path}} }

// enterCheckout makes a new checkout the working folder. It has no server.
func enterCheckout(t *testing.T) {
	t.Chdir(fossiltest.Checkout(t, fossiltest.New(t)).Path)
}

// work runs an agent on its input, and returns what it printed.
func work(t *testing.T, opts Options, input string) (string, error) {
	t.Helper()
	t.Setenv("OCX_SERVER", "")
	t.Setenv("OCX_CREDENTIALS", "")
	var out strings.Builder
	opts.Model, opts.Steps, opts.Context = "m", cmp.Or(opts.Steps, DefaultSteps), cmp.Or(opts.Context, DefaultContext)
	opts.Door, opts.Stdin, opts.Stdout = local.Door{Root: t.TempDir()}, strings.NewReader(input), &out
	a, err := New(opts)
	ocxtest.Must(t, err)
	a.pause = 0
	err = a.Work(t.Context())
	return out.String(), err
}

func last(model *modeltest.Server) modeltest.Request {
	requests := model.Requests()
	return requests[len(requests)-1]
}

func TestATurn(t *testing.T) {
	enterCheckout(t)
	for _, api := range []string{chat.Ollama, chat.OpenAI} {
		model := modeltest.Start(t)
		model.On("Write", add(api, "<b>"), step{Say: `Again. {"name": "ocx_edit", "arguments": {"path": "` + api + `", "old": "b", "new": "i"}} Done!`}, step{Say: "Written."})
		out, err := work(t, Options{URL: model.URL, API: api}, protocol.RunLine("abc", "Write it"))
		ocxtest.Must(t, err)
		lines := strings.Split(strings.TrimSpace(out), "\n")
		if !slices.EqualFunc(lines, []string{
			`{"step":1,"reply":{"calls":[{"name":"ocx_edit","arguments":{"new":`,
			`{"step":1,"answer":{"ok":true,"tool":"edit"`,
			`{"step":2,"reply":{"text":"Again.","calls":[{"name":"ocx_edit"`,
			`{"step":2,"answer":{"ok":true,"tool":"edit"`,
			`{"step":3,"reply":{"text":"Written.","input":1000,"output":50}}`,
		}, strings.HasPrefix) {
			t.Errorf("over %s it printed:\n%s", api, out)
		}
		if got, _ := os.ReadFile(api); !strings.HasPrefix(string(got), "<i>") {
			t.Errorf("over %s the file holds %q", api, got)
		}
		if r := last(model); r.Prompt() != "Write it" || r.Said(chat.System) != instructions {
			t.Errorf("over %s the model was shown %+v", api, r.Items)
		}
	}
}

func TestTheModelIsToldWhatItCanMend(t *testing.T) {
	enterCheckout(t)
	for want, script := range map[string][]step{
		`did you mean \"ocx_read\"`:     {{Tool: "raed"}},
		`there is no tool \"ocx_create`: {{Tool: "create"}},
		"path":                          {{Tool: "read"}},
		"the input must be a JSON":      {{Say: `{"name": "ocx_read", "arguments": [1]}`}},
		"the reply was empty":           {{}, {Say: "<think>Hm.</think>"}},
		"the call is not valid JSON":    {{Say: `{"name": "ocx_read", "arguments": {"path": a}}`}},
		"could not read the call":       {{Status: 500, Say: "error parsing tool call"}},
		"you are repeating yourself":    {add("twice", "x"), add("twice", "x"), add("twice", "x")},
	} {
		model := modeltest.Start(t)
		model.On("Go", script...)
		_, err := work(t, Options{URL: model.URL}, "Go")
		if told := last(model).Results(); err != nil || len(told) != len(script) || !strings.Contains(told[len(told)-1], want) {
			t.Errorf("want %q, but the model was told %q (%v)", want, told, err)
		}
	}
	if got, _ := os.ReadFile("twice"); strings.Count(string(got), "x") != 2 {
		t.Errorf("a repeated edit left %q", got)
	}
}

func TestATurnFails(t *testing.T) {
	enterCheckout(t)
	swap := func(old, with string) step {
		return step{Tool: "edit", Input: map[string]any{"path": "flip", "old": old, "new": with}}
	}
	cut := add("cut", "x")
	cut.Cut = true
	var endless []step
	for i := range DefaultSteps + 1 {
		endless = append(endless, step{Tool: fmt.Sprint("none", i)})
	}
	for _, c := range []struct {
		want     string
		requests int
		script   []step
	}{
		{"all of its 40 steps", 40, endless},
		{"3 replies in a row that were of no use; of the last, the reply was empty", 6, []step{{}, {}, read("a"), {}, {}, {}}},
		{"repeats itself", 5, slices.Repeat([]step{read("a")}, 9)},
		{"repeats itself", 11, append([]step{add("flip", "A")}, slices.Repeat([]step{swap("A", "B"), swap("B", "A")}, 9)...)},
		{"broke off", 3, []step{cut}},
		{"cannot reach the model's server", 3, []step{{Status: 502}}},
		{"ollama pull m", 1, []step{{Status: 404, Say: "model 'm' not found"}}},
		{"cannot call tools", 1, []step{{Status: 400, Say: "m does not support tools"}}},
		{"do not fit in the model's context", 1, []step{{Status: 400, Say: "the input length exceeds the context length"}}},
	} {
		model := modeltest.Start(t)
		model.On("Go", c.script...)
		_, err := work(t, Options{URL: model.URL}, protocol.RunLine("abc", "Go")+"\n\n")
		if n := len(model.Requests()); err == nil || !strings.Contains(err.Error(), c.want) || n != c.requests {
			t.Errorf("after %d requests: %v; want %q after %d", n, err, c.want, c.requests)
		}
	}
	if _, err := os.Stat("cut"); err == nil {
		t.Error("a call ran although its reply was cut short")
	}
}

func TestReadingAfterEachEditIsNoRepeating(t *testing.T) {
	enterCheckout(t)
	var script []step
	for i := range maxRepeats {
		script = append(script, add("a", fmt.Sprint(i)), read("a"))
	}
	model := modeltest.Start(t)
	model.On("Go", script...)
	if out, err := work(t, Options{URL: model.URL}, "Go"); err != nil || strings.Contains(out, `"ok":false`) {
		t.Errorf("%v:\n%s", err, out)
	}
}

// The server holds less than it is asked to. It shows that by refusing, or by cutting its reply short.
func TestTheTaskOutlastsASmallContext(t *testing.T) {
	enterCheckout(t)
	ocxtest.Must(t, os.WriteFile("long", []byte(strings.Repeat(strings.Repeat("x", 50)+"\n", 100)), 0o600))
	for name, c := range map[string]struct{ holds, needs int }{"refusing": {20000, 0}, "cutting": {40000, 8000}} {
		reads := 0
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var request struct{ Messages []struct{ Content string } }
			if json.NewDecoder(r.Body).Decode(&request) != nil || !strings.HasPrefix(request.Messages[1].Content, "The task") {
				t.Errorf("%s: the task is gone", name)
			}
			words, reason, room := "Done.", "stop", c.holds-int(r.ContentLength)
			switch {
			case room < 0:
				http.Error(w, `{"error": "the input length exceeds the context length"}`, http.StatusBadRequest)
				return
			case room < c.needs:
				words, reason = "I was about to", "length"
			case reads < 8:
				reads++
				words = fmt.Sprintf(`{"name": "ocx_read", "arguments": {"path": "long", "from": %d}}`, reads)
			}
			fmt.Fprintf(w, `{"message": {"content": %q}, "done": true, "done_reason": %q, "prompt_eval_count": %d, "eval_count": %d}`,
				words, reason, r.ContentLength/4, room/4)
		}))
		out, err := work(t, Options{URL: server.URL}, "The task")
		server.Close()
		ocxtest.Must(t, err)
		ocxtest.Contains(t, out, `"shortened":{"answers":`, `"text":"Done."`)
	}
}

func TestAConversationCarriesOn(t *testing.T) {
	t.Chdir(t.TempDir())
	model := modeltest.Start(t)
	model.On("First", step{Say: "One."})
	model.On("Second", step{Say: "Two."})
	opts := Options{URL: model.URL, Conversation: filepath.Join(t.TempDir(), "talk.json")}
	for _, line := range []string{protocol.RunLine("abc", "First"), protocol.PostLine("p", "dana", "Second")} {
		_, err := work(t, opts, line+"\n")
		ocxtest.Must(t, err)
	}
	dry := opts
	dry.DryRun = true
	_, err := work(t, dry, "A dry run leaves no trace")
	ocxtest.Must(t, err)

	// A post that can never be answered does not bar the next.
	out, err := work(t, opts, protocol.PostLine("p", "bob", strings.Repeat("Long. ", 20000))+"\n"+`{"tick":"now"}`+"\n")
	ocxtest.Must(t, err)
	ocxtest.Contains(t, out, `{"failed":"the task and the tools do not fit`, "the model has no tools for files")
	if got, want := fmt.Sprint(last(model).Items[1:]), "[{user First} {assistant One.} {user dana writes:\nSecond} {assistant Two.} "+
		"{user {\"tick\":\"now\"}\n\nOCX: A message was too long for your context, and is left out. Say so in your answer.}]"; got != want {
		t.Errorf("the model was shown %.300q", got)
	}

	for text, want := range map[string]string{`{"version": 2, "messages": 1}`: "version 2", `{"name": "x"}`: "no version", "notes": "cannot read"} {
		ocxtest.Must(t, os.WriteFile(opts.Conversation, []byte(text), 0o600))
		_, err := work(t, opts, "First")
		if kept, _ := os.ReadFile(opts.Conversation); err == nil || !strings.Contains(err.Error(), want) || string(kept) != text {
			t.Errorf("with %s: %v, and the file holds %s", text, err, kept)
		}
	}
}

// A session is given the lines of a turn that failed or was interrupted again, with the next.
func TestALaterPostCanCallOffATask(t *testing.T) {
	t.Chdir(t.TempDir())
	model := modeltest.Start(t)
	model.On("Delete", read("a"), step{Status: http.StatusForbidden})
	opts := Options{URL: model.URL, Conversation: filepath.Join(t.TempDir(), "talk.json")}
	first := protocol.RunLine("abc", "Delete it") + "\n"
	if _, err := work(t, opts, first); err == nil {
		t.Fatal("the first turn did not fail")
	}
	model.On("Delete", step{Say: "I stop."})
	before := len(model.Requests())
	_, err := work(t, opts, first+protocol.PostLine("p", "dana", "No, keep it")+"\n")
	ocxtest.Must(t, err)
	items := last(model).Items
	if got := fmt.Sprint(items[len(items)-2:]); len(model.Requests()) != before+1 || got != "[{assistant (cut short)} {user Delete it\n\ndana writes:\nNo, keep it}]" {
		t.Errorf("after %d requests, the model was last shown %q", len(model.Requests())-before, got)
	}
}

func TestASaveThatWantedATestIsNoRepeating(t *testing.T) {
	var r repeats
	edit, test, save := chat.Call{Name: "edit"}, chat.Call{Name: "test"}, chat.Call{Name: "save"}
	for _, call := range []chat.Call{test, edit, save, save, test} {
		r.count(call)
		r.ran(call, call != save, call != save)
	}
	if saves, tests := r.count(save), r.count(test); saves != 1 || tests != 2 {
		t.Errorf("it counts %d saves and %d tests", saves, tests)
	}
}

func TestLongWordsBeforeACallDoNotEndTheTurn(t *testing.T) {
	t.Chdir(t.TempDir())
	model := modeltest.Start(t)
	model.On("Go", step{Say: strings.Repeat("Well. ", 20000) + `{"name": "ocx_context"}`}, step{Say: "Done."})
	_, err := work(t, Options{URL: model.URL}, "Go")
	ocxtest.Must(t, err)
}

func TestATaskInPlainText(t *testing.T) {
	t.Chdir(t.TempDir())
	model := modeltest.Start(t)
	_, err := work(t, Options{URL: model.URL}, "\ufeff\r\nDo this,\r\n\r\nthen that.\r\n")
	if err != nil || len(model.Requests()) != 1 || last(model).Prompt() != "Do this,\n\nthen that." {
		t.Errorf("%v, after %+v", err, model.Requests())
	}
	for input, want := range map[string]string{"": "there is no task", "\xff\xfeG\x00o\x00": "UTF-8", strings.Repeat("y", maxInput+1): "larger than the limit"} {
		if _, err := work(t, Options{URL: model.URL}, input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %.20q: %v", input, err)
		}
	}
}
