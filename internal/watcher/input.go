package watcher

import (
	"io"
	"os"
	"time"
)

// An input is the pipe to a program's standard input.
//
// The pipe holds one page, so it is writable only when it is empty. That is how the watcher learns,
// without polling, that the program has read all of a line.
type input struct{ pipe *os.File }

func newInput() (theirs *os.File, in *input, err error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	in = &input{ours}
	if controlErr := in.control(func(fd uintptr) { err = shrinkPipe(fd) }); controlErr != nil {
		err = controlErr
	}
	return theirs, in, err
}

func (in *input) control(do func(fd uintptr)) error {
	raw, err := in.pipe.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Control(do)
}

// write puts a line in the pipe, and reports whether all of it went in.
func (in *input) write(line string) bool {
	_, err := io.WriteString(in.pipe, line+"\n")
	return err == nil
}

// give writes a line and waits until the program has read it all. It reports false if the program
// ended first.
func (in *input) give(line string) (taken bool) {
	raw, err := in.pipe.SyscallConn()
	if err != nil || !in.write(line) {
		return false
	}
	_ = raw.Write(pipeEmpty) // whatever ended the wait, the pipe has the answer
	return in.control(func(fd uintptr) { taken = pipeEmpty(fd) }) == nil && taken
}

// hangUp ends every wait on the pipe.
func (in *input) hangUp() {
	_ = in.pipe.SetWriteDeadline(time.Now()) // a closed pipe has no waiters
}
