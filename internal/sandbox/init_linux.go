package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"ocx/internal/sandbox/proc"
)

// The names under which this executable starts itself. Init's carries the
// version of the messages, in case the file is replaced just as a box opens.
const (
	initName    = "ocx-init.2"
	limiterName = "ocx-limit"
	idlerName   = "ocx-idle"
)

const (
	lifelineFD = 3
	// killInterval is how often init kills again, for an unconfined box in
	// which processes fork while it goes round.
	killInterval = 20 * time.Millisecond
)

// Main must be called first in main and TestMain. In a process that this
// package or package proc started for a job of its own, it does not return.
func Main() {
	proc.Main()
	if len(os.Args) == 0 {
		return
	}
	var err error
	switch name := filepath.Base(os.Args[0]); {
	case name == initName && len(os.Args) == 2:
		err = runInit(os.Args[1])
	case name == limiterName && len(os.Args) == 3:
		err = runLimiter(os.Args[1], os.Args[2])
	case name == idlerName:
		_, err = io.Copy(io.Discard, os.Stdin)
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// initConfig is init's one argument.
type initConfig struct {
	Proc, Dev string
	Listen    string `json:",omitempty"`
	Names     bool   `json:",omitempty"` // its holder answers look-ups
	Confined  bool

	InMemory  []string `json:",omitempty"` // the folders that are each a tmpfs of the box's own
	Memory    int64    `json:",omitempty"` // of its Share
	Processes int      `json:",omitempty"` // likewise
}

func (c initConfig) String() string {
	text, _ := json.Marshal(c) // none of its fields can fail
	return string(text)
}

// A supervisor is init's state. One goroutine owns it, and alone starts, signals
// and reaps, so a number that it signals is never that of a reaped process.
type supervisor struct {
	initConfig
	children map[int]channel // by pid: where to tell of its end
	frozen   bool
	ending   bool
	killAt   time.Time // set once ending
	killer   <-chan time.Time
}

type delivery struct {
	request
	files []*os.File
}

func runInit(config string) error {
	s := &supervisor{children: map[int]channel{}}
	if err := json.Unmarshal([]byte(config), &s.initConfig); err != nil {
		return err
	}
	if s.Confined && os.Getpid() != 1 {
		return errors.New("init must be pid 1 of a sandbox")
	}
	if err := s.takeShare(); err != nil {
		return fmt.Errorf("limit the sandbox's processes: %w", err)
	}
	if err := s.harden(); err != nil {
		return err
	}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	lifeline, err := s.sayReady()
	if err != nil {
		return err
	}
	deliveries := make(chan delivery)
	go listen(lifeline, deliveries)
	for {
		select {
		case d := <-deliveries:
			s.serve(d)
		case <-exits:
		case <-s.killer:
			s.signalAll(unix.SIGKILL)
			s.killer = time.After(killInterval)
		}
		if empty := s.reap(); empty && s.ending {
			return nil
		}
	}
}

// harden puts init out of its programs' reach.
func (s *supervisor) harden() error {
	// This closes /proc/1/fd and ptrace to them.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("hide init: %w", err)
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("adopt orphans: %w", err)
	}
	// A pid 1 is immune only to signals that it has no handler for, and Go
	// installs handlers that exit on these. Ignoring them would be inherited.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGILL, unix.SIGTRAP,
		unix.SIGABRT, unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV, unix.SIGTERM, unix.SIGSTKFLT, unix.SIGSYS)
	// Whatever the holder itself inherited has come along too.
	fds, err := os.ReadDir(filepath.Join(s.Proc, "self/fd"))
	for _, entry := range fds {
		if fd, err := strconv.Atoi(entry.Name()); err == nil {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

func (s *supervisor) sayReady() (channel, error) {
	socket := os.NewFile(lifelineFD, "lifeline")
	defer socket.Close()
	lifeline, err := fileChannel(socket)
	if err != nil {
		return channel{}, err
	}
	pidfd, err := unix.PidfdOpen(os.Getpid(), 0)
	if err != nil {
		return channel{}, fmt.Errorf("pidfd_open, which needs Linux 5.4: %w", err)
	}
	files := []*os.File{os.NewFile(uintptr(pidfd), "pidfd")}
	defer func() { closeAll(files) }()
	if s.Listen != "" {
		listener, err := net.Listen("tcp4", s.Listen)
		if err != nil {
			return channel{}, err
		}
		defer listener.Close()
		file, err := listener.(*net.TCPListener).File()
		if err != nil {
			return channel{}, err
		}
		files = append(files, file)
	}
	if s.Names {
		socket, err := nameSocket()
		if err != nil {
			return channel{}, err
		}
		files = append(files, socket)
	}
	return lifeline, lifeline.send(answer{}, files...)
}

// listen passes on the holder's requests. Its death is an end with no grace.
func listen(lifeline channel, deliveries chan<- delivery) {
	for {
		var r request
		files, err := lifeline.receive(&r)
		if err != nil {
			deliveries <- delivery{request: request{Op: opEnd}}
			return
		}
		deliveries <- delivery{r, files}
	}
}

func (s *supervisor) serve(d delivery) {
	defer closeAll(d.files)
	switch d.Op {
	case opEnd:
		s.end(d.Grace)
	case opFreeze:
		s.frozen = true
		s.signalAll(unix.SIGSTOP)
	case opThaw:
		s.frozen = false
		s.signalAll(unix.SIGCONT)
	case opStart, opUsage, opDial:
		// Whatever goes unanswered, the holder learns by the channel closing.
		answers, err := fileChannel(d.files[0])
		if err != nil {
			return
		}
		switch d.Op {
		case opStart:
			s.serveStart(answers, d.files[1], d.files[2:])
		case opDial:
			go serveDial(answers, d.Address)
		default:
			_ = answers.send(s.measure())
			answers.Close()
		}
	}
}

func (s *supervisor) end(grace time.Duration) {
	if s.frozen {
		grace = 0 // They could use it only by running again.
	}
	if !s.ending && grace > 0 {
		s.signalAll(unix.SIGTERM)
		s.signalAll(unix.SIGCONT)
	}
	if at := time.Now().Add(grace); !s.ending || at.Before(s.killAt) {
		s.ending, s.killAt, s.killer = true, at, time.After(grace)
	}
}

// signalAll cannot fail in a way that the next round would not mend.
func (s *supervisor) signalAll(sig syscall.Signal) {
	if s.Confined {
		_ = unix.Kill(-1, sig)
		return
	}
	descendants, _ := proc.Descendants(s.Proc)
	for _, process := range descendants {
		_ = process.Signal(sig)
	}
}

// reap reports the programs that have ended, and whether no process is left.
func (s *supervisor) reap() (empty bool) {
	for {
		var wait unix.WaitStatus
		pid, err := unix.Wait4(-1, &wait, unix.WNOHANG|unix.WALL, nil)
		if pid <= 0 {
			return errors.Is(err, unix.ECHILD)
		}
		// A process that asked to be traced reports its stops as well.
		if answers, ours := s.children[pid]; ours && !wait.Stopped() {
			delete(s.children, pid)
			_ = answers.send(answer{Status: statusOf(wait)}) // the holder may be gone
			answers.Close()
		}
	}
}

func statusOf(wait unix.WaitStatus) Status {
	if !wait.Signaled() {
		return Status{Exit: wait.ExitStatus()}
	}
	name := unix.SignalName(wait.Signal())
	if name == "" {
		name = fmt.Sprintf("SIG%d", wait.Signal())
	}
	return Status{Exit: -1, Signal: name}
}
