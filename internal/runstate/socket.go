package runstate

import (
	"fmt"
	"net"
	"os"
)

const socketName = "terminal.sock"

// Listen opens the socket by which people reach the run's terminals. Only the holder of the run's
// lock may call it. The folder's mode keeps other accounts out.
func (f Folder) Listen() (listener net.Listener, err error) {
	if err := unlessMissing(os.Remove(f.Path(socketName))); err != nil {
		return nil, err
	}
	err = f.atSocket(func(address *net.UnixAddr) error {
		unix, err := net.ListenUnix("unix", address)
		if err == nil {
			unix.SetUnlinkOnClose(false) // the address will have lost its meaning
			listener = unix
		}
		return err
	})
	return listener, err
}

// Dial connects to the socket of [Folder.Listen].
func (f Folder) Dial() (conn net.Conn, err error) {
	err = f.atSocket(func(address *net.UnixAddr) error {
		conn, err = net.Dial(address.Net, address.Name)
		return err
	})
	return conn, err
}

// atSocket names the socket by way of the open folder, since an address holds only 108 bytes.
func (f Folder) atSocket(do func(*net.UnixAddr) error) error {
	dir, err := os.Open(string(f))
	if err != nil {
		return err
	}
	defer dir.Close()
	return do(&net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socketName)})
}
