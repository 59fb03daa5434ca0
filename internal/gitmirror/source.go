package gitmirror

import (
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"ocx/internal/tool"
)

// A Source is a git repository, and the login that came in its URL. Printed, it shows no login.
type Source struct {
	Location string // an absolute path, or a URL with nothing secret in it
	login    *url.Userinfo
}

// IsURL reports whether git would take text for the address of a server, as it does HOST:PATH.
func IsURL(text string) bool {
	before, _, found := strings.Cut(text, ":")
	return found && !strings.Contains(before, "/")
}

// ParseSource reads a URL, or a path from the folder dir. Its errors repeat nothing of a URL.
func ParseSource(text, dir string) (Source, error) {
	text = strings.TrimSpace(text)
	bad := func(why string) (Source, error) {
		return Source{}, tool.Errorf(tool.Invalid, "that is no address of a git repository: %s", why)
	}
	switch {
	case text == "", text[0] == '-', strings.ContainsFunc(text, unicode.IsControl):
		return bad("give a path, or a URL such as https://HOST/PATH")
	case !IsURL(text) && filepath.IsAbs(text):
		return Source{Location: filepath.Clean(text)}, nil
	case !IsURL(text):
		return Source{Location: filepath.Join(dir, text)}, nil
	case !strings.Contains(text, "://"):
		if _, rest, _ := strings.Cut(text, ":"); strings.HasPrefix(rest, ":") || strings.Contains(rest, "@") {
			return bad("write USER@HOST:PATH for ssh, or https://USER:TOKEN@HOST/PATH")
		}
		return Source{Location: text}, nil
	}
	u, err := url.Parse(text)
	if err != nil || strings.Contains(u.Path, "@") && u.User == nil && u.Scheme != "file" || strings.ContainsAny(text, "?#") {
		return bad("it can have no ? or #, and a / or @ in a token is written %2F or %40")
	}
	password, hasPassword := u.User.Password()
	switch {
	case u.Scheme == "file" && filepath.IsAbs(u.Path):
		return Source{Location: filepath.Clean(u.Path)}, nil
	case !slices.Contains([]string{"https", "http", "ssh", "git"}, u.Scheme) || u.Host == "":
		return bad("it must start with https://, http://, ssh:// or git://, and name a host")
	case strings.ContainsFunc(u.User.Username()+password, unicode.IsControl):
		return bad("its login holds a control character")
	case strings.HasPrefix(u.Scheme, "http"):
		login := u.User
		u.User = nil
		return Source{u.String(), login}, nil
	case hasPassword:
		return bad("only https and http take a password; ssh uses your keys")
	}
	return Source{Location: u.String()}, nil
}

// As returns the source with a login.
func (s Source) As(user, password string) Source {
	s.login = url.UserPassword(user, password)
	return s
}

func (s Source) String() string { return s.Location }

// Local reports whether the repository is on this machine.
func (s Source) Local() bool { return filepath.IsAbs(s.Location) }

// Name returns what git clone would call the repository's folder.
func (s Source) Name() string {
	location := strings.TrimSuffix(strings.TrimRight(s.Location, "/"), "/.git")
	return strings.TrimSuffix(path.Base(strings.ReplaceAll(location, ":", "/")), ".git")
}

// credentials returns the setting and the variables with which git gets the login: for that host
// only, and from the environment, which other users of the machine cannot read.
func (s Source) credentials() (helper [][2]string, env []string) {
	u, err := url.Parse(s.Location)
	if s.login == nil || err != nil {
		return nil, nil
	}
	password, _ := s.login.Password()
	const script = `!f() { printf 'username=%s\npassword=%s\n' "$OCX_GIT_USER" "$OCX_GIT_PASSWORD"; }; f`
	return [][2]string{{"credential." + u.Scheme + "://" + u.Host + ".helper", script}},
		[]string{"OCX_GIT_USER=" + s.login.Username(), "OCX_GIT_PASSWORD=" + password}
}

// conceal takes the token out of what a server or git said. With no password, the user is the token.
func (s Source) conceal(text string) string {
	token, _ := s.login.Password()
	if token == "" || token == "x-oauth-basic" {
		token = s.login.Username()
	}
	if token == "" {
		return text
	}
	return strings.NewReplacer(token, "***", url.QueryEscape(token), "***").Replace(text)
}
