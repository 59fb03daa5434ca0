// Package terminal holds the master side of a program's terminal: it keeps the screen, shows it to
// viewers, and types lines in when that is safe.
//
//	program ─▶ scanner ─▶ redaction ─▶ emulator ─▶ viewers
//	   ▲          │           └───────────┴──────▶ transcript
//	   │          └▶ status (OSC 7501)
//	   └── typed lines, viewers' keys, answers to queries
//
// Invariants:
//   - No escape code of the program's leaves the package. Viewers are sent drawings of the emulator's
//     cells, and the transcript is plain text.
//   - Reading the program waits for nothing but the transcript's writer. A slow viewer skips drawings.
//   - Memory is bounded by the screen's size, whatever the program prints.
//   - A typed line goes in whole, with no key or answer inside it.
//   - Keys are pressed unasked only for the state or the screen that they are meant for.
//
// A viewer talks to a terminal over any stream of bytes: [Join] is its end, and [Accept] and
// [Terminal.Show] are the holder's. Holding a terminal needs Linux; joining one does not.
package terminal

import (
	"cmp"
	"io"
	"os"
	"sync"
	"time"

	"ocx/internal/redact"
)

// Name is the value of TERM that suits the emulator.
const Name = "xterm-256color"

// A Size is that of a terminal, in characters.
type Size struct {
	Rows int `json:"rows"`
	Cols int `json:"cols"`
}

// Fit returns the nearest size that a terminal can have. The zero Size gives the default.
func (s Size) Fit() Size {
	return Size{Rows: min(max(cmp.Or(s.Rows, 30), 2), 200), Cols: min(max(cmp.Or(s.Cols, 100), 2), 500)}
}

// Config describes a terminal.
type Config struct {
	Size       Size            // as the program was started with, after Fit
	Exited     <-chan struct{} // closed once the program has ended
	AwaitIdle  bool            // type nothing until the program has said that it is idle
	KeyRefused func() bool     // whether a call just failed, with a key that is added outside; may be nil
	Secrets    *redact.Set     // kept off the screen and out of the transcript
	Transcript io.Writer       // gets the output as plain text; may be nil
}

// A Terminal is a pty master and what is known of its other side. It is safe for concurrent use.
type Terminal struct {
	master *os.File
	config Config
	input  chan input    // keys and answers on their way to the program
	stir   chan struct{} // has the screen looked at
	done   chan struct{} // closed once the last output has been read
	busy   sync.WaitGroup

	writing sync.Mutex // held for each write to master; taken before mu

	mu      sync.Mutex    // guards all below
	changed chan struct{} // closed and replaced at every change
	screen  *screen
	program program
	draft   draft
	typists int  // viewers who may type
	typed   bool // some line has been
}

// New starts to hold a terminal. It takes over master, which must take deadlines.
func New(master *os.File, config Config) *Terminal {
	t := &Terminal{
		master: master, config: config,
		input: make(chan input, 256), stir: make(chan struct{}, 1), done: make(chan struct{}), changed: make(chan struct{}),
	}
	t.screen = newScreen(config, t.answer, t.command)
	t.busy.Go(t.read)
	t.busy.Go(t.forward)
	t.busy.Go(t.observe)
	return t
}

func (t *Terminal) read() {
	defer close(t.done)
	buf := make([]byte, 4096)
	for {
		n, err := t.master.Read(buf)
		t.change(func() { t.screen.write(buf[:n]) })
		if err != nil {
			t.change(t.screen.finish)
			return
		}
		t.lookAgain()
	}
}

func (t *Terminal) lookAgain() {
	select {
	case t.stir <- struct{}{}:
	default:
	}
}

// change calls do with mu held, and wakes all who wait for a change.
func (t *Terminal) change(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do()
	close(t.changed)
	t.changed = make(chan struct{})
}

// Text returns the screen as it stands, without colours or trailing space.
func (t *Terminal) Text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.screen.text()
}

// Resize changes the terminal's size, and the kernel tells the program.
func (t *Terminal) Resize(size Size) {
	t.change(func() {
		if size = size.Fit(); !closed(t.done) && setSize(t.master, size) == nil {
			t.screen.resize(size)
		}
	})
}

// Close reads what output is left, for at most drain if a process still has the terminal open, and
// then hangs up.
func (t *Terminal) Close(drain time.Duration) {
	if t.master.SetReadDeadline(time.Now().Add(drain)) == nil {
		<-t.done
	}
	t.master.Close()
	t.busy.Wait()
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
