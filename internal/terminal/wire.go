package terminal

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
)

// version is that of the frames. Each is a byte for its kind, its length in four bytes with the highest
// first, and its body. Each goes out in one Write, so a transport of messages can carry one in each.
// Readers skip kinds that they do not know.
const version = 1

// The kinds of frame.
const (
	helloFrame = 'h' // from the viewer, first: a hello, in JSON
	keysFrame  = 'k' // from the viewer: bytes for the program
	sizeFrame  = 's' // from the viewer: a Size, in JSON
	drawFrame  = 'd' // to the viewer: bytes for its terminal
	endFrame   = 'e' // to the viewer, last: an End, in JSON
)

// maxFrame is the longest body, and MaxMessage the longest frame.
const (
	maxFrame   = 32 << 10
	MaxMessage = maxFrame + 5
)

type hello struct {
	Version int    `json:"version"`
	Want    string `json:"want"`
	Size    Size   `json:"size"`
	Cells   bool   `json:"cells,omitempty"` // draw in lines of JSON, as a cellPainter does
}

// An End says why the holder has let a viewer go.
type End struct {
	Why     string `json:"why"`
	Refused bool   `json:"refused,omitempty"` // it was turned away
	Fix     string `json:"fix,omitempty"`
}

// Types reports whether a message from a viewer is anything but one whole frame with a hello or a size.
// It is for whoever relays the frames of a viewer that may only watch.
func Types(message []byte) bool {
	r := bytes.NewReader(message)
	kind, _, err := readFrame(r)
	return err != nil || r.Len() > 0 || kind != helloFrame && kind != sizeFrame
}

// Frame returns the last frame, for a relay that lets a viewer go.
func (e End) Frame() []byte {
	var b bytes.Buffer
	_ = writeJSON(&b, endFrame, e) // neither strings nor a buffer can fail
	return b.Bytes()
}

func writeFrame(w io.Writer, kind byte, body []byte) error {
	_, err := w.Write(append(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(body))), body...))
	return err
}

func writeJSON(w io.Writer, kind byte, v any) error {
	body, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return writeFrame(w, kind, body)
}

func readFrame(r io.Reader) (kind byte, body []byte, err error) {
	var head [5]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return 0, nil, err
	}
	length := binary.BigEndian.Uint32(head[1:])
	if length > maxFrame {
		return 0, nil, fmt.Errorf("a frame of %d bytes is over the limit of %d", length, maxFrame)
	}
	body = make([]byte, length)
	_, err = io.ReadFull(r, body)
	return head[0], body, err
}
