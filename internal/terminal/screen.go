package terminal

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"

	"ocx/internal/redact"
)

// piece is the most text that the emulator is given at once. That bounds what one cell can hold, and
// how many lines scroll away before they are collected.
const piece = 256

// A screen is the emulator, and what leads to it. Its terminal's mu guards it.
type screen struct {
	scanner
	emulator   *vt.Emulator
	size       Size
	modes      map[ansi.Mode]bool
	secrets    *redact.Set
	redactor   io.WriteCloser // of the text since the last code; nil if there has been none
	transcript *transcript
	answer     func([]byte) // takes the emulator's answers to queries, and never waits

	history  []string // the last lines that have scrolled away
	scrolled int      // how many ever have
}

func newScreen(config Config, answer func([]byte), command func(string)) *screen {
	s := &screen{size: config.Size.Fit(), modes: map[ansi.Mode]bool{}, secrets: config.Secrets, answer: answer, transcript: newTranscript(config)}
	s.scanner = scanner{onText: s.takeText, onCode: s.takeCode, onCommand: command}
	s.startEmulator()
	return s
}

func (s *screen) startEmulator() {
	emulator := vt.NewEmulator(s.size.Cols, s.size.Rows)
	emulator.SetScrollbackSize(piece)
	emulator.SetCallbacks(vt.Callbacks{
		EnableMode:  func(mode ansi.Mode) { s.modes[mode] = true },
		DisableMode: func(mode ansi.Mode) { delete(s.modes, mode) },
	})
	s.emulator = emulator
	go func() { // the emulator blocks until its answer is read
		buf := make([]byte, 256)
		for n, err := emulator.Read(buf); err == nil; n, err = emulator.Read(buf) {
			s.answer(bytes.Clone(buf[:n]))
		}
	}()
}

func (s *screen) takeText(text []byte) {
	if s.redactor == nil {
		s.redactor = s.secrets.Writer(printer{s})
	}
	_, _ = s.redactor.Write(text) // a printer never fails
}

// endText lets out what the redactor holds back. Codes go around it: it would hold back the last
// letter of a query if a secret began with that letter, and the program would wait for ever.
func (s *screen) endText() {
	if s.redactor != nil {
		s.redactor.Close()
		s.redactor = nil
	}
}

// A printer puts redacted text on a screen.
type printer struct{ *screen }

func (p printer) Write(text []byte) (int, error) {
	p.transcript.print(text)
	for part := range slices.Chunk(text, piece) {
		p.emulate(part)
	}
	return len(text), nil
}

func (s *screen) takeCode(code []byte) {
	s.endText()
	if !s.transcript.drawn && draws(code) {
		s.transcript.beginDrawing(s.lines())
	}
	switch string(code) {
	case "\x1b[3J": // clears only the scrollback, but the emulator would clear the screen
	case "\x1b[u": // the emulator knows only the other spelling
		s.emulate([]byte(ansi.RestoreCursor))
	default:
		s.emulate(code)
	}
}

// draws reports whether a code puts the cursor elsewhere than printing would.
func draws(code []byte) bool {
	return code[1] == '[' && strings.IndexByte("ABCEFHdf", code[len(code)-1]) >= 0
}

// emulate writes to the emulator. If that trips over the bytes, a blank one takes its place.
func (s *screen) emulate(p []byte) {
	defer func() {
		if recover() != nil {
			s.emulator.Close()
			s.startEmulator()
		}
	}()
	_, _ = s.emulator.Write(p) // it fails only once closed
	for _, line := range s.emulator.Scrollback().Lines() {
		text := s.secrets.String(plain(line))
		s.transcript.scroll(text)
		s.history, s.scrolled = append(s.history[max(len(s.history)-maxHistory+1, 0):], text), s.scrolled+1
	}
	s.emulator.ClearScrollback()
}

func (s *screen) resize(size Size) {
	if size == s.size {
		return
	}
	// The emulator would cut off the bottom, where the newest lines are.
	if over := s.emulator.CursorPosition().Y + 1 - size.Rows; over > 0 {
		s.emulate(fmt.Appendf(nil, "\x1b[%dS\x1b[%dA", over, over))
	}
	s.size = size
	s.emulator.Resize(size.Cols, size.Rows)
}

// scrolledSince returns the lines that are kept of those after the first n to scroll away.
func (s *screen) scrolledSince(n int) []string {
	return s.history[max(len(s.history)-(s.scrolled-n), 0):]
}

// row returns the first cells of a row.
func (s *screen) row(y, cols int) uv.Line {
	line := make(uv.Line, min(cols, s.size.Cols))
	for x := range line {
		line[x] = *s.emulator.CellAt(x, y)
	}
	return line
}

// text is redacted again, since a secret that was printed in pieces may stand whole on the screen.
func (s *screen) text() string {
	var b strings.Builder
	for y := range s.size.Rows {
		b.WriteString(plain(s.row(y, s.size.Cols)) + "\n")
	}
	return s.secrets.String(strings.TrimRight(b.String(), "\n"))
}

func (s *screen) lines() []string {
	if text := s.text(); text != "" {
		return strings.Split(text, "\n")
	}
	return nil
}

func plain(line uv.Line) string { return strings.TrimRight(line.String(), " ") }

// finish follows the last write.
func (s *screen) finish() {
	s.endText()
	s.transcript.snapshot(s.lines())
	s.transcript.close()
	s.emulator.Close()
}
