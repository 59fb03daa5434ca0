package tool_test

import (
	"context"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fuzztest"
	"ocx/internal/tool"
)

type sendInput struct {
	Text    string   `json:"text" doc:"what to do" text:"true"`
	Run     string   `json:"run,omitempty" arg:"optional"`
	Pattern string   `json:"pattern" arg:"flag"`
	Login   string   `json:"login,omitempty" alias:"node"`
	Verdict string   `json:"verdict,omitempty" choices:"pass,fail"`
	With    []string `json:"with,omitempty"`
	MaxAge  int      `json:"max_age,omitzero"`
	Wait    bool     `json:"wait,omitempty"`
	Page    string   `json:"page,omitempty" arg:"hidden"`
}

func (in *sendInput) Prepare(_ context.Context, dir string) error {
	in.Page = dir
	return nil
}

var send = tool.Define(tool.Spec{Name: "send_run", Changes: true},
	func(_ context.Context, _ *tool.Call, in sendInput) (sendInput, error) { return in, nil })

func received(t *testing.T, args tool.Args) sendInput {
	t.Helper()
	return *send.Run(t.Context(), &tool.Call{}, args).Result.(*sendInput)
}

func wantError(t *testing.T, err error, kind tool.Kind, words string) {
	t.Helper()
	if tool.KindOf(err) != kind || !strings.Contains(err.Error(), words) {
		t.Errorf("got %q error %v, want %q with %q", tool.KindOf(err), err, kind, words)
	}
}

func TestJSONAndWordsAgree(t *testing.T) {
	want := sendInput{Text: "😀 \uFFFD \\ud800", Login: "n", Verdict: "pass", With: []string{"a,b", "c"}, MaxAge: 3, Wait: true}
	fromJSON, err := send.Decode([]byte("\uFEFF" + `{"text":"\ud83d\ude00 \ufffd \\ud800","pattern":"","node":"n","verdict":"pass",
		"with":["a,b","c"],"max-age":3,"wait":true,"run":null,"dry_run":true}`))
	if err != nil {
		t.Fatal(err)
	}
	fromWords, err := send.Parse(url.Values{
		"text": {want.Text}, "pattern": {""}, "node": {"n"}, "verdict": {"pass"},
		"with": {"a,b", "c"}, "max_age": {"3"}, "wait": {"on"}, "dry_run": {""},
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, args := range []tool.Args{fromJSON, fromWords} {
		if diff := cmp.Diff(want, received(t, args)); diff != "" || !args.DryRun {
			t.Errorf("dry run %v (-want +got):\n%s", args.DryRun, diff)
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	const required = `{"text":"t","pattern":"p",`
	for body, want := range map[string]string{
		``:                                   "needs text: what to do",
		`{"text":"t","pattern":null}`:        "needs pattern",
		`[]`:                                 "must be a JSON object",
		`{"text":}`:                          "at byte 9",
		`{} {}`:                              "not JSON",
		required + `"wiat":true}`:            `"wiat"; did you mean wait?`,
		required + `"wait":"yes"}`:           `wait must be true or false, not "yes"`,
		required + `"max_age":1.5}`:          "max_age must be a whole number",
		required + `"with":"a"}`:             "with must be a list of strings",
		required + `"verdict":"ok"}`:         "verdict must be pass or fail",
		required + `"login":"a","node":"b"}`: "login and node are the same input",
		required + "\"run\":\"\xff\"}":       "run is not UTF-8",
		required + `"run":"\ud800"}`:         "run is not UTF-8",
		required + `"with":["a\udc00"]}`:     "with is not UTF-8",
	} {
		_, err := send.Decode([]byte(body))
		wantError(t, err, tool.Invalid, want)
	}
}

func TestParseRefuses(t *testing.T) {
	for query, want := range map[string]string{
		"max_age=soon": "whole number",
		"wait=perhaps": "true or false",
		"run=a&run=b":  "takes one value",
		"with=%ff":     "not UTF-8",
	} {
		words, err := url.ParseQuery("text=t&pattern=p&" + query)
		if err != nil {
			t.Fatal(err)
		}
		_, err = send.Parse(words)
		wantError(t, err, tool.Invalid, want)
	}
}

func TestPrepare(t *testing.T) {
	args, err := send.Decode([]byte(`{"text":"t","pattern":"p"}`))
	if err != nil {
		t.Fatal(err)
	}
	if got := received(t, args).Page; got != "" {
		t.Errorf("running the tool prepared it: %q", got)
	}
	if err := args.Prepare(t.Context(), "/here"); err != nil || received(t, args).Page != "/here" {
		t.Errorf("Prepare: %v, %+v", err, received(t, args))
	}
	wantError(t, args.Prepare(t.Context(), "\xff"), tool.Invalid, "page is not UTF-8")
}

func TestUsage(t *testing.T) {
	const want = "ocx send-run TEXT [RUN] --pattern PATTERN [--login LOGIN] [--verdict pass|fail] [--with WITH...] [--max-age N] [--wait]"
	if got := send.Usage(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(`{"text":"\ud83d\ude00\\","pattern":"\u0041","with":["\""]}`)
	f.Fuzz(fuzztest.Varied(func(t *testing.T, body string) {
		if _, err := send.Decode([]byte(body)); err != nil && tool.KindOf(err) != tool.Invalid {
			t.Errorf("%q error: %v", tool.KindOf(err), err)
		}
	}))
}
