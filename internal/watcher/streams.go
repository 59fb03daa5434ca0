package watcher

import (
	"cmp"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"ocx/internal/runstate"
	"ocx/internal/sandbox"
)

// drainTimeout bounds the wait for the end of output, which a process that escaped an unconfined box
// could hold open.
const drainTimeout = 5 * time.Second

// streams are the pipes between a watcher and one program.
type streams struct {
	in     *input
	out    [2]*os.File // the watcher's ends of standard output and error
	theirs [3]*os.File // the program's ends
	busy   sync.WaitGroup
}

// openStreams makes the pipes, and passes what comes out of them to the logs.
func (w *watcher) openStreams(stdoutCopy io.Writer) (*streams, error) {
	s := new(streams)
	var errs [3]error
	s.theirs[0], s.in, errs[0] = newInput()
	s.out[0], s.theirs[1], errs[1] = os.Pipe()
	s.out[1], s.theirs[2], errs[2] = os.Pipe()
	if err := cmp.Or(errs[:]...); err != nil {
		s.close()
		return nil, err
	}
	s.busy.Go(func() { w.pass(s.out[0], w.Folder.Stdout(), cmp.Or(stdoutCopy, io.Discard)) })
	s.busy.Go(func() { w.pass(s.out[1], w.Folder.Stderr(), io.Discard) })
	return s, nil
}

// pass is the one way by which a program's output leaves its sandbox. The copy for also is not redacted.
func (w *watcher) pass(from io.Reader, log runstate.Log, also io.Writer) {
	stored := log.Writer()
	defer stored.Close()
	redacted := w.secrets.Load().Writer(io.MultiWriter(&lossy{to: stored, log: w.Log}, w.links))
	defer redacted.Close()
	if _, err := io.Copy(redacted, io.TeeReader(from, also)); err != nil {
		w.Log.Warn("cannot read the end of the output", "why", err)
	}
}

// lossy drops what it cannot write, so that a full disk does not block the program.
type lossy struct {
	to   io.Writer
	log  *slog.Logger
	told bool
}

func (l *lossy) Write(p []byte) (int, error) {
	if _, err := l.to.Write(p); err != nil && !l.told {
		l.told = true
		l.log.Error("cannot keep the output", "why", err)
	}
	return len(p), nil
}

// start starts a program on the pipes.
func (s *streams) start(box *sandbox.Box, command sandbox.Command) (*sandbox.Process, error) {
	defer s.closeTheirs()
	command.Stdin, command.Stdout, command.Stderr = s.theirs[0], s.theirs[1], s.theirs[2]
	return box.Start(command)
}

// speak calls say in the background, and ends the input when it returns.
func (s *streams) speak(say func(*input)) {
	s.busy.Go(func() {
		defer s.in.pipe.Close()
		say(s.in)
	})
}

func (s *streams) closeTheirs() {
	for _, file := range s.theirs {
		file.Close()
	}
}

// close waits for the last of the output. The program's sandbox must be empty.
func (s *streams) close() {
	s.closeTheirs()
	if s.in != nil {
		s.in.hangUp()
		defer s.in.pipe.Close()
	}
	for _, file := range s.out {
		_ = file.SetReadDeadline(time.Now().Add(drainTimeout)) // fails only on a pipe that was never made
		defer file.Close()
	}
	s.busy.Wait()
}
