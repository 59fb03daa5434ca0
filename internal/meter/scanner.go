package meter

import (
	"bytes"
	"encoding/json"
	"strings"
)

const (
	maxDepth = 5 // nothing of interest lies deeper

	// anyItem stands in a path for a place in an array.
	anyItem = "[]"

	// maxToken bounds a string. A longer one is passed over rather than cut,
	// since half a secret could not be redacted.
	maxToken = 8 << 10
)

// A reader is told what a scanner finds. A path is the keys that lead to a
// value, joined by dots. Values inside arrays are passed over, unless it asks for them.
type reader interface {
	text(path, value string)
	literal(path, value string) // a number, true, false or null
	enters(path string) bool    // whether to read the array that begins here
	item(path string)           // the start of an object in such an array
	closed(event bool)          // the end of an object that was, or was not, a server-sent event
	done()                      // the event [DONE]
}

// A scanner finds JSON objects that begin a line or an event's data, in pieces
// of any size. encoding/json would hold a whole value, and one can be an image.
type scanner struct {
	reader reader

	depth int
	event bool // whether the object is an event's data
	blank bool // whether the line is empty so far

	keys    [maxDepth]string
	inArray [maxDepth]bool
	ignored int // the depth of the outermost value being passed over, or 0
	wantKey bool

	quoted, escaped bool
	token           []byte // a string, a literal, or a line outside any object
}

func (s *scanner) scan(p []byte) {
	for _, c := range p {
		switch {
		case c == '\r':
			continue
		case s.depth == 0:
			s.outside(c)
		case c == '\n' && (s.quoted || s.event && s.blank):
			*s = scanner{reader: s.reader} // a broken object must not hide the next
		case s.quoted:
			s.inString(c)
		default:
			s.inObject(c)
		}
		s.blank = c == '\n'
	}
}

func (s *scanner) keep(c byte) {
	if len(s.token) <= maxToken {
		s.token = append(s.token, c)
	}
}

func (s *scanner) outside(c byte) {
	switch {
	case c == '\n':
		if string(s.token) == "data:[DONE]" {
			s.reader.done()
		}
		s.token = s.token[:0]
	case c == '{' && (len(s.token) == 0 || string(s.token) == "data:"):
		s.event = len(s.token) > 0
		s.token = s.token[:0]
		s.inObject(c)
	case c > ' ' && c < 0x80: // neither space nor a byte-order mark
		s.keep(c)
	}
}

func (s *scanner) inObject(c byte) {
	switch c {
	case '"':
		s.quoted, s.token = true, append(s.token[:0], c)
	case '{', '[':
		s.open(c == '[')
	case '}', ']':
		s.endLiteral()
		if s.ignored == s.depth {
			s.ignored = 0
		}
		if s.depth--; s.depth == 0 {
			s.reader.closed(s.event)
		}
	case ',':
		s.endLiteral()
		s.wantKey = true
	case ':':
		s.token = s.token[:0] // also the "data:" of an event that goes on over lines
	case ' ', '\t', '\n':
		s.endLiteral()
	default:
		s.keep(c)
	}
}

// open begins an array or an object.
func (s *scanner) open(array bool) {
	s.wantKey = true
	switch {
	case s.ignored > 0:
	case s.depth == maxDepth, array && !s.reader.enters(s.path()):
		s.ignored = s.depth + 1
	default:
		if s.depth > 0 && s.inArray[s.depth-1] {
			s.reader.item(strings.Join(s.keys[:s.depth-1], "."))
		}
		s.inArray[s.depth] = array
		if array {
			s.keys[s.depth] = anyItem
		}
	}
	s.depth++
}

func (s *scanner) endLiteral() {
	if len(s.token) > 0 && s.ignored == 0 {
		s.reader.literal(s.path(), string(s.token))
	}
	s.token = s.token[:0]
}

func (s *scanner) inString(c byte) {
	s.keep(c)
	switch {
	case s.escaped:
		s.escaped = false
	case c == '\\':
		s.escaped = true
	case c == '"':
		s.endString()
	}
}

func (s *scanner) endString() {
	switch {
	case s.ignored > 0, s.inArray[s.depth-1]:
	case s.wantKey:
		s.keys[s.depth-1] = unquote(s.token)
	default:
		s.reader.text(s.path(), unquote(s.token))
	}
	s.quoted, s.wantKey, s.token = false, false, s.token[:0]
}

func (s *scanner) path() string { return strings.Join(s.keys[:s.depth], ".") }

// unquote returns "" for a string that is too long or broken.
func unquote(token []byte) (text string) {
	switch {
	case len(token) > maxToken:
	case bytes.IndexByte(token, '\\') < 0:
		text = string(token[1 : len(token)-1])
	default:
		_ = json.Unmarshal(token, &text)
	}
	return text
}
