package sandbox

import (
	"net"
	"net/netip"
	"os"
	"time"
)

// dialTimeout bounds the wait for a listener in the box whose backlog is full. It is below answerTimeout.
const dialTimeout = 20 * time.Second

// A Listener gives the connections that a box's programs make to [Spec.Listen], and can connect back to them.
type Listener struct {
	*net.TCPListener
	box *Box
}

// DialInside connects to an address as a program in the box would.
func (l *Listener) DialInside(address netip.AddrPort) (net.Conn, error) {
	answers, err := l.box.ask(request{Op: opDial, Address: address})
	if err != nil {
		return nil, err
	}
	defer answers.Close()
	_, files, err := answers.await(1)
	if err != nil {
		return nil, err
	}
	defer closeAll(files)
	return net.FileConn(files[0])
}

// serveDial is init's half of [Listener.DialInside].
func serveDial(answers channel, address netip.AddrPort) {
	defer answers.Close()
	file, err := dialFile(address)
	if err != nil {
		_ = answers.send(answer{Error: err.Error()}) // the holder may be gone
		return
	}
	defer file.Close()
	_ = answers.send(answer{}, file)
}

func dialFile(address netip.AddrPort) (*os.File, error) {
	conn, err := net.DialTimeout("tcp", address.String(), dialTimeout)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.(*net.TCPConn).File()
}
