package xfer

import (
	"bytes"
	"fmt"
	"mime"
	"strings"
)

// Cards take far more memory than their bytes, so a message has a limit on its words too. It grows with
// the limit on bytes, up to room for offering a million artifacts. Fossil's own cards hold a hash for
// every two or three words, and so stay within it.
const (
	minWords, maxWords = 1 << 16, 1 << 21
	bytesPerWord       = 16
)

// Decode splits a body into cards, without its comments and blank lines. It refuses a body that is,
// or inflates to, more than limit bytes. Payloads may share memory with body.
func Decode(body []byte, contentType string, limit int) ([]Card, error) {
	switch mediaType, _, _ := mime.ParseMediaType(contentType); mediaType {
	case TypeCompressed:
		var err error
		if body, err = Inflate(body, limit); err != nil {
			return nil, fmt.Errorf("reading a sync message: %w", err)
		}
	case TypeDebug, TypeUncompressed:
		if len(body) > limit {
			return nil, fmt.Errorf("the sync message has %d bytes, and the limit is %d", len(body), limit)
		}
	default:
		return nil, fmt.Errorf("a sync message has the content type %s, not %q", TypeCompressed, contentType)
	}

	var cards []Card
	most := min(max(limit/bytesPerWord, minWords), maxWords)
	for count := 0; len(body) > 0; {
		var line []byte
		line, body, _ = bytes.Cut(body, []byte("\n"))
		var words []string
		for word := range strings.FieldsFuncSeq(string(line), isSpace) {
			if count++; count > most {
				return nil, fmt.Errorf("the sync message has more than the limit of %d words", most)
			}
			words = append(words, word)
		}
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		c := Card{Name: words[0], Args: words[1:]}
		at, ok := c.sizeArg()
		if !ok || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("the sync card %.100q is malformed", line)
		}
		if at >= 0 {
			size, ok := number(c.Args[at])
			if !ok || size > len(body) {
				return nil, fmt.Errorf("the sync card %.100q is not followed by as many bytes as it states", line)
			}
			c.Payload, body = body[:size:size], body[size:]
		}
		cards = append(cards, c)
	}
	return cards, nil
}
