package meaning

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"ocx/internal/textfile"
	"ocx/internal/tool"
)

// A piece of this many bytes is a few hundred tokens, which the smallest embedding models can hold.
const (
	pieceSize  = 1000
	maxPieces  = 256 // of one item
	maxHeading = 100 // characters
)

// A piece is what has one vector.
type piece struct {
	heading string // the item's title or path
	text    string
	line    int // where in the item it begins
}

// input is what the model is given.
func (p piece) input() string { return strings.TrimSpace(p.heading + "\n\n" + p.text) }

func (p piece) sum() string {
	sum := sha256.Sum256([]byte(p.input()))
	return hex.EncodeToString(sum[:16])
}

// cut splits a text into pieces, at the widest gaps that leave them at least half full.
func cut(heading, text string) (pieces []piece) {
	heading, text = tool.Clip(heading, maxHeading), strings.ToValidUTF8(textfile.Clean(text), "\ufffd")
	for line := 1; len(pieces) < maxPieces; {
		rest := strings.TrimLeft(text, " \t\n")
		if rest == "" {
			break
		}
		line += strings.Count(text[:len(text)-len(rest)], "\n")
		end := pieceEnd(rest)
		pieces = append(pieces, piece{heading, strings.TrimSpace(rest[:end]), line})
		text, line = rest[end:], line+strings.Count(rest[:end], "\n")
	}
	return pieces
}

func pieceEnd(text string) int {
	if len(text) <= pieceSize {
		return len(text)
	}
	for _, gap := range []string{"\n\n", "\n", ". ", " "} {
		if i := strings.LastIndex(text[:pieceSize], gap); i >= pieceSize/2 {
			return i + len(gap)
		}
	}
	end := pieceSize
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}
