package gate

import (
	"strings"
	"testing"

	"ocx/internal/fuzztest"
)

// FuzzAllowList checks that a destination is reached only under a name on the list, and that the entry
// which a refusal suggests would let it through.
func FuzzAllowList(f *testing.F) {
	for _, asked := range []string{"Example.org.:443", "a.example.net:8080", "example.org.evil.test", "example.org@evil.test", "[::FFFF:1.2.3.4]:80", "example.org:0443"} {
		f.Add(asked)
	}
	list := parseAllowList([]string{"example.org", "*.example.net:8080"})
	f.Fuzz(fuzztest.Varied(func(t *testing.T, asked string) {
		d, ok := parseDestination(asked, 443)
		if !ok {
			return
		}
		dialled := d.String()
		if listed := dialled == "example.org:80" || dialled == "example.org:443" || strings.HasSuffix(dialled, ".example.net:8080"); listed != (list.reach(d) != denied) {
			t.Errorf("%s has the reach %d", dialled, list.reach(d))
		}
		if parseAllowList([]string{d.entry()}).reach(d) != anyAddress {
			t.Errorf("the entry %q does not allow %s", d.entry(), dialled)
		}
	}))
}
