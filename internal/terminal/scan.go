package terminal

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	esc = '\x1b'
	// maxCode is the most that is kept of one escape code.
	maxCode = 512
	// maxDigits bounds each number in a code, since the emulator repeats some actions that many times.
	maxDigits = 4
)

// A scanner splits output into text and escape codes, however reads divide it.
//
// The emulator has a parser of its own, but it must be given only what this one has passed: it takes
// some bytes of UTF-8 in a title for the title's end, and keeps megabytes of a link in every cell.
type scanner struct {
	onText    func([]byte) // valid UTF-8, whose only controls are those that move the cursor
	onCode    func([]byte) // a whole ESC or CSI code
	onCommand func(string) // the body of an OSC code

	state   scanState
	partial []byte // the start of a character
	text    []byte
	code    []byte
	digits  int // at the end of code
}

type scanState int

const (
	inText scanState = iota
	inEscape
	inCSI
	inCommand
	inString // DCS, APC and the like, which are dropped
)

func (s *scanner) write(p []byte) {
	p = append(s.partial, p...)
	for utf8.FullRune(p) {
		r, size := utf8.DecodeRune(p)
		s.step(r)
		p = p[size:]
	}
	s.partial = append(s.partial[:0], p...)
	s.flush()
}

func (s *scanner) flush() {
	if len(s.text) > 0 {
		s.onText(s.text)
		s.text = s.text[:0]
	}
}

func (s *scanner) step(r rune) {
	if s.state == inCommand && (r == '\a' || r == esc) {
		s.onCommand(string(s.code[len("\x1b]"):]))
	}
	switch {
	case r == esc:
		s.flush()
		s.state, s.code, s.digits = inEscape, append(s.code[:0], esc), 0
	case r == '\x18' || r == '\x1a' || r == '\a' && s.state == inCommand: // the first two cancel a code
		s.state = inText
	case s.state == inCommand || s.state == inString:
		s.keep(r)
	case unicode.IsControl(r):
		if '\b' <= r && r <= '\r' {
			s.text = append(s.text, byte(r))
		}
	case s.state == inText || r >= utf8.RuneSelf:
		s.state, s.text = inText, utf8.AppendRune(s.text, r)
	default:
		s.stepCode(r)
	}
}

func (s *scanner) stepCode(r rune) {
	if s.digits++; r < '0' || r > '9' {
		s.digits = 0
	}
	if s.digits <= maxDigits {
		s.keep(r)
	}
	switch second := len(s.code) == 2; {
	case second && r == '[':
		s.state = inCSI
	case second && r == ']':
		s.state = inCommand
	case second && strings.ContainsRune("PX^_", r):
		s.state = inString
	case r >= '@' || r >= '0' && s.state == inEscape:
		s.state = inText
		s.flush()
		if len(s.code) < maxCode {
			s.onCode(s.code)
		}
	}
}

func (s *scanner) keep(r rune) {
	if len(s.code) < maxCode {
		s.code = utf8.AppendRune(s.code, r)
	}
}
