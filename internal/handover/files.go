package handover

import (
	"cmp"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// Keep returns a copy of the process's file of that name, for the caller to close. It calls open only
// if the process has no such file yet. A flock lasts as long as any copy does.
func (p *Process) Keep(name string, open func() (*os.File, error)) (*os.File, error) {
	if p.files[name] == nil {
		file, err := open()
		if err != nil {
			return nil, err
		}
		p.files[name] = file
	}
	fd, err := duplicate(p.files[name], unix.F_DUPFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), p.files[name].Name()), nil
}

// Listen returns a listener on the process's one TCP socket, which it first binds to address if there
// is none. Closing the listener leaves the socket open.
func (p *Process) Listen(address string) (net.Listener, error) {
	socket, err := p.Keep("socket", func() (*os.File, error) {
		l, err := net.Listen("tcp", address)
		if err != nil {
			return nil, err
		}
		defer l.Close()
		return l.(*net.TCPListener).File()
	})
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	return net.FileListener(socket)
}

func (p *Process) closeFiles() {
	for _, file := range p.files {
		file.Close()
	}
}

// duplicate avoids [os.File.Fd], which would make every copy of a socket block.
func duplicate(file *os.File, command int) (fd int, err error) {
	raw, err := file.SyscallConn()
	if err != nil {
		return 0, err
	}
	closed := raw.Control(func(original uintptr) { fd, err = unix.FcntlInt(original, command, 3) })
	return fd, cmp.Or(closed, err)
}
