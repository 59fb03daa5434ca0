package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"ocx/internal/root"
	"ocx/internal/textfile"
	"ocx/internal/tool"
)

const (
	credentialsVersion = 1
	maxCredentials     = 64 << 10
)

// Credentials are a login on one server.
type Credentials struct {
	Server   string `json:"server"`
	Login    string `json:"login"`
	Password string `json:"password,omitempty"`
	Request
}

// credentialsFile is the stored form. A file written by hand may leave the version out.
type credentialsFile struct {
	Version int `json:"version"`
	Credentials
}

// String leaves the password out, so that it reaches no log by accident.
func (c Credentials) String() string { return c.Login + " at " + c.Server }

// ReadCredentials reads a credentials file that only its owner can read. For a
// missing file the error wraps [os.ErrNotExist].
func ReadCredentials(path string) (Credentials, error) {
	data, err := readPrivate(path)
	if err != nil {
		return Credentials{}, err
	}
	if err := textfile.Check(string(data)); err != nil {
		return Credentials{}, tool.Errorf(tool.Setup, "the credentials file %s: %w", path, err)
	}
	const shape = `write it as {"server": URL, "login": NAME, "password": PASSWORD}`
	var file credentialsFile
	// The decoder's own message could quote part of the password.
	text := textfile.Unmarked(string(data))
	err = json.Unmarshal([]byte(text), &file)
	repeated := lineOfRepeatedKey(text)
	switch syntax, broken := errors.AsType[*json.SyntaxError](err); {
	case broken:
		return Credentials{}, tool.Errorf(tool.Setup, "the credentials file %s is not a JSON object: the fault is in line %d",
			path, 1+strings.Count(text[:max(syntax.Offset-1, 0)], "\n")).WithFix(shape)
	case file.Version > credentialsVersion:
		return Credentials{}, tool.Errorf(tool.Setup, "the credentials file %s has version %d, and this OCX knows only version %d",
			path, file.Version, credentialsVersion).WithFix("upgrade OCX")
	case err != nil:
		return Credentials{}, tool.Errorf(tool.Setup, "the credentials file %s is not a JSON object of strings, with a whole number for any version", path).WithFix(shape)
	case repeated > 0:
		return Credentials{}, tool.Errorf(tool.Setup, "the credentials file %s gives a key twice, in line %d", path, repeated).WithFix("keep one")
	case file.Login == "" || file.Password == "" && file.Code == "":
		return Credentials{}, tool.Errorf(tool.Setup, "the credentials file %s lacks a login or a password", path).WithFix(shape)
	case file.Pending():
		file.File = path
	}
	return file.Credentials, nil
}

// lineOfRepeatedKey returns the line in which a JSON object gives a key again, in any letter case, or 0.
// It does not say which key: a stray quote can make one of a part of the password.
func lineOfRepeatedKey(text string) int {
	d := json.NewDecoder(strings.NewReader(text))
	if opening, _ := d.Token(); opening != json.Delim('{') {
		return 0
	}
	for seen := map[string]bool{}; d.More(); {
		token, err := d.Token()
		key, end := strings.ToLower(fmt.Sprint(token)), d.InputOffset()
		if err != nil || d.Decode(new(json.RawMessage)) != nil {
			break
		}
		if seen[key] {
			return 1 + strings.Count(text[:end], "\n")
		}
		seen[key] = true
	}
	return 0
}

func readPrivate(path string) ([]byte, error) {
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, tool.Errorf(tool.Setup, "cannot read the credentials: %w", err)
	}
	defer file.Close()
	switch info, err := file.Stat(); {
	case err != nil:
		return nil, tool.Errorf(tool.Setup, "cannot read the credentials: %w", err)
	case !info.Mode().IsRegular() || info.Size() > maxCredentials:
		return nil, tool.Errorf(tool.Setup, "%s is not a credentials file, which is a small file of JSON", path)
	case info.Mode().Perm()&0o077 != 0:
		return nil, tool.Errorf(tool.Setup, "the credentials file %s is open to other users (mode %03o)", path, info.Mode().Perm()).
			WithFix("chmod 600 %s", tool.Quote(path))
	}
	return io.ReadAll(file)
}

// Save writes the credentials to a file that only its owner can read.
func (c Credentials) Save(path string) error {
	data, err := json.MarshalIndent(credentialsFile{credentialsVersion, c}, "", "  ")
	if err != nil {
		return fmt.Errorf("encoding credentials: %w", err)
	}
	return root.WriteFile(path, append(data, '\n'))
}

// sameServer reports whether two URLs name one project.
func sameServer(a, b string) bool { return serverKey(a) != "" && serverKey(a) == serverKey(b) }

// serverKey is the same for every way to write a server's URL, and "" for what is none.
func serverKey(server string) string {
	u, err := parseServer(server)
	if err != nil {
		return ""
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	u.Host = strings.TrimSuffix(u.Host, defaultPort)
	return u.String()
}
