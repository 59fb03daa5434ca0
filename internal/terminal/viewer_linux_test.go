package terminal

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"ocx/internal/terminal/ptytest"
)

// A person has joined a rig from a terminal of their own.
type person struct {
	keyboard, tty *os.File
	sees          record
	left          chan *End
}

func (r *rig) serve(conn net.Conn) {
	defer conn.Close()
	if v, err := Accept(conn); err == nil {
		r.Show(v)
		v.End(End{Why: "over"})
	}
}

func (r *rig) join(size Size) *person {
	p := &person{left: make(chan *End, 1)}
	p.keyboard, p.tty = ptytest.Open(r.t)
	must(r.t, setSize(p.keyboard, size))
	near, far := net.Pipe()
	go r.serve(far)
	go func() { _, _ = io.Copy(&p.sees, p.keyboard) }() // it ends as the terminal closes
	go func() {
		end, err := Join(r.t.Context(), near, "", p.tty, p.tty)
		if err != nil {
			end = &End{Why: err.Error()}
		}
		p.left <- end
	}()
	p.await(r.t, "\x1b[2K")
	return p
}

func (p *person) await(t *testing.T, part string) {
	t.Helper()
	waitFor(t, fmt.Sprintf("the person to see %q", part), func() bool { return strings.Contains(p.sees.String(), part) })
}

func (p *person) press(t *testing.T, keys string) {
	t.Helper()
	_, err := p.keyboard.WriteString(keys)
	must(t, err)
}

func TestAPersonComesAndGoes(t *testing.T) {
	r := newRig(t, Config{}).listen()
	r.print("earlier\x1b]52;c;c2VjcmV0\a")
	r.shows("earlier")
	p := r.join(Size{10, 50})
	p.await(t, "earlier")
	if cols, rows, err := term.GetSize(int(r.slave.Fd())); rows != 10 || cols != 50 {
		t.Errorf("the program has %d rows and %d columns: %v", rows, cols, err)
	}
	r.print("\x1b[21t\x1b]52;c;?\a\r\nscrolls away" + strings.Repeat("\r\n", 50) + "later")
	p.await(t, "scrolls away")
	p.await(t, "later")

	p.press(t, "half")
	r.awaitStatus(Status{Drafting: true})
	r.refuses("into a half-written line")
	p.press(t, "way\x1d")
	if end := <-p.left; end != nil {
		t.Errorf("Ctrl-] gave %+v", end)
	}
	p.await(t, restore)
	if modes, err := unix.IoctlGetTermios(int(p.tty.Fd()), unix.TCGETS); err != nil || modes.Lflag&unix.ICANON == 0 {
		t.Errorf("the person's terminal is still raw: %v", err)
	}
	if seen := p.sees.String(); strings.Contains(seen, "\x1b]") || strings.Contains(seen, "21t") {
		t.Errorf("the person's terminal was sent %q", seen)
	}
	r.reads("halfway")
	r.types("line")
	r.reads("halfway" + clearLine + "line\n")
}

func TestAViewerSeesTheLastOutput(t *testing.T) {
	r := newRig(t, Config{})
	p := r.join(Size{})
	r.print("goodbye")
	r.end()
	if end := <-p.left; end == nil || end.Why != "over" {
		t.Errorf("got %+v", end)
	}
	p.await(t, "goodbye")
}

func TestAViewerThatReadsNothingHoldsNothingUp(t *testing.T) {
	r := newRig(t, Config{})
	near, far := net.Pipe()
	defer near.Close()
	go r.serve(far)
	must(t, writeJSON(near, helloFrame, hello{Version: version}))
	r.print(strings.Repeat("a line of output\n", 20_000) + "end")
	r.shows("end")
}

func TestBadHellos(t *testing.T) {
	var conn bytes.Buffer
	must(t, writeJSON(&conn, helloFrame, hello{Version: version + 1}))
	if _, err := Accept(&conn); err == nil {
		t.Error("another version was accepted")
	}
	if end, err := draw(&conn, nil); err != nil || !end.Refused || !strings.Contains(end.Why, "version 2") {
		t.Errorf("the viewer was told %+v, %v", end, err)
	}
	if _, err := Accept(bytes.NewBufferString("GET / HTTP/1.1\r\n")); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("another protocol gave %v", err)
	}
}
