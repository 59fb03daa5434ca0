package client

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"ocx/internal/root"
	"ocx/internal/tool"
)

// A Request is what a credentials file holds in place of a password, until an admin has approved its
// login and the password has been collected.
type Request struct {
	Code         string `json:"code,omitempty"` // known only to the asker
	Capabilities string `json:"capabilities,omitempty"`
	File         string `json:"-"` // where it was read from
}

// ErrUnapproved is wrapped by the error for a login that still waits for an admin.
var ErrUnapproved = errors.New("no admin has approved it yet")

// ApprovePath is where the page that approves a login lies, under a project's URL.
const ApprovePath = toolPath + "approve"

// CodeHash returns what a link holds of a code.
func CodeHash(code string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(code))) }

// Pending reports whether the password has yet to be collected.
func (c Credentials) Pending() bool { return c.Password == "" && c.Code != "" }

// Link returns the link by which an admin approves a pending login.
func (c Credentials) Link() string {
	query := url.Values{"login": {c.Login}, "capabilities": {c.Capabilities}, "hash": {CodeHash(c.Code)}}
	return c.Server + ApprovePath + "?" + query.Encode()
}

// Collect returns credentials with their password. If they are pending, it asks the server for that.
func (c Credentials) Collect(ctx context.Context) (Credentials, error) {
	if !c.Pending() {
		return c, nil
	}
	visitor, err := New(Credentials{Server: c.Server})
	if err != nil {
		return c, err
	}
	if !visitor.private {
		return c, visitor.exposed("password")
	}
	var collected Credentials
	err = visitor.Call(ctx, "collect", map[string]string{"login": c.Login, "code": c.Code}, &collected)
	if tool.KindOf(err) == tool.Conflict {
		err = c.unapproved()
	}
	if err != nil {
		return c, err
	}
	return Credentials{Server: c.Server, Login: c.Login, Password: collected.Password}, nil
}

func (c Credentials) unapproved() error {
	return tool.Errorf(tool.Unauthenticated, "the login %s was asked for, and %w", c, ErrUnapproved).
		WithFix("have an admin open %s", c.Link())
}

// Settle is Collect that also puts the password in the file, in place of the code.
func (c Credentials) Settle(ctx context.Context) (Credentials, error) {
	collected, err := c.Collect(ctx)
	if err != nil || !c.Pending() {
		return collected, err
	}
	file, err := filepath.EvalSymlinks(c.File) // The default login may be a link.
	if err != nil {
		return c, err
	}
	return collected, collected.Save(file)
}

// Folder returns where a root keeps the logins that it has asked a server for.
func Folder(dir root.Dir, server string) string {
	_, address, _ := strings.Cut(serverKey(server), "://")
	return filepath.Join(dir.Credentials(), url.PathEscape(address))
}

// At reports whether the credentials are for that server.
func (c Credentials) At(server string) bool { return sameServer(c.Server, server) }
