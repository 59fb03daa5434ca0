package protocol

import (
	"net/netip"
	"net/url"
	"strings"
)

// IsLoopback reports whether HOST or HOST:PORT names, by its very spelling, the machine of whoever asks.
func IsLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().IsLoopback() || address.Unmap().IsUnspecified()
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}
