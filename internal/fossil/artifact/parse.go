package artifact

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Parse reads an artifact. It is stricter than Fossil: it takes each argument only in the spelling
// that Fossil itself writes, and refuses NUL bytes and clear-signed text (see [Unsigned]).
func Parse(content []byte) (*Artifact, error) {
	a, err := parse(content)
	if err != nil {
		return nil, fmt.Errorf("not a well-formed artifact: %w", err)
	}
	return a, nil
}

func parse(content []byte) (*Artifact, error) {
	end := len(content) - len("Z \n") - md5Len
	if end < 0 || content[end] != 'Z' || string(content[end:]) != zCard(content[:end]) {
		return nil, errors.New("it does not end in a Z card with the right checksum")
	}
	if bytes.IndexByte(content, 0) >= 0 {
		return nil, errors.New("it holds a NUL byte")
	}
	p := parser{Artifact: new(Artifact), rest: string(content[:end]), names: map[string]bool{}}
	for p.rest != "" {
		if err := p.next(); err != nil {
			return nil, err
		}
	}
	return p.Artifact, p.classify()
}

// A parser fills in an artifact card by card.
type parser struct {
	*Artifact
	rest     string          // the text still to read, without the Z card
	seen     string          // the letters read so far, each once
	lastFile string          // the name on the last F card
	names    map[string]bool // the ticket fields read so far
}

func (p *parser) has(letter byte) bool { return strings.IndexByte(p.seen, letter) >= 0 }

// next reads one card.
func (p *parser) next() error {
	line, rest, ok := strings.Cut(p.rest, "\n")
	words := strings.Split(line, " ")
	if !ok || len(words[0]) != 1 || (p.seen == "" && len(words) == 1) {
		return fmt.Errorf("%.40q is not a card", line)
	}
	p.rest = rest
	letter, args := line[0], words[1:]

	switch {
	case p.seen != "" && letter < p.seen[len(p.seen)-1]:
		return fmt.Errorf("the %q card is out of order", letter)
	case !p.has(letter):
		p.seen += line[:1]
	case strings.IndexByte("FJMQT", letter) < 0:
		return fmt.Errorf("there is more than one %q card", letter)
	}
	for i, arg := range args {
		args[i] = Unescape(arg)
		if Escape(args[i]) != arg || strings.Contains(args[i], "\x00") {
			return fmt.Errorf("the %q card is badly escaped", letter)
		}
	}
	if !p.card(letter, args) {
		return fmt.Errorf("the card %.80q is malformed, repeated or out of order", line)
	}
	return nil
}

// text reads what follows a W card: size bytes and a newline.
func (p *parser) text(size string) bool {
	n, err := strconv.Atoi(size)
	if err != nil || n < 0 || strconv.Itoa(n) != size || n >= len(p.rest) || p.rest[n] != '\n' {
		return false
	}
	p.Text, p.rest = p.rest[:n], p.rest[n+1:]
	return true
}

// A shape lists the cards of a kind, other than Z. Any one of its marks makes an artifact that kind.
type shape struct {
	kind                     Kind
	marks, allowed, required string
}

var shapes = [...]shape{
	{Attachment, "A", "ACDNU", "AD"},
	{Technote, "E", "CDENPTUW", "DEW"},
	{Forum, "GHI", "DGHINPUW", "DUW"},
	{Ticket, "JK", "DJKU", "DJKU"},
	{Wiki, "L", "CDLNPUW", "DLUW"},
	{Cluster, "M", "M", "M"},
	{Checkin, "BCFPQR", "BCDFNPQRTU", "D"},
	{Control, "T", "DTU", "DTU"},
}

// classify sets the kind, and checks that the cards are those of that kind.
func (p *parser) classify() error {
	for _, s := range shapes {
		if !strings.ContainsAny(p.seen, s.marks) {
			continue
		}
		p.Kind = s.kind
		if extra := strings.Trim(p.seen, s.allowed); extra != "" {
			return fmt.Errorf("the kind %s has no %c card", s.kind, extra[0])
		}
		if missing := strings.Trim(s.required, p.seen); missing != "" {
			return fmt.Errorf("the kind %s needs a %c card", s.kind, missing[0])
		}
		return p.checkKind()
	}
	return errors.New("its cards fit no kind")
}

// checkKind applies the rules that hold for one kind only.
func (p *parser) checkKind() error {
	switch {
	case p.Kind == Forum && p.has('H') && p.has('I'):
		return errors.New("a reply has no title")
	case p.Kind == Forum && len(p.Parents) > 1:
		return errors.New("a post replaces at most one other")
	case p.Kind == Checkin && !strings.ContainsAny(p.seen, "BCQR") && len(p.Files)+len(p.Parents) == 0:
		return errors.New("a check-in needs a comment, a file or a parent")
	}
	for _, t := range p.Tags {
		switch self := t.Target == "*"; {
		case p.Kind == Control && self:
			return errors.New("a control artifact cannot tag itself")
		case p.Kind == Technote && (!self || t.Op != '+'):
			return errors.New("a technote can only add tags to itself")
		}
	}
	return nil
}
