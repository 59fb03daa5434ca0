package terminal

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// keyPatience is how long keys wait for a program that has long stopped reading, before they are dropped.
const keyPatience = time.Second

// An input is bytes for the program, other than a typed line.
type input struct {
	bytes []byte
	keys  bool // from a viewer, and not the emulator
}

// answer drops what a program asks for faster than it reads.
func (t *Terminal) answer(bytes []byte) {
	select {
	case t.input <- input{bytes: bytes}:
	default:
	}
}

func (t *Terminal) press(keys []byte) {
	select {
	case t.input <- input{bytes: keys, keys: true}:
	case <-time.After(keyPatience):
	case <-t.done:
	}
}

func (t *Terminal) forward() {
	for {
		select {
		case in := <-t.input:
			t.writing.Lock()
			if in.keys {
				t.change(func() { t.follow(string(in.bytes)) })
			}
			_, _ = t.master.Write(in.bytes) // if the terminal is gone, the reader finds that out
			t.writing.Unlock()
		case <-t.done:
			return
		}
	}
}

// unknown is the length of a draft that only Enter, Ctrl-C or Ctrl-U is sure to empty.
const unknown = 1 << 30

// A draft is what viewers have typed since their last Enter, as nearly as their keys tell.
type draft struct {
	length  int
	pasting bool
	escaped bool // the last key was Esc or a backslash, after which Enter may only break the line
}

// follow keeps the draft up to date. Mu is held.
func (t *Terminal) follow(keys string) {
	d := &t.draft
	if t.asking() {
		return
	}
	if keys == "\x1b" { // an interrupted program may put the last line back to be edited
		if t.program.state == Working {
			d.length = unknown
		}
		return
	}
	for keys != "" {
		r, size := utf8.DecodeRuneInString(keys)
		switch {
		case strings.HasPrefix(keys, ansi.BracketedPasteStart):
			d.pasting, d.length, size = true, unknown, len(ansi.BracketedPasteStart)
		case strings.HasPrefix(keys, ansi.BracketedPasteEnd):
			d.pasting, size = false, len(ansi.BracketedPasteEnd)
		case r == '\x03' || r == '\x15':
			*d = draft{}
		case d.pasting:
		case (r == '\r' || r == '\n') && !t.pastes(), r == '\r' && !d.escaped:
			*d = draft{}
			if t.program.state == Idle && t.program.hold == nil {
				t.hold(silentGap) // for the turn that this may start
			}
		case r == '\x7f' || r == '\b':
			d.length = max(d.length-1, 0)
		case r == '\f': // redraws
		case unicode.IsControl(r): // such as an arrow, which may recall an old line
			d.length = unknown
		default:
			d.length = min(d.length+1, unknown)
		}
		d.escaped, keys = r == '\\' || r == esc && size == 1, keys[size:]
	}
}
