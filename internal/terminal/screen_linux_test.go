package terminal

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/term"

	"ocx/internal/redact"
)

// play gives a screen output in reads of that many bytes, and returns it with its transcript and commands.
func play(config Config, output string, step int) (s *screen, transcript string, commands []string) {
	var b strings.Builder
	config.Transcript = &b
	s = newScreen(config, func([]byte) {}, func(body string) { commands = append(commands, body) })
	for ; output != ""; output = output[min(step, len(output)):] {
		s.write([]byte(output[:min(step, len(output))]))
	}
	s.finish()
	return s, b.String(), commands
}

func TestOutputBecomesText(t *testing.T) {
	const secret = "canary-0123456789"
	for _, c := range []struct{ name, output, screen, transcript string }{
		{"colours", "\x1b[1;31mred\x1b[m 世界\r\n", "red 世界", "red 世界\n"},
		{"a title with a byte that ends strings", setsTitle + "a", "a", "a"},
		{"strings", "\x1bPq#0\x1b\\\x1b_G\x1b\\\x1b]8;;http://x\x1b\\a", "a", "a"},
		{"broken characters", "\xe2\x1b[ma\x9b2J\u009b", "\ufffda\ufffd2J", "\ufffda\ufffd2J"},
		{"a long line", strings.Repeat("x", 50), strings.Repeat("x", 40) + "\n" + strings.Repeat("x", 10), strings.Repeat("x", 50)},
		{"a line written over", "10%\r99%\r\n", "99%", "10%\n99%\n"},
		{"drawing", "one\r\n\x1b[2;1Hspin 1\x1b[2;6H2\x1b[3;1Ha\x1b[Cb", "one\nspin 2\na b", "one\nspin 2\na b\n"},
		{"drawing that scrolls", "\x1b[H1\r\n2\r\n3\r\n4\r\n5", "3\n4\n5", "1\n2\n3\n4\n5\n"},
		{"a secret", "key " + secret + ".", "key [redacted].", "key [redacted]."},
		{"a secret in two colours", secret[:8] + "\x1b[1m" + secret[8:], "[redacted]", "[redacted]"},
	} {
		for _, step := range []int{1, 4096} {
			s, transcript, _ := play(Config{Size: Size{3, 40}, Secrets: redact.New([]string{secret})}, c.output, step)
			if diff := cmp.Diff([]string{c.screen, c.transcript}, []string{s.text(), transcript}); diff != "" {
				t.Errorf("%s, in reads of %d (-want +got):\n%s", c.name, step, diff)
			}
			if drawing := string(new(painter).paint(s, s.size)); strings.Contains(drawing, secret[8:]) {
				t.Errorf("%s: a viewer is sent %q", c.name, drawing)
			}
		}
	}
}

func TestCommandsAcrossReads(t *testing.T) {
	_, _, got := play(Config{}, saysIdle+"text"+saysWorking+"\x1b]0;cancelled\x18", 1)
	if diff := cmp.Diff([]string{"7501;state=idle:app=test", "7501;state=working"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnyOutputGivesOnlyDrawing(t *testing.T) {
	parts := []string{
		"\x1b", "\x1b[", "\x1b[", "\x1b[?", "\x1b]", "\x1bP", "\a", ";", "1", "5", "69", "1049", "99999999999", "\n", "\r", "\t", "世", "\u0301", "\x9b", "\xe2",
		"\x1b]52;c;eA==\a", "\x1b[21t", "\x1b[6n", "\x1b7", "\x1b8", "\x1bH", "\x1bM", "\x1bc",
	}
	parts = append(parts, strings.Split("@ABCDHIJKLMPSTXZbghlmrs", "")...)
	allowed := regexp.MustCompile(`\x1b\[([0-9;:]*m|[0-9;]*H|2K|\?(1|7|25|2004)[hl])|\n`)
	random := rand.New(rand.NewPCG(1, 2))
	s := newScreen(Config{}, func([]byte) {}, func(string) {})
	defer s.finish()
	var p painter
	for range 300 {
		for range 200 {
			s.write([]byte(parts[random.IntN(len(parts))]))
		}
		s.resize(Size{random.IntN(20), random.IntN(40)}.Fit())
		if rest := allowed.ReplaceAllString(string(p.paint(s, s.size)), ""); printable(rest) != rest {
			t.Fatalf("a viewer is sent %q", rest)
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	endless := strings.Repeat("1;", 50_000)
	s, _, _ := play(Config{}, strings.Repeat("line\n", 5000)+"a"+strings.Repeat("\u0301", 50_000)+"\x1b["+endless+"m\x1b]8;;"+endless, 4096)
	if code, history, text := len(s.code), len(s.history), len(s.text()); code > maxCode || history > maxHistory || text > 30*100+100*piece {
		t.Errorf("it holds a code of %d bytes, %d old lines, and a screen of %d bytes", code, history, text)
	}
}

func TestADrawingMakesTheSameScreen(t *testing.T) {
	draw := func(s *screen) string { return string(new(painter).paint(s, s.size)) }
	original, _, _ := play(Config{}, "\x1b[31mred\x1b[m\x1b[5;10H世界"+pasteOn+"!", 4096)
	copied, _, _ := play(Config{}, draw(original), 4096)
	if !strings.HasSuffix(copied.text(), "世界!") || copied.text() != original.text() || draw(copied) != draw(original) {
		t.Errorf("the copy draws\n%q\nand the screen\n%q", draw(copied), draw(original))
	}
}

func TestShrinkingKeepsTheNewestLines(t *testing.T) {
	r := newRig(t, Config{})
	for i := range 20 {
		r.print(fmt.Sprintf("\n%d", i))
	}
	r.shows("19")
	r.Resize(Size{3, 10})
	if got := r.Text(); got != "17\n18\n19" {
		t.Errorf("the screen is %q", got)
	}
	if got := r.end(); strings.Count(got, "\n") != 20 {
		t.Errorf("the transcript is %q", got)
	}
}

func TestQueriesAreAnsweredInOrder(t *testing.T) {
	// The secret starts with the letter that ends a query.
	r := newRig(t, Config{Secrets: redact.New([]string{"canary-0123456789"})}).listen()
	r.print("ab\x1b[6n\x1b]7501;?\x1b\\\x1b[c")
	r.reads("\x1b[1;3R\x1b]7501;?\x1b\\\x1b[?62;1;6;22c")
}

func TestUnreadAnswersHoldNothingUp(t *testing.T) {
	r := newRig(t, Config{})
	_, err := term.MakeRaw(int(r.slave.Fd()))
	must(t, err)
	r.print(strings.Repeat("\x1b[c", 20_000) + "end")
	r.shows("end")
}
