package fossil

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// Clone copies the repository at an HTTP or HTTPS URL to a new file, which holds neither the password
// nor any password's hash. The clone's setup user is named login, or "clone" if that is empty.
// Without a password, it clones as a visitor.
func Clone(ctx context.Context, url, login, password, path string) error {
	owner := cmp.Or(login, "clone")
	if err := checkLogin(owner); err != nil {
		return err
	}
	return create(path, func(draft string) error {
		if err := fetch(ctx, url, login, password, "clone", draft, "--no-open", "--admin-user", owner); err != nil {
			return err
		}
		r, err := Open(draft)
		if err != nil {
			return err
		}
		// An administrator is sent the user table too. Nothing of the draft may be left in a log beside it.
		_, err = r.write.ExecContext(ctx, `PRAGMA journal_mode = DELETE; UPDATE user SET pw = '', cookie = NULL`)
		return errors.Join(err, r.Close())
	})
}

// Update pulls what is new at the URL into the clone at path, and remembers no password.
func Update(ctx context.Context, url, login, password, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	// Fossil wants a local user for the receipt, and every repository has this one.
	return fetch(ctx, url, login, password, "pull", "-R", path, "--user", nobody)
}

// fetch runs "fossil VERB URL ARGS". The URL, with the password in it, goes through a pipe.
func fetch(ctx context.Context, address, login, password, verb string, args ...string) error {
	remote, err := url.Parse(address)
	if err != nil || (remote.Scheme != "http" && remote.Scheme != "https") || remote.Host == "" || remote.User != nil {
		return errors.New("a repository's URL must start with http:// or https://, and hold no login or password")
	}
	env, err := networkEnv(remote)
	if err != nil {
		return err
	}
	target, escaped := remote.String(), url.QueryEscape(password)
	if password != "" {
		target = strings.Replace(target, "://", "://"+url.QueryEscape(login)+":"+escaped+"@", 1)
	}
	stdout, stderr, err := command{
		args:  append([]string{verb, "--args", "-", "--once"}, args...),
		env:   env,
		stdin: strings.NewReader(target + "\n"),
	}.run(ctx)

	said := complaints(string(stdout), string(stderr))
	if err == nil && said == "" {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if said == "" {
		said = err.Error()
	}
	if password != "" {
		said = strings.NewReplacer(escaped, "***", password, "***").Replace(said)
	}
	if strings.Contains(said, "login failed") || strings.Contains(said, "incorrect password") {
		return fmt.Errorf("fossil %s from %s as %s: %w", verb, remote, login, ErrBadLogin)
	}
	return fmt.Errorf("fossil %s from %s: %.1000s", verb, remote, said)
}

// complaints picks the failures out of a sync's output, since a pull that fails may still exit with 0.
func complaints(stdout, stderr string) string {
	var lines []string
	for line := range strings.Lines(strings.ReplaceAll(stdout, "\r", "\n")) {
		if strings.HasPrefix(line, "Error: ") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	for line := range strings.Lines(stderr) {
		if line = strings.TrimSpace(line); line != "" && !strings.Contains(line, "time skew") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "; ")
}

// networkEnv passes on the host's certificates, and the proxy that Go would use for remote: Fossil
// knows nothing of NO_PROXY, and would send even loopback traffic through one.
func networkEnv(remote *url.URL) ([]string, error) {
	var env []string
	for _, name := range []string{"SSL_CERT_FILE", "SSL_CERT_DIR"} {
		if path := os.Getenv(name); path != "" {
			env = append(env, name+"="+path)
		}
	}
	proxy, err := http.ProxyFromEnvironment(&http.Request{URL: remote})
	if proxy != nil {
		env = append(env, "http_proxy="+proxy.String())
	}
	return env, err
}
