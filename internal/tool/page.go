package tool

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Page is a result as people read it. It holds plain text only: each door
// lays it out, and escapes it, in its own way.
type Page struct {
	Blocks []Block
}

// A Block is one part of a page. The methods of [Page] say what each style means.
type Block struct {
	Style  Style
	Text   string
	Label  string     // a field's name, or the reason for a next command
	Header []string   // of a table
	Rows   [][]string // of a table
}

// A Style is the sort of a block.
type Style int

// The styles.
const (
	StyleLine Style = iota
	StyleGood
	StyleBad
	StyleNote
	StyleHeading
	StyleField
	StyleTable
	StyleText
	StyleLink
	StyleNext
)

// Line adds a sentence.
func (p *Page) Line(format string, args ...any) { p.add(StyleLine, fmt.Sprintf(format, args...), "") }

// Good adds a sentence of good news.
func (p *Page) Good(format string, args ...any) { p.add(StyleGood, fmt.Sprintf(format, args...), "") }

// Bad adds a sentence of bad news.
func (p *Page) Bad(format string, args ...any) { p.add(StyleBad, fmt.Sprintf(format, args...), "") }

// Note adds an aside.
func (p *Page) Note(format string, args ...any) { p.add(StyleNote, fmt.Sprintf(format, args...), "") }

// Heading starts a section.
func (p *Page) Heading(format string, args ...any) {
	p.add(StyleHeading, fmt.Sprintf(format, args...), "")
}

// Field adds a named value. Fields that follow each other are aligned.
func (p *Page) Field(name string, value any) { p.add(StyleField, fmt.Sprint(value), name) }

// Table adds rows under a header, which may be nil.
func (p *Page) Table(header []string, rows [][]string) {
	p.Blocks = append(p.Blocks, Block{Style: StyleTable, Header: header, Rows: rows})
}

// Text adds what a user wrote or a program printed, line for line.
func (p *Page) Text(text string) { p.add(StyleText, text, "") }

// Link adds an address at which to see more.
func (p *Page) Link(url string) { p.add(StyleLink, url, "") }

// Next adds a command worth running next, and why.
func (p *Page) Next(command, why string) { p.add(StyleNext, command, why) }

func (p *Page) add(style Style, text, label string) {
	p.Blocks = append(p.Blocks, Block{Style: style, Text: text, Label: label})
}

// Show returns the page of a result: what its Show method makes, or else a
// field for each value in its JSON.
func Show(result any) *Page {
	page := new(Page)
	if shower, ok := implements[interface{ Show(*Page) }](result); ok {
		shower.Show(page)
		return page
	}
	encoded, err := json.Marshal(result)
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(encoded))
		decoder.UseNumber()
		err = page.addJSON(decoder, "")
	}
	if err != nil {
		page.Bad("The result cannot be shown: %v", err)
	}
	return page
}

// addJSON adds the decoder's next value. It reads tokens, since a map would
// lose the order of the fields.
func (p *Page) addJSON(decoder *json.Decoder, path string) error {
	token, err := decoder.Token()
	if token == nil || err != nil {
		return err
	}
	if _, nested := token.(json.Delim); !nested {
		p.Field(strings.TrimPrefix(path, "."), token)
		return nil
	}
	for i := 1; decoder.More(); i++ {
		var key json.Token = strconv.Itoa(i)
		if token == json.Delim('{') {
			if key, err = decoder.Token(); err != nil {
				return err
			}
		}
		if err := p.addJSON(decoder, fmt.Sprint(path, ".", key)); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

// Age says how long ago t was, in the largest unit that fits, as "4s" or "3d".
func Age(t time.Time) string {
	switch d := max(time.Since(t), 0); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return fmt.Sprintf("%dd", d/(24*time.Hour))
	}
}
