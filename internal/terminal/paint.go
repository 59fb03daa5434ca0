package terminal

import (
	"bytes"
	"fmt"

	"github.com/charmbracelet/x/ansi"
)

// maxHistory is the most lines that scroll into a viewer's own scrollback between two drawings.
const maxHistory = 1000

// restore undoes every mode that a painter sets.
const restore = "\x1b[m\x1b[?1l\x1b[?2004l\x1b[?7h\x1b[?25h"

// A painter brings one viewer's terminal up to date. It writes text, colours and cursor moves, and
// the two modes that say how arrows and pastes are to be sent.
type painter struct {
	size     Size
	rows     []string // as the viewer has them; nil if not known
	ending   string   // the cursor and the modes, likewise
	scrolled int
	footer   string // if set, it takes the last row
}

// paint returns what has changed on the screen, for a viewer of that size.
func (p *painter) paint(s *screen, size Size) []byte {
	var b bytes.Buffer
	for _, line := range s.scrolledSince(p.scrolled) {
		fmt.Fprintf(&b, "\x1b[H\x1b[2K%s\x1b[%dH\n", line, size.Rows)
	}
	fresh := p.size != size || p.scrolled != s.scrolled
	if fresh {
		p.size, p.rows, p.scrolled = size, make([]string, size.Rows), s.scrolled
	}

	cursor := s.emulator.CursorPosition()
	height := size.Rows
	if p.footer != "" {
		height--
	}
	top := max(min(cursor.Y+1, s.size.Rows)-height, 0) // a small viewer sees the part with the cursor
	for y := range p.rows {
		row := ""
		if y == height {
			row = "\x1b[7m" + p.footer + "\x1b[m"
		} else if top+y < s.size.Rows {
			row = s.render(top+y, size.Cols)
		}
		if fresh || row != p.rows[y] {
			fmt.Fprintf(&b, "\x1b[%dH\x1b[2K%s", y+1, row)
			p.rows[y] = row
		}
	}
	ending := fmt.Sprintf("\x1b[%d;%dH", cursor.Y-top+1, cursor.X+1) +
		mode(ansi.ModeCursorKeys, s.modes[ansi.ModeCursorKeys]) +
		mode(ansi.ModeBracketedPaste, s.modes[ansi.ModeBracketedPaste]) +
		mode(ansi.ModeTextCursorEnable, !s.emulator.CursorHidden())
	if b.Len() == 0 && ending == p.ending {
		return nil
	}
	p.ending = ending
	// Without wrapping, a viewer that takes a character to be wider spoils only that row.
	return fmt.Appendf(nil, "\x1b[?25l\x1b[?7l\x1b[m%s%s", &b, ending)
}

func mode(mode ansi.Mode, on bool) string {
	if on {
		return ansi.SetMode(mode)
	}
	return ansi.ResetMode(mode)
}

// render returns a row with its colours, or without them if a secret stands whole in it.
func (s *screen) render(y, cols int) string {
	text := plain(s.row(y, s.size.Cols))
	if redacted := s.secrets.String(text); redacted != text {
		return redacted
	}
	return s.row(y, cols).Render()
}
