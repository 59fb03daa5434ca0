package etc

import (
	"crypto/md5"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
)

// Where Debian's tools record what they have installed, from the host's root folder.
const (
	dpkgStatus  = "var/lib/dpkg/status"
	dpkgInfo    = "var/lib/dpkg/info"
	ucfRegistry = "var/lib/ucf/registry"
)

// sums is a set of MD5 sums in hex, the only kind that dpkg records.
type sums map[string]bool

func (s sums) has(text []byte) bool {
	sum := md5.Sum(text)
	return s[hex.EncodeToString(sum[:])]
}

// shippedSums returns those of the settings that the host's packages shipped. With no dpkg, there are none.
func shippedSums(host string) sums {
	shipped := sums{}
	// Under "Conffiles:", each line is " PATH SUM", and perhaps a flag.
	for line := range strings.Lines(textOf(filepath.Join(host, dpkgStatus))) {
		if !strings.HasPrefix(line, " /etc/") {
			continue
		}
		if fields := strings.Fields(line); len(fields) > 1 {
			shipped[fields[1]] = true
		}
	}
	// Some packages, such as PHP's, ship their settings under /usr, and have ucf copy them to /etc. The
	// original may be a sister package's: php8.2-cli installs one of php8.2-common. Reading the lists
	// of all packages would take too long.
	families := map[string]bool{}
	for line := range strings.Lines(textOf(filepath.Join(host, ucfRegistry))) {
		if fields := strings.Fields(line); len(fields) > 0 {
			families[family(fields[0])] = true
		}
	}
	lists, _ := os.ReadDir(filepath.Join(host, dpkgInfo)) // what is not known to be shipped is left out
	for _, list := range lists {
		name, isSums := strings.CutSuffix(list.Name(), ".md5sums")
		if !isSums || !families[family(name)] {
			continue
		}
		for line := range strings.Lines(textOf(filepath.Join(host, dpkgInfo, list.Name()))) {
			sum, _, _ := strings.Cut(line, " ")
			shipped[sum] = true
		}
	}
	return shipped
}

// family returns the first word of a package's name, which may end in its architecture.
func family(name string) string {
	name, _, _ = strings.Cut(name, ":")
	name, _, _ = strings.Cut(name, "-")
	return name
}

// textOf takes a file that cannot be read for an empty one.
func textOf(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}
