package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// answerTimeout bounds each wait on init for something that takes it
// milliseconds, with room for a host that is swapping.
const answerTimeout = 30 * time.Second

// A request goes from the holder to init, on the lifeline. One that has answers
// brings a channel of its own for them as its first file.
type request struct {
	Op      op
	Grace   time.Duration  `json:",omitempty"`
	Address netip.AddrPort `json:",omitzero"`
}

type op int

const (
	opStart  op = iota + 1 // files: answers, the program, then its three streams unless it has a terminal
	opUsage                // files: answers
	opEnd                  // no files
	opDial                 // files: answers
	opFreeze               // no files
	opThaw                 // no files
)

// An answer comes from init. The first on the lifeline says that it is ready,
// and brings its pidfd, any listener, and any socket for look-ups. A start gets
// two: the first brings any terminal and then any pipe from the limiter, and the
// second has the Status. That to a dial brings the connection.
type answer struct {
	Error  string `json:",omitempty"`
	Status Status `json:",omitzero"`
	Usage  Usage  `json:",omitzero"`
}

// A channel carries JSON messages, each with a few open files.
type channel struct{ *net.UnixConn }

// newChannel returns one end of a channel, and the other as a file to hand on.
func newChannel() (channel, *os.File, error) {
	near, far, err := socketPair()
	if err != nil {
		return channel{}, nil, err
	}
	defer near.Close()
	c, err := fileChannel(near)
	if err != nil {
		far.Close()
		return channel{}, nil, err
	}
	return c, far, nil
}

// fileChannel makes a channel of a copy of file.
func fileChannel(file *os.File) (channel, error) {
	conn, err := net.FileConn(file)
	if err != nil {
		return channel{}, err
	}
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		conn.Close()
		return channel{}, errors.New("the control socket is not a Unix socket")
	}
	return channel{socket}, nil
}

func (c channel) send(message any, files ...*os.File) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	var fds []int
	for _, file := range files {
		fds = append(fds, int(file.Fd()))
	}
	defer runtime.KeepAlive(files)
	if err := c.SetWriteDeadline(time.Now().Add(answerTimeout)); err != nil {
		return err
	}
	_, _, err = c.WriteMsgUnix(data, unix.UnixRights(fds...), nil)
	return err
}

func (c channel) receive(message any) ([]*os.File, error) {
	const maxFiles = 5
	data, control := make([]byte, 8<<10), make([]byte, unix.CmsgSpace(4*maxFiles))
	n, controlled, flags, _, err := c.ReadMsgUnix(data, control)
	if err != nil {
		return nil, err
	}
	headers, err := unix.ParseSocketControlMessage(control[:controlled])
	if err != nil {
		return nil, err
	}
	var files []*os.File
	for _, header := range headers {
		fds, _ := unix.ParseUnixRights(&header) // any other kind of header has no files
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "sandbox"))
		}
	}
	if err = json.Unmarshal(data[:n], message); flags&unix.MSG_CTRUNC != 0 {
		err = unix.EMFILE
	}
	if err != nil {
		closeAll(files)
		return nil, err
	}
	return files, nil
}

// await receives an answer that is due at once, with at least so many files.
func (c channel) await(wanted int) (answer, []*os.File, error) {
	var a answer
	if err := c.SetReadDeadline(time.Now().Add(answerTimeout)); err != nil {
		return a, nil, fmt.Errorf("%w: %w", ErrClosed, err)
	}
	files, err := c.receive(&a)
	switch {
	case err != nil:
		return a, nil, fmt.Errorf("%w: %w", ErrClosed, err)
	case a.Error != "":
		err = errors.New(a.Error)
	case len(files) < wanted:
		err = fmt.Errorf("the sandbox sent %d files where %d were due", len(files), wanted)
	default:
		return a, files, c.SetReadDeadline(time.Time{})
	}
	closeAll(files)
	return a, nil, err
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// A Command travels in a file, since it may be far larger than a message. The
// file holds NUL-separated strings, which keeps any other byte as it is: this
// header as JSON, then the folder, the arguments and the environment.
type commandHeader struct {
	Args     int
	Terminal *Size
	Limits   Limits
}

func writeCommand(c Command) (*os.File, error) {
	header, err := json.Marshal(commandHeader{len(c.Args), c.Terminal, c.Limits})
	if err != nil {
		return nil, err
	}
	return memoryFile(strings.Join(slices.Concat([]string{string(header), c.Dir}, c.Args, c.Env), "\x00"))
}

func readCommand(file *os.File) (Command, error) {
	text, err := readFromStart(file)
	if err != nil {
		return Command{}, err
	}
	parts := strings.Split(text, "\x00")
	var h commandHeader
	if err := json.Unmarshal([]byte(parts[0]), &h); err != nil {
		return Command{}, err
	}
	return Command{Dir: parts[1], Args: parts[2 : 2+h.Args], Env: parts[2+h.Args:], Terminal: h.Terminal, Limits: h.Limits}, nil
}

// readFromStart leaves alone the file's offset, which other processes share.
func readFromStart(file *os.File) (string, error) {
	data, err := io.ReadAll(io.NewSectionReader(file, 0, 1<<62))
	return string(data), err
}
