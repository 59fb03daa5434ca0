// Package xfer reads and writes the bodies of Fossil's sync protocol.
//
// A request or reply is a list of cards, one a line: a name and arguments, parted by white space. Four
// cards (file, cfile, uvfile and config) state a size, and that many bytes follow the line. A request
// may start with a login card, which signs all that comes after it.
//
// What [Encode] writes, Fossil splits into the same cards: no argument or payload can pass for a card
// of its own. So a proxy that decodes, checks and encodes again forwards only what it checked.
// Nothing here does I/O.
package xfer

import (
	"bytes"
	"crypto/rand"
	"crypto/sha1"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ocx/internal/fossil/artifact"
)

// The content types of a body. Only the first is compressed. Fossil answers in the type of the
// request, except that it answers a clone with TypeUncompressed.
const (
	TypeCompressed   = "application/x-fossil"
	TypeDebug        = "application/x-fossil-debug"
	TypeUncompressed = "application/x-fossil-uncompressed"
)

// A Card is one line of a body.
type Card struct {
	Name    string
	Args    []string // still escaped; the payload's size is among them
	Payload []byte   // for file, cfile, uvfile and config
}

// Error returns a card that makes a client show text and stop.
func Error(text string) Card { return Card{Name: "error", Args: []string{artifact.Escape(text)}} }

// File returns a card that carries content whole.
func File(hash string, content []byte) Card {
	return Card{Name: "file", Args: []string{hash, strconv.Itoa(len(content))}, Payload: content}
}

// Text returns the first argument, unescaped.
func (c Card) Text() string {
	if len(c.Args) == 0 {
		return ""
	}
	return artifact.Unescape(c.Args[0])
}

// sizeArg returns the index of the argument that gives the payload's size, or -1 if no payload
// follows. It reports false for a card that should state a size and has the wrong arguments.
func (c Card) sizeArg() (int, bool) {
	n := len(c.Args)
	switch {
	case c.Name == "file" && (n == 2 || n == 3), c.Name == "cfile" && (n == 3 || n == 4), c.Name == "config" && n == 2:
		return n - 1, true
	case c.Name == "uvfile" && n == 5:
		const deleted, omitted = 1, 4
		flags, ok := number(c.Args[4])
		if !ok || flags&(deleted|omitted) != 0 {
			return -1, ok
		}
		return 3, true
	}
	return -1, !slices.Contains([]string{"file", "cfile", "uvfile", "config"}, c.Name)
}

// number reads digits that fit Fossil's integers.
func number(arg string) (int, bool) {
	n, err := strconv.ParseUint(arg, 10, 31)
	return int(n), err == nil
}

// Encode writes cards as plain text. A stated size is replaced by that of the payload.
func Encode(cards []Card) []byte {
	var b bytes.Buffer
	for _, c := range cards {
		at, _ := c.sizeArg()
		b.WriteString(word(c.Name))
		for i, arg := range c.Args {
			if i == at {
				arg = strconv.Itoa(len(c.Payload))
			}
			b.WriteByte(' ')
			b.WriteString(word(arg))
		}
		b.WriteByte('\n')
		if at < 0 {
			continue
		}
		b.Write(c.Payload)
		if c.Name == "config" { // after any other payload, a server takes a newline for a bad card
			b.WriteByte('\n')
		}
	}
	return b.Bytes()
}

// word escapes an argument that would otherwise be split.
func word(arg string) string {
	if strings.ContainsFunc(arg, isSpace) {
		return artifact.Escape(arg)
	}
	return arg
}

func isSpace(r rune) bool { return r == ' ' || ('\t' <= r && r <= '\r') }

// Secret returns what a repository stores of a password, and what signs a request.
func Secret(projectCode, login, password string) string {
	return fmt.Sprintf("%x", sha1.Sum([]byte(projectCode+"/"+login+"/"+password)))
}

// Signature returns the last word of a login card.
func Signature(nonce, secret string) string { return fmt.Sprintf("%x", sha1.Sum([]byte(nonce+secret))) }

// Sign returns a login card followed by tail, which it signs with the login's [Secret].
//
// A random comment goes between the two. The card's nonce is the hash of all that follows it, and Fossil
// fails a request that stores anything under a nonce that it has stored before. Even a pull may store
// something: a cluster, once in about a hundred artifacts.
func Sign(login, secret string, tail []byte) []byte {
	comment := []byte("# " + rand.Text() + "\n")
	signed := sha1.New()
	signed.Write(comment)
	signed.Write(tail)
	nonce := fmt.Sprintf("%x", signed.Sum(nil))
	card := fmt.Appendf(nil, "login %s %s %s\n", artifact.Escape(login), nonce, Signature(nonce, secret))
	return slices.Concat(card, comment, tail)
}
