package etc

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// rulesVersion must change whenever the rules in this file do, so that each node makes its copy again.
const rulesVersion = 2

// Each list holds globs. Those for paths below /etc also cover all that lies under a match.
const (
	// credentialNames are the files and folders, at any depth, that are known for holding credentials.
	credentialNames = `npmrc .npmrc yarnrc* pip.conf pypirc uv.toml gitconfig gemrc condarc .condarc netrc .netrc wgetrc curlrc
		auth.conf* credentials* secrets private shadow* gshadow* *.key *.keytab *.p12 *.pfx *.pkcs12 *.pk8 *.jks *.jceks *keystore* *.password *.secret`

	// hostPaths are about the host itself: its users, network, services and packages.
	hostPaths = `environment environment.d passwd* group* resolv.conf apt yum* dnf ssh sudoers* security pam.* default sysconfig
		systemd init.d rc?.d cron* logrotate.* apparmor* dbus-1 udev skel`

	// loginPaths would have a login shell set PATH anew, and so lose the run's programs.
	loginPaths = `profile profile.d`

	// mountedPaths are in each sandbox by a mount of their own.
	mountedPaths = `alternatives ssl/certs terminfo`

	// neededPaths are shown also if a script made them, an admin has edited them, or the host's packages
	// are not Debian's. They have no place for a credential, but for a few keys that [credential] matches.
	neededPaths = `fonts hostname timezone debian_version shells papersize mime.types ld.so.conf ld.so.conf.d xml sgml texmf/web2c
		java*/jvm*.cfg java*/security java*/logging.properties java/*/*/conf/security java/*/*/conf/logging.properties java/*/*/lib
		maven/m2.conf maven/logging m2.conf ImageMagick-* ssl/openssl.cnf pki/tls/openssl.cnf crypto-policies
		pki/ca-trust/extracted pki/tls/certs/ca-bundle.crt ca-certificates/extracted`
)

// withheld reports whether a path below /etc is left out whatever it holds.
func withheld(name string) bool {
	return matches(credentialNames, path.Base(name)) || matches(hostPaths, name) || matches(loginPaths, name) || matches(mountedPaths, name)
}

// showable returns the text of a file as a sandbox may see it, if it may see the file at all.
func showable(name string, text []byte, shipped sums) ([]byte, bool) {
	switch {
	case bytes.Contains(text, []byte("PRIVATE KEY-----")):
		return nil, false
	case covers(neededPaths, name):
		return withoutCredentials(text), true
	case !shipped.has(text):
		return nil, false
	}
	for line := range bytes.Lines(text) {
		if !isComment(line) && holdsCredential(line) { // packages ship samples in comments
			return nil, false
		}
	}
	return text, true
}

// withoutCredentials drops the lines that seem to hold one, also in a comment.
func withoutCredentials(text []byte) []byte {
	return bytes.Join(slices.DeleteFunc(slices.Collect(bytes.Lines(text)), holdsCredential), nil)
}

func isComment(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) > 0 && (line[0] == '#' || line[0] == ';')
}

// credential matches a value for a key such as "password", and a URL with a password.
var credential = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(pass(word|wd|phrase)?|secret|token|(api|access|secret)[_-]?key|_auth|authorization|\bpin|_pin)(-value)?["']?\s*[=:>]\s*[^\s<]` +
		`|://[^/\s:@]+:[^/\s@]+@`)
})

func holdsCredential(line []byte) bool {
	line = bytes.ToLower(line)
	// Few lines have any of these, and looking for them takes a fraction of the expression's time.
	hints := []string{"pass", "secret", "token", "key", "auth", "pin", "@"}
	hinted := slices.ContainsFunc(hints, func(hint string) bool { return bytes.Contains(line, []byte(hint)) })
	return hinted && credential().Match(line)
}

func matches(globs, name string) bool {
	for glob := range strings.FieldsSeq(globs) {
		if matched, _ := path.Match(glob, name); matched { // the globs are well-formed
			return true
		}
	}
	return false
}

// covers reports whether a glob matches name, or a folder above it.
func covers(globs, name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if matches(globs, name) {
			return true
		}
	}
	return false
}
