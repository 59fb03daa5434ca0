package terminal

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"ocx/internal/fuzztest"
	"ocx/internal/redact"
)

// FuzzScreen checks that whatever a program prints, its screen and transcript are plain text with no
// secret, and that what it says of its state does not depend on how reads divide it.
func FuzzScreen(f *testing.F) {
	const secret = "canary-0123456789"
	f.Add("\x1b[1;31m世界\x1b]0;title\a\x1b[2;1H"+secret+"\r\n\x1b[6n", uint8(0))
	f.Add("\x1b[?1049h\x1b[9999b\x1b[5;2r\x1bP\x1b\\\xe2\x1b[9999@"+secret[:5]+"\x1b[m"+secret[5:], uint8(3))
	secrets := redact.New([]string{secret})
	f.Fuzz(fuzztest.Varied(func(t *testing.T, output string, step uint8) {
		config := Config{Size: Size{Rows: 4, Cols: 30}, Secrets: secrets}
		s, transcript, commands := play(config, output, int(step)+1)
		if _, _, whole := play(config, output, len(output)+1); !slices.Equal(commands, whole) {
			t.Errorf("in pieces it says %q, and whole %q", commands, whole)
		}
		for _, text := range []string{s.text(), transcript} {
			control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
			if strings.ContainsFunc(text, control) || !utf8.ValidString(text) || strings.Contains(text, secret) {
				t.Errorf("it shows %q", text)
			}
		}
	}))
}

// FuzzFrames checks that a message which is let through from a mere watcher holds no keys.
func FuzzFrames(f *testing.F) {
	f.Add([]byte("s\x00\x00\x00\x02{}"))
	f.Add([]byte("s\x00\x00\x00\x00k\x00\x00\x00\x01x"))
	f.Add([]byte("h\xff\xff\xff\xff"))
	f.Fuzz(fuzztest.Varied(func(t *testing.T, message []byte) {
		if Types(message) {
			return
		}
		for r := bytes.NewReader(slices.Concat(message, message)); r.Len() > 0; {
			if kind, _, err := readFrame(r); err != nil || kind == keysFrame {
				t.Fatalf("two of it hold a frame %q: %v", kind, err)
			}
		}
	}))
}
