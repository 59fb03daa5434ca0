// Package service makes requests to a pattern's service, an HTTP API whose key
// stays outside the sandbox, and says in plain words why one failed. The gate
// forwards a run's calls with it, and the server tries a key with it.
//
// A key goes to the service's own URL, or below it, and nowhere else: no
// redirect is followed. Whatever a provider says is redacted before it is told.
package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/redact"
)

// checkWait bounds a Check, for which a person is waiting.
const checkWait = 20 * time.Second

// Request returns a request for target, an escaped path and query, below the
// URL of s. It takes over header, and sets the service's own headers in it.
// Send it with a RoundTripper: a Client would carry the key through redirects.
func Request(ctx context.Context, s protocol.Service, method, target string, header http.Header, body []byte) (*http.Request, error) {
	base, err := url.Parse(s.URL)
	if err != nil || base.Host == "" {
		return nil, errors.New("the service's url is not an http or https URL")
	}
	path, query, _ := strings.Cut(target, "?")
	if climbs(path) {
		return nil, errors.New("the path may not lead above the service's URL")
	}
	address := base.Scheme + "://" + base.Host + base.EscapedPath()
	if path != "" {
		address = strings.TrimSuffix(address, "/") + "/" + strings.TrimPrefix(path, "/")
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("cannot make a request: %w", err)
	}
	request.URL.RawQuery = strings.Trim(base.RawQuery+"&"+query, "&")
	request.Header = header
	for name, value := range s.Headers {
		if value = strings.TrimSpace(value); value == "" { // a key read from a file ends in a newline
			header.Del(name)
		} else {
			header.Set(name, value)
		}
	}
	request.Host = header.Get("Host")
	header.Del("Accept-Encoding") // left alone, the transport asks only for what it can decode
	if header.Get("User-Agent") == "" {
		header.Set("User-Agent", "") // or Go would name itself
	}
	return request, nil
}

// climbs reports whether any server might find a ".." segment in path. Some
// decode twice, split at backslashes, or drop what follows a semicolon.
func climbs(path string) bool {
	for range 2 {
		path = strings.NewReplacer("%25", "%", "%2e", ".", "%2f", "/", "%5c", "/", "%3b", "/", `\`, "/", ";", "/").Replace(strings.ToLower(path))
	}
	return slices.Contains(strings.Split(path, "/"), "..")
}

// Check tries the service's secrets, by a GET of its check path. The error is
// in plain words, and holds none of the service's headers.
func Check(ctx context.Context, s protocol.Service) error {
	if s.Check == "" {
		return errors.New(`the service has no path to try; give it one, such as "check": "/v1/models"`)
	}
	ctx, cancel := context.WithTimeout(ctx, checkWait)
	defer cancel()
	request, err := Request(ctx, s, http.MethodGet, s.Check, http.Header{}, nil)
	if err != nil {
		return err
	}
	secrets := headerSecrets(s)
	response, err := http.DefaultTransport.RoundTrip(request)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("the provider did not answer in time")
	case err != nil:
		return errors.New(Unreachable(err, secrets))
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, MaxErrorBody)) // the status alone says enough
	return errors.New(Refusal(response.StatusCode, body, secrets))
}

// headerSecrets takes each header for a secret, less a scheme such as "Bearer".
func headerSecrets(s protocol.Service) *redact.Set {
	secrets := slices.Collect(maps.Values(s.Headers))
	for i, value := range secrets {
		if _, key, ok := strings.Cut(strings.TrimSpace(value), " "); ok {
			secrets[i] = key
		}
	}
	return redact.New(secrets)
}
