package terminal

import (
	"encoding/json"
	"fmt"
	"image/color"
	"slices"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

// A drawing is what has changed on a screen, for a viewer that is no terminal, such as a web page.
type drawing struct {
	shape
	Scrolled []string       `json:"scrolled,omitempty"` // lines that have left the top
	Rows     map[int][]span `json:"rows,omitempty"`
}

// A shape is the part of a drawing that is always given.
type shape struct {
	Size   Size `json:"size"`
	Arrows bool `json:"arrows,omitempty"` // arrows are to be sent with ESC O
	Paste  bool `json:"paste,omitempty"`  // pastes are to be bracketed
}

// A span is cells in a row that look alike. Any but an ASCII character has a span of its own, so that
// a font which lacks it cannot shift the rest.
type span struct {
	Text  string `json:"text"`
	Cells int    `json:"cells"`
	look
}

// A look's colours are the numbers 0 to 15, whose shades are the viewer's choice, or #rrggbb.
type look struct {
	Fg        string `json:"fg,omitempty"`
	Bg        string `json:"bg,omitempty"`
	Bold      bool   `json:"bold,omitempty"`
	Faint     bool   `json:"faint,omitempty"`
	Italic    bool   `json:"italic,omitempty"`
	Underline bool   `json:"underline,omitempty"`
	Strike    bool   `json:"strike,omitempty"`
	Reverse   bool   `json:"reverse,omitempty"`
	Conceal   bool   `json:"conceal,omitempty"`
	Cursor    bool   `json:"cursor,omitempty"`
}

// A cellPainter brings one viewer up to date, with a line of JSON for each drawing.
type cellPainter struct {
	shape    shape
	rows     [][]span // as the viewer has them
	scrolled int
}

func (p *cellPainter) paint(s *screen) []byte {
	d := drawing{
		shape:    shape{Size: s.size, Arrows: s.modes[ansi.ModeCursorKeys], Paste: s.modes[ansi.ModeBracketedPaste]},
		Scrolled: s.scrolledSince(p.scrolled), Rows: map[int][]span{},
	}
	fresh := p.shape.Size != s.size
	if fresh {
		p.rows = make([][]span, s.size.Rows)
	}
	for y := range p.rows {
		if row := s.spans(y); fresh || !slices.Equal(row, p.rows[y]) {
			d.Rows[y], p.rows[y] = row, row
		}
	}
	if len(d.Rows)+len(d.Scrolled) == 0 && d.shape == p.shape {
		return nil
	}
	p.shape, p.scrolled = d.shape, s.scrolled
	line, _ := json.Marshal(d) // it holds only strings and numbers
	return append(line, '\n')
}

// spans returns a row, as render does: without its colours if a secret stands whole in it.
func (s *screen) spans(y int) []span {
	line := s.row(y, s.size.Cols)
	text := plain(line)
	if redacted := s.secrets.String(text); redacted != text {
		return []span{{Text: redacted, Cells: ansi.StringWidth(redacted)}}
	}
	cursor := s.emulator.CursorPosition()
	if cursor.Y != y || s.emulator.CursorHidden() {
		cursor.X = -1
	}
	for x := len(line) - 1; x > cursor.X && line[x].Equal(&uv.EmptyCell); x-- {
		line = line[:x]
	}
	spans := []span{}
	for x, cell := range line {
		if cell.Width == 0 { // the second half of a wide character
			continue
		}
		next := span{Text: cell.Content, Cells: cell.Width, look: lookOf(cell.Style)}
		next.Cursor = x == cursor.X
		if n := len(spans) - 1; n >= 0 && spans[n].look == next.look && spans[n].ascii() && next.ascii() {
			spans[n].Text, spans[n].Cells = spans[n].Text+next.Text, spans[n].Cells+next.Cells
		} else {
			spans = append(spans, next)
		}
	}
	return spans
}

func (s span) ascii() bool { return len(s.Text) == s.Cells }

func lookOf(style uv.Style) look {
	has := func(attr uint8) bool { return style.Attrs&attr != 0 }
	return look{
		Fg: colorName(style.Fg), Bg: colorName(style.Bg), Underline: style.Underline != uv.UnderlineNone,
		Bold: has(uv.AttrBold), Faint: has(uv.AttrFaint), Italic: has(uv.AttrItalic),
		Strike: has(uv.AttrStrikethrough), Reverse: has(uv.AttrReverse), Conceal: has(uv.AttrConceal),
	}
}

func colorName(c color.Color) string {
	switch c := c.(type) {
	case nil:
		return ""
	case ansi.BasicColor:
		return fmt.Sprint(uint8(c))
	case ansi.IndexedColor:
		if c < 16 {
			return fmt.Sprint(uint8(c))
		}
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
