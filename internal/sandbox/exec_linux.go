package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	defaultPath = "/usr/local/bin:/usr/bin:/bin"
	// spareThreads is how many more threads init may yet need than it has.
	spareThreads = 2

	// The limiter's files, after the program's three streams.
	commandFD = 3
	failureFD = 4
)

// serveStart is init's side of [Box.Start].
func (s *supervisor) serveStart(answers channel, command *os.File, streams []*os.File) {
	if s.ending {
		answers.Close()
		return
	}
	pid, files, err := s.start(command, streams)
	defer closeAll(files)
	// A send fails only if the holder is gone, which the lifeline tells too.
	if err != nil {
		_ = answers.send(answer{Error: err.Error()})
		answers.Close()
		return
	}
	s.children[pid] = answers
	_ = answers.send(answer{}, files...)
}

// start starts a program. The caller closes forHolder even after an error.
func (s *supervisor) start(command *os.File, streams []*os.File) (pid int, forHolder []*os.File, err error) {
	c, err := readCommand(command)
	if err != nil {
		return 0, nil, err
	}
	c.Dir = filepath.Join("/", c.Dir)
	if err := unix.Access(c.Dir+"/.", unix.X_OK); err != nil {
		return 0, nil, fmt.Errorf("cannot start %.200q in the folder %.200q: %w", c.Args[0], c.Dir, err)
	}
	path, err := lookPath(c)
	if err != nil {
		return 0, nil, err
	}
	attr := &syscall.ProcAttr{Dir: c.Dir, Env: c.Env, Sys: &syscall.SysProcAttr{Setsid: true, Setctty: c.Terminal != nil}}
	if c.Terminal != nil {
		master, slave, err := openTerminal(s.Dev, *c.Terminal)
		if err != nil {
			return 0, nil, fmt.Errorf("cannot open a terminal: %w", err)
		}
		defer slave.Close()
		forHolder, streams = append(forHolder, master), []*os.File{slave, slave, slave}
	}
	for _, stream := range streams {
		attr.Files = append(attr.Files, stream.Fd())
	}
	program, args := path, c.Args
	if c.Limits != (Limits{}) {
		// Go cannot set limits between fork and exec, and they must not bind init.
		var pipe [2]int
		if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
			return 0, forHolder, err
		}
		defer unix.Close(pipe[1])
		forHolder = append(forHolder, os.NewFile(uintptr(pipe[0]), "failure"))
		attr.Env, attr.Files = []string{initProcs}, append(attr.Files, command.Fd(), uintptr(pipe[1]))
		program, args = filepath.Join(s.Proc, "self/exe"), []string{limiterName, path, strconv.Itoa(s.processLimit(c.Limits))}
	}
	if pid, err = syscall.ForkExec(program, args, attr); err != nil {
		return 0, forHolder, execError(path, err)
	}
	if c.Limits.Processes == 0 {
		s.holdToShare(pid)
	}
	return pid, forHolder, nil
}

// processLimit adds init's own threads, which the kernel counts with the rest.
func (s *supervisor) processLimit(limits Limits) int {
	if !s.Confined || limits.Processes == 0 {
		return 0
	}
	threads, _ := os.ReadDir(filepath.Join(s.Proc, "self/task")) // without them the limit is only stricter
	return limits.Processes + len(threads) + spareThreads
}

// lookPath finds a command's program as a shell in its folder would.
func lookPath(c Command) (string, error) {
	name, search := c.Args[0], defaultPath
	inDir := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return strings.TrimSuffix(c.Dir, "/") + "/" + path
	}
	if strings.Contains(name, "/") {
		return inDir(name), nil
	}
	for _, entry := range c.Env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			search = value
		}
	}
	for _, dir := range filepath.SplitList(search) {
		if path := inDir(filepath.Join(dir, name)); isProgram(path) {
			return path, nil
		}
	}
	return "", fmt.Errorf("cannot start %.200q: not found on the sandbox's PATH, %.500q", name, search)
}

func execError(path string, err error) error {
	hint := ""
	switch {
	case errors.Is(err, unix.ENOENT) && isProgram(path):
		hint = " (the file is there, but the interpreter or loader that it names is not; a #! line that ends in CRLF does this too)"
	case errors.Is(err, unix.ENOEXEC):
		hint = " (a script needs a #! line)"
	case errors.Is(err, unix.E2BIG):
		hint = " (Linux takes 128 KiB for one argument or variable, and usually 2 MiB for all: pass long text in a file)"
	}
	return fmt.Errorf("cannot start %.200q: %w%s", path, err, hint)
}

// openTerminal returns a new terminal whose master side does not block.
func openTerminal(dev string, size Size) (master, slave *os.File, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	fd, err := unix.Open(filepath.Join(dev, "ptmx"), flags|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	master = os.NewFile(uintptr(fd), "master")
	window := unix.Winsize{Row: uint16(size.Rows), Col: uint16(size.Cols)}
	if err := cmp.Or(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0), unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &window)); err != nil {
		master.Close()
		return nil, nil, err
	}
	peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.TIOCGPTPEER, flags)
	if errno != 0 {
		master.Close()
		return nil, nil, errno
	}
	return master, os.NewFile(peer, "slave"), nil
}

// runLimiter takes on a command's limits and becomes its program. If it cannot,
// it tells the holder why.
func runLimiter(path, processes string) error {
	syscall.CloseOnExec(commandFD)
	syscall.CloseOnExec(failureFD)
	failure := execLimited(path, processes)
	_, err := unix.Write(failureFD, []byte(failure.Error()))
	return err
}

func execLimited(path, processes string) error {
	c, err := readCommand(os.NewFile(commandFD, "command"))
	if err != nil {
		return err
	}
	count, err := strconv.ParseUint(processes, 10, 64)
	if err != nil {
		return err
	}
	err = errors.Join(
		// The second between the two CPU limits lets SIGXCPU come before SIGKILL.
		lower(unix.RLIMIT_CPU, uint64(c.Limits.CPU), 1),
		lower(unix.RLIMIT_FSIZE, uint64(c.Limits.FileSize), 0),
		lower(unix.RLIMIT_NPROC, count, 0),
	)
	if err != nil {
		return fmt.Errorf("cannot set the limits: %w", err)
	}
	return execError(path, syscall.Exec(path, c.Args, c.Env))
}

// lower sets a limit, unless it is 0, with the hard limit slack above it. A
// stricter limit of the host's stays.
func lower(resource int, limit, slack uint64) error {
	if limit == 0 {
		return nil
	}
	var now unix.Rlimit
	if err := unix.Getrlimit(resource, &now); err != nil {
		return err
	}
	return unix.Setrlimit(resource, &unix.Rlimit{Cur: min(limit, now.Max), Max: min(limit+slack, now.Max)})
}
