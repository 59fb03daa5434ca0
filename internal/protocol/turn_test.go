package protocol

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestKeysThatNeedTurnsAreRefusedWithout(t *testing.T) {
	const turns = `"session": true, "deliveries": "start", `
	for process, want := range map[string]string{
		`"retry": true`:                                 "",
		`"session": true, "retry": false`:               "",
		turns + `"clear": {"command": ["a"]}`:           "",
		`"session": true, "retry": true`:                "process.retry needs turns",
		turns + `"background": true`:                    "process.background",
		turns + `"clear": {"line": "/new"}`:             "process.clear",
		`"clear": {"command": ["a"]}`:                   "process.clear",
		`"agent": {"version": ["a"]}`:                   "process.agent",
		turns + `"clear": {"command": ["$$nothing$$"]}`: "unknown variable",
	} {
		var run Run
		if err := json.Unmarshal([]byte(`{"process": {"command": ["true"], `+process+`}}`), &run); err != nil {
			t.Fatal(err)
		}
		if err := run.Check(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", process, err, want)
		}
	}
}

func TestAbridge(t *testing.T) {
	long := strings.Repeat("é@", 100)
	const cut = `é\u0040é\u0040\n[Cut here. ` + "`ocx thread h`" + ` shows the whole.]"}`
	for whole, want := range map[string]string{
		PostLine("h", "bob", long):                     `{"post":"h","from":"bob","text":"` + cut,
		RunLine("h", long):                             `{"run":"h","objective":"` + cut,
		PostLine("h", "bob", "Hi."):                    PostLine("h", "bob", "Hi."),
		NoticeLine("Go on.", json.RawMessage(`"old"`)): NoticeLine("Go on."),
		CheckinLine("h", "trunk", "bob", long):         CheckinLine("h", "trunk", "bob", long),
	} {
		if got := Abridge(whole, 7); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
