package terminal

import (
	"cmp"
	"io"
)

// A transcript writes a terminal's output as text that people can read.
//
// While the program only prints, that is its text, at once and with long lines whole. Once it has
// moved the cursor about, the order of its bytes means little, so the transcript is made of the screen:
// the lines that scroll away, and what is new whenever the screen comes to rest.
type transcript struct {
	to       io.WriteCloser
	drawn    bool
	midLine  bool
	returned bool     // the last byte was a carriage return
	written  []string // the screen's first lines, as they were last written
}

func newTranscript(config Config) *transcript {
	return &transcript{to: config.Secrets.Writer(cmp.Or(config.Transcript, io.Discard))}
}

func (t *transcript) print(text []byte) {
	if t.drawn {
		return
	}
	out := make([]byte, 0, len(text)+1)
	for _, b := range text {
		switch b {
		case '\r':
			t.returned = true
		case '\n', '\v', '\f':
			out, t.midLine, t.returned = append(out, '\n'), false, false
		case '\b':
		default:
			if t.returned && t.midLine {
				out = append(out, '\n')
			}
			out, t.midLine, t.returned = append(out, b), true, false
		}
	}
	t.write(string(out))
}

// beginDrawing is given the screen, all of which has been printed.
func (t *transcript) beginDrawing(lines []string) {
	if t.midLine {
		t.write("\n")
	}
	t.drawn, t.written = true, lines
}

func (t *transcript) scroll(line string) {
	switch {
	case !t.drawn:
	case len(t.written) > 0 && t.written[0] == line:
		t.written = t.written[1:]
	default:
		t.written = nil
		t.write(line + "\n")
	}
}

// snapshot writes the screen from its first line that has changed.
func (t *transcript) snapshot(lines []string) {
	if !t.drawn {
		return
	}
	same := 0
	for same < min(len(lines), len(t.written)) && lines[same] == t.written[same] {
		same++
	}
	for _, line := range lines[same:] {
		t.write(line + "\n")
	}
	t.written = lines
}

func (t *transcript) write(text string) {
	_, _ = io.WriteString(t.to, text) // the program must go on even if its output cannot be kept
}

func (t *transcript) close() { t.to.Close() }
