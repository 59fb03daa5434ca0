package gate

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A destination is a host and port, in the one spelling that is judged, dialled and shown.
type destination struct {
	host string
	port int // in an allow-list, 0 stands for 80 and 443
}

// parseDestination reads HOST or HOST:PORT, and accepts only a well-formed name or address.
func parseDestination(hostPort string, defaultPort int) (destination, bool) {
	u := url.URL{Host: hostPort}
	d := destination{host: strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), port: defaultPort}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || port == 0 {
			return destination{}, false
		}
		d.port = int(port)
	}
	if address, err := netip.ParseAddr(d.host); err == nil {
		d.host = address.String()
		return d, address.Zone() == ""
	}
	return d, isHostName(d.host)
}

func isHostName(name string) bool {
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > 63 || label[0] == '-' || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
	}
	return len(name) <= 253
}

func (d destination) String() string { return net.JoinHostPort(d.host, strconv.Itoa(d.port)) }

func (d destination) isWeb() bool { return d.port == 80 || d.port == 443 }

// entry returns what to put on an allow-list to reach d.
func (d destination) entry() string {
	if d.isWeb() {
		return strings.TrimSuffix(d.String(), ":"+strconv.Itoa(d.port))
	}
	return d.String()
}

// A reach is how far an allow-list lets a destination be reached.
type reach int

const (
	denied     reach = iota
	publicOnly       // by a wildcard: whoever owns a name under it chooses the address
	anyAddress       // by its very name
)

type allowList struct {
	everything bool
	exact      []destination
	below      []destination // of *.HOST
}

// parseAllowList passes over entries that name no host, and so allow none.
func parseAllowList(entries []string) allowList {
	var list allowList
	for _, entry := range entries {
		hostPort, wildcard := strings.CutPrefix(entry, "*.")
		switch d, ok := parseDestination(hostPort, 0); {
		case entry == "*":
			list.everything = true
		case ok && wildcard:
			list.below = append(list.below, d)
		case ok:
			list.exact = append(list.exact, d)
		}
	}
	return list
}

func (l allowList) reach(d destination) reach {
	atPort := func(entry destination) bool { return entry.port == d.port || entry.port == 0 && d.isWeb() }
	named := func(entry destination) bool { return atPort(entry) && d.host == entry.host }
	covered := func(entry destination) bool { return atPort(entry) && strings.HasSuffix(d.host, "."+entry.host) }
	switch {
	case slices.ContainsFunc(l.exact, named):
		return anyAddress
	case l.everything || slices.ContainsFunc(l.below, covered):
		return publicOnly
	}
	return denied
}

// isPublic reports whether an address belongs to the internet at large.
func isPublic(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	within := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }
	switch raw := address.As16(); {
	case within("64:ff9b::/96"): // NAT64 leads to the IPv4 address at its end
		return isPublic(netip.AddrFrom4([4]byte(raw[12:])))
	case address.Is6():
		// All public IPv6 is in 2000::/3. Teredo and 6to4 there are tunnels to IPv4.
		return within("2000::/3") && !within("2001::/32") && !within("2002::/16")
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() && !slices.ContainsFunc([]string{
		"0.0.0.0/8",     // this network
		"100.64.0.0/10", // carrier-grade NAT
		"192.0.0.0/24",  // protocol assignments
		"198.18.0.0/15", // benchmarking
		"240.0.0.0/4",   // reserved
	}, within)
}
