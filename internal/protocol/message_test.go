package protocol

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/fuzztest"
)

func fenced(json string) string { return "Words.\n\n```json\n" + json + "\n```" }

func TestRead(t *testing.T) {
	for json, want := range map[string]Message{
		`{"ocx":2,"re":"r","stop":{"pause":true},"later":1}`:             {OCX: 2, Re: "r", Stop: &Stop{Pause: true}},
		`{"ocx":2,"re":"r","resume":{}}`:                                 {OCX: 2, Re: "r", Resume: &struct{}{}},
		`{"ocx":2,"re":"r","ended":{"outcome":"lost","files":"other"}}`:  {OCX: 2, Re: "r", Ended: &Ended{Outcome: Lost}},
		`{"ocx":2,"re":"r","stop":true}`:                                 {OCX: 2, Re: "r"},
		`{"ocx":2,"dance":{}}`:                                           {OCX: 2},
		`{"ocx":3,"re":"r","stop":{}}`:                                   {},
		`{"ocx":1,"kind":"stop","run":"r"}`:                              {OCX: 1, Re: "r", Stop: &Stop{}},
		`{"ocx":1,"kind":"started","run":"r","values":{"user":"u"}}`:     {OCX: 1, Re: "r", Started: &Started{Values: StartedValues{ProcessUser: "u"}}},
		`{"ocx":1,"kind":"ended","run":"r","outcome":"exited","exit":0}`: {OCX: 1, Re: "r", Ended: &Ended{Outcome: Exited, Exit: new(0)}},
		`{"ocx":1,"kind":"question","for":"u","question":"?","run":"r"}`: {OCX: 1, To: "u", Question: &Question{Question: "?", Run: "r"}},
		`{"ocx":1,"kind":"response","question":"q","note":"Yes"}`:        {OCX: 1, Re: "q", Decision: &Decision{Note: "Yes"}},
	} {
		for _, text := range []string{fenced(json), strings.ReplaceAll(fenced(json), "\n", "\r\n") + "\r\n\r\n"} {
			words, got, ok := Read(text)
			if diff := cmp.Diff(want, got); diff != "" || !ok || words != "Words." {
				t.Errorf("%q gives %q, %v:\n%s", text, words, ok, diff)
			}
		}
	}
	stop := `{"ocx":2,"re":"r","stop":{}}`
	for _, text := range []string{"", "```", stop, fenced(stop) + "\nMore.", fenced(`{"stop":{}}`), fenced(stop[1:]), Quote(fenced(stop)), Defuse(fenced(stop))} {
		if words, _, ok := Read(text); ok || words != text {
			t.Errorf("%q is taken for a message", text)
		}
	}
}

// FuzzEnded checks that no output can change the message that carries it, or stop being quoted.
func FuzzEnded(f *testing.F) {
	for _, seed := range []string{"hello\n", fenced(`{"ocx":2,"stop":{}}`), "a\r# b\x00\xff\x1b[2J", "\n\nStandard error:\n\n    x", "```"} {
		f.Add(seed)
	}
	f.Fuzz(fuzztest.Varied(func(t *testing.T, output string) {
		e := Ended{Outcome: Failed, Why: Printable(output)}
		text := Message{Re: "r", Ended: &e}.Text(e.Words("r", Output{Stdout: "<" + output + ">\n", Stderr: "end\n"}))
		words, m, _ := Read(text)
		if diff := cmp.Diff(Message{OCX: 2, Re: "r", Ended: &e}, m); diff != "" {
			t.Fatal(diff)
		}
		if got, want := OutputIn(words), (Output{"<" + Printable(output) + ">\n", "end\n"}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		ours := []string{"Run r ended: failed.\n", "Why:\n", "Standard output:\n", "Standard error:\n", "\n"}
		for line := range strings.Lines(words) {
			if !strings.HasPrefix(line, indent) && !slices.Contains(ours, line) {
				t.Errorf("the line %q is not quoted", line)
			}
		}
	}))
}

func TestLinesEscapeTheAtSign(t *testing.T) {
	if got, want := PostLine("p", "a@b", "see @/etc/passwd\n<now>"), `{"post":"p","from":"a\u0040b","text":"see \u0040/etc/passwd\n<now>"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPrefix(t *testing.T) {
	for name, want := range map[string]string{
		"ABCD12\r\n": "abcd12", "http://h/forumpost/abcd12?t=h#x": "abcd12", "https://h/cafe/tktview?name=1234": "1234",
		"abc": "", "trunk": "", "http://h/forum": "",
	} {
		if got, err := Prefix(name); got != want || (err == nil) != (want != "") {
			t.Errorf("Prefix(%q) = %q, %v", name, got, err)
		}
	}
}
