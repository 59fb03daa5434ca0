package sandbox

import (
	"net"
	"net/netip"
	"os"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"
)

// nameSocket returns a socket in the caller's network, on which init's holder can answer look-ups.
func nameSocket() (*os.File, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	return os.NewFile(uintptr(fd), "names"), nil
}

// serveNames answers a box's look-ups until the connection that it returns is closed. /etc/hosts has no
// wildcards, so without it no name below localhost would resolve. Nothing is passed on to the host's resolver.
//
// Programs that have no resolv.conf ask port 53 of their loopback. Init may not bind so low a port, but
// its holder may, as the owner of the box's user namespace.
func serveNames(socket *os.File) (net.PacketConn, error) {
	if err := unix.Bind(int(socket.Fd()), &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: 53}); err != nil {
		return nil, err
	}
	conn, err := net.FilePacketConn(socket)
	if err != nil {
		return nil, err
	}
	go func() {
		query := make([]byte, 512) // the question comes first, and fits
		for {
			n, asker, err := conn.ReadFrom(query)
			if err != nil {
				return
			}
			if reply, err := answerName(query[:n]); err == nil {
				_, _ = conn.WriteTo(reply, asker) // the asker tries again
			}
		}
	}()
	return conn, nil
}

// answerName gives the loopback for localhost, the names below it and the host's own name, and denies all others.
func answerName(query []byte) ([]byte, error) {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil {
		return nil, err
	}
	question, err := parser.Question()
	if err != nil {
		return nil, err
	}
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: header.ID, Response: true, Authoritative: true, RecursionAvailable: true},
		Questions: []dnsmessage.Question{question},
	}
	about := dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET}
	switch {
	case !isOwnName(question.Name.String()):
		reply.RCode = dnsmessage.RCodeNameError
	case question.Type == dnsmessage.TypeA:
		reply.Answers = []dnsmessage.Resource{{Header: about, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}}}}
	case question.Type == dnsmessage.TypeAAAA:
		reply.Answers = []dnsmessage.Resource{{Header: about, Body: &dnsmessage.AAAAResource{AAAA: netip.IPv6Loopback().As16()}}}
	}
	return reply.Pack()
}

func isOwnName(name string) bool {
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	host, _ := os.Hostname() // a host with no name has only localhost
	return name == "localhost" || strings.HasSuffix(name, ".localhost") || name != "" && strings.EqualFold(name, host)
}
