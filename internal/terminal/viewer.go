package terminal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// drawEvery is the least time between two drawings for one viewer.
const drawEvery = 15 * time.Millisecond

// A Viewer is the holder's end of a connection from [Join]. The holder closes the connection, and
// that ends every wait on the viewer.
type Viewer struct {
	Want string // which terminal, in the holder's own words
	Size Size
	// ReadOnly is for the holder to set. Such a viewer's keys are dropped, and its size is only its own.
	ReadOnly bool

	cells bool
	conn  io.ReadWriter
}

// Accept reads a viewer's first frame. It refuses one that speaks another version.
func Accept(conn io.ReadWriter) (*Viewer, error) {
	kind, body, err := readFrame(conn)
	if err != nil {
		return nil, err
	}
	var h hello
	if kind != helloFrame || json.Unmarshal(body, &h) != nil {
		return nil, errors.New("the viewer did not start with a hello")
	}
	v := &Viewer{Want: h.Want, Size: h.Size.Fit(), cells: h.Cells, conn: conn}
	if h.Version != version {
		why := fmt.Sprintf("the terminal's holder speaks version %d, and this program version %d", version, h.Version)
		v.End(End{Why: why, Refused: true, Fix: "use the release that started it"})
		return nil, errors.New(why)
	}
	return v, nil
}

// End sends the last frame.
func (v *Viewer) End(end End) {
	_ = writeJSON(v.conn, endFrame, end) // a viewer that has left needs no reason
}

// Show draws the terminal for a viewer and takes its keys, until it leaves or has seen the last output.
// The terminal takes the size of the viewer that last gave one. A viewer of cells can show any size,
// so its joining changes none.
func (t *Terminal) Show(v *Viewer) {
	if !v.ReadOnly {
		if !v.cells {
			t.Resize(v.Size)
		}
		t.change(func() { t.typists++ })
		defer t.change(func() { t.typists-- })
	}
	paint := t.painterFor(v)
	left := make(chan struct{})
	go func() {
		defer close(left)
		t.listen(v)
	}()
	for {
		last := closed(t.done)
		t.mu.Lock()
		drawing, changed := paint(), t.changed
		t.mu.Unlock()
		for part := range slices.Chunk(drawing, maxFrame) {
			if writeFrame(v.conn, drawFrame, part) != nil {
				return
			}
		}
		if last {
			return
		}
		time.Sleep(drawEvery)
		select {
		case <-changed:
		case <-t.done:
		case <-left:
			return
		}
	}
}

// painterFor returns a function, to be called with mu held, that says what the viewer has yet to see.
func (t *Terminal) painterFor(v *Viewer) func() []byte {
	if v.cells {
		p := new(cellPainter)
		return func() []byte { return p.paint(t.screen) }
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	p := &painter{scrolled: t.screen.scrolled}
	if v.ReadOnly {
		p.footer = "Read-only: you may watch, but not type. Ctrl-] leaves."
	}
	return func() []byte { return p.paint(t.screen, v.Size) }
}

// listen takes a viewer's frames. From here on, mu guards the viewer's Size.
func (t *Terminal) listen(v *Viewer) {
	for {
		kind, body, err := readFrame(v.conn)
		var size Size
		switch {
		case err != nil:
			return
		case kind == keysFrame && !v.ReadOnly:
			t.press(body)
		case kind == sizeFrame && json.Unmarshal(body, &size) == nil:
			t.change(func() { v.Size = size.Fit() })
			if !v.ReadOnly {
				t.Resize(size)
			}
		}
	}
}
