package terminal

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"ocx/internal/redact"
)

func TestCellsSayWhatHasChanged(t *testing.T) {
	s := newScreen(Config{Size: Size{Rows: 2, Cols: 30}, Secrets: redact.New([]string{"canary-in-cells"})}, func([]byte) {}, func(string) {})
	defer s.finish()
	var p cellPainter
	const size = `{"size":{"rows":2,"cols":30}`
	for _, step := range []struct{ printed, want string }{
		{"\x1b[38;2;1;2;3;48;5;9mhi\x1b[m", size + `,"rows":{"0":[{"text":"hi","cells":2,"fg":"#010203","bg":"9"},{"text":" ","cells":1,"cursor":true}],"1":[]}}` + "\n"},
		{"\x1b[m", ""},
		{"\x1b[?25l\x1b[?2004h\r\n\r\n", size + `,"paste":true,"scrolled":["hi"],"rows":{"0":[]}}` + "\n"},
		{"canary-\x1b[1min-cells\x1b[m", size + `,"paste":true,"rows":{"1":[{"text":"[redacted]","cells":10}]}}` + "\n"},
	} {
		s.write([]byte(step.printed))
		if diff := cmp.Diff(step.want, string(p.paint(s))); diff != "" {
			t.Errorf("after %q: %s", step.printed, diff)
		}
	}
}
