package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// A Process is a program started in a box. It is safe for concurrent use.
type Process struct {
	box      *Box
	terminal *os.File

	done   chan struct{}
	status Status // set, like err, before done is closed
	err    error
}

// Start starts a program. An error means that the program did not run, unless
// it is [ErrClosed], when it may have run until the box ended.
func (b *Box) Start(c Command) (*Process, error) {
	if b.closing.Load() {
		return nil, ErrClosed
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	c.Env = (&exec.Cmd{Env: append([]string{}, c.Env...)}).Environ() // drops duplicates
	p := &Process{box: b, done: make(chan struct{})}
	answers, err := p.send(c)
	if err != nil {
		return nil, err
	}
	if err := p.awaitStart(answers, c); err != nil {
		answers.Close()
		return nil, err
	}
	go p.awaitEnd(answers)
	return p, nil
}

func (c Command) check() error {
	switch {
	case len(c.Args) == 0 || c.Args[0] == "":
		return errors.New("the command is empty")
	case slices.ContainsFunc(slices.Concat(c.Args, c.Env, []string{c.Dir}), hasNUL):
		return errors.New("the command, its environment or its folder holds a NUL character, which no program can be given")
	case c.Terminal != nil && cmp.Or(c.Stdin, c.Stdout, c.Stderr) != nil:
		return errors.New("a command has either a terminal or files for its input and output")
	case c.Limits.CPU < 0 || c.Limits.Processes < 0 || c.Limits.FileSize < 0:
		return errors.New("a limit cannot be negative")
	}
	return nil
}

func hasNUL(s string) bool { return strings.ContainsRune(s, 0) }

func (p *Process) send(c Command) (channel, error) {
	command, err := writeCommand(c)
	if err != nil {
		return channel{}, err
	}
	defer command.Close()
	files := []*os.File{command}
	if c.Terminal == nil {
		null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
		if err != nil {
			return channel{}, err
		}
		defer null.Close()
		for _, stream := range []*os.File{c.Stdin, c.Stdout, c.Stderr} {
			if user := p.box.user; user != nil && stream != nil && isPipe(stream) {
				if err := stream.Chown(int(user.Uid), int(user.Gid)); err != nil {
					return channel{}, err
				}
			}
			files = append(files, cmp.Or(stream, null))
		}
	}
	return p.box.ask(request{Op: opStart}, files...)
}

func (p *Process) awaitStart(answers channel, c Command) error {
	wanted, limited := 0, c.Limits != Limits{}
	if c.Terminal != nil {
		wanted++
	}
	if limited {
		wanted++
	}
	_, files, err := answers.await(wanted)
	if err != nil {
		return err
	}
	if limited {
		if err := awaitExec(files[wanted-1]); err != nil {
			closeAll(files)
			return err
		}
	}
	if c.Terminal != nil {
		p.terminal = files[0]
	}
	return nil
}

// awaitExec reads the limiter's pipe, which its exec closes with nothing said.
func awaitExec(pipe *os.File) error {
	defer pipe.Close()
	if err := pipe.SetReadDeadline(time.Now().Add(answerTimeout)); err != nil {
		return err
	}
	failure, err := io.ReadAll(io.LimitReader(pipe, 8<<10))
	if len(failure) > 0 {
		return errors.New(string(failure))
	}
	return err
}

func (p *Process) awaitEnd(answers channel) {
	defer close(p.done)
	defer answers.Close()
	var a answer
	files, err := answers.receive(&a)
	closeAll(files)
	if p.status = a.Status; err != nil {
		p.err = fmt.Errorf("%w without saying how the program did: its init was killed", ErrClosed)
	}
}

// Done is closed once Wait would return.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the program itself; what it started lives on until the box is
// closed. It fails with [ErrClosed] if init vanished first.
func (p *Process) Wait() (Status, error) {
	<-p.done
	return p.status, p.err
}

// Terminal returns the master side of the program's terminal, or nil. It takes
// deadlines, and the caller closes it. A read gives EIO once all output has
// been read and no process has the terminal open.
func (p *Process) Terminal() *os.File { return p.terminal }
