package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"ocx/internal/tool"
)

// A colour is the parameter of the escape code that selects it.
type colour string

const (
	plain colour = ""
	bold  colour = "1"
	dim   colour = "2"
	red   colour = "31"
	green colour = "32"
	cyan  colour = "36"
)

// A screen lays pages out on a stream.
type screen struct {
	w        io.Writer
	coloured bool
}

func newScreen(w io.Writer) screen {
	_, isTerminal := terminal(w)
	return screen{w, isTerminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// A cell is text in one column.
type cell struct {
	text   string
	colour colour
}

func (s screen) show(page *tool.Page) error {
	var b strings.Builder
	for blocks := page.Blocks; len(blocks) > 0; {
		block, n := blocks[0], 1
		if b.Len() > 0 && (block.Style == tool.StyleHeading || block.Style == tool.StyleNext) && !strings.HasSuffix(b.String(), "\n\n") {
			b.WriteByte('\n')
		}
		switch block.Style {
		case tool.StyleField, tool.StyleNext:
			for n < len(blocks) && blocks[n].Style == block.Style {
				n++
			}
			s.columns(&b, labelled(blocks[:n]))
		case tool.StyleTable:
			s.columns(&b, table(block))
		default:
			s.lines(&b, block)
		}
		blocks = blocks[n:]
	}
	_, err := io.WriteString(s.w, b.String())
	return err
}

func (s screen) lines(b *strings.Builder, block tool.Block) {
	if block.Style == tool.StyleText && block.Text == "" {
		return
	}
	colours := map[tool.Style]colour{
		tool.StyleGood: green, tool.StyleBad: red, tool.StyleNote: dim, tool.StyleHeading: bold, tool.StyleLink: cyan,
	}
	text := strings.TrimSuffix(strings.ReplaceAll(block.Text, "\r\n", "\n"), "\n")
	b.WriteString(s.paint(visible(text, "\n\t"), colours[block.Style]))
	b.WriteByte('\n')
}

func labelled(blocks []tool.Block) (rows [][]cell) {
	for _, block := range blocks {
		switch {
		case block.Style == tool.StyleNext && block.Label != "":
			rows = append(rows, []cell{{"  " + block.Text, bold}, {"# " + block.Label, dim}})
		case block.Style == tool.StyleNext:
			rows = append(rows, []cell{{"  " + block.Text, bold}})
		default:
			// A value's later lines stay in its column, so none can pass for a field.
			label := block.Label
			for line := range strings.SplitSeq(strings.TrimRight(block.Text, "\r\n"), "\n") {
				rows = append(rows, []cell{{label, dim}, {strings.TrimSuffix(line, "\r"), plain}})
				label = ""
			}
		}
	}
	return rows
}

func table(block tool.Block) (rows [][]cell) {
	add := func(texts []string, colour colour) {
		row := make([]cell, len(texts))
		for i, text := range texts {
			row[i] = cell{text, colour}
		}
		rows = append(rows, row)
	}
	if len(block.Header) > 0 {
		add(block.Header, dim)
	}
	for _, row := range block.Rows {
		add(row, plain)
	}
	return rows
}

func (s screen) columns(b *strings.Builder, rows [][]cell) {
	widths := map[int]int{}
	for _, row := range rows {
		for i := range row {
			row[i].text = visible(row[i].text, "")
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i].text))
		}
	}
	for _, row := range rows {
		gap := 0 // owed to the next cell that has text, so that no line ends in spaces
		for i, c := range row {
			if c.text != "" {
				b.WriteString(strings.Repeat(" ", gap) + s.paint(c.text, c.colour))
				gap = 0
			}
			if widths[i] > 0 {
				gap += widths[i] - utf8.RuneCountInString(c.text) + 2
			}
		}
		b.WriteByte('\n')
	}
}

func (s screen) paint(text string, colour colour) string {
	if !s.coloured || colour == plain {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
}

// visible spells out, as Go would, each character that could drive a terminal
// or reorder what it shows, and each byte that is not UTF-8. It spares those in keep.
func visible(text, keep string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, text[0])
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) && !strings.ContainsRune(keep, r):
			b.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		default:
			b.WriteRune(r)
		}
		text = text[size:]
	}
	return b.String()
}
