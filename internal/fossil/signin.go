package fossil

import (
	"context"
	"crypto/sha1"
	"crypto/subtle"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"ocx/internal/fossil/xfer"
)

// canLogIn is Fossil's condition on a row of the user table.
const canLogIn = `login NOT IN ('nobody', 'anonymous', 'reader', 'developer') AND length(cap) > 0 AND length(pw) > 0`

// SignIn returns the user whose password this is, or ErrBadLogin. Like Fossil, it honours
// "expires YYYY-MM-DD" in the user's contact details.
//
// The password's hash will do too. A clone saves that in its place, and it already lets its holder
// sync anything as the user.
func (r *Repo) SignIn(ctx context.Context, login, password string) (User, error) {
	stored, err := value[string](ctx, r.read, `
		SELECT pw FROM user WHERE login = ? AND `+canLogIn+`
		AND (coalesce(info, '') NOT LIKE '%expires 20%' OR substr(info, instr(lower(info), 'expires') + 8, 10) > datetime('now'))`,
		login)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return User{}, err
	}
	given := xfer.Secret(r.projectCode, login, password)
	if len(stored) != len(given) { // Fossil leaves some passwords unhashed
		stored = xfer.Secret(r.projectCode, login, stored)
	}
	if !equal(stored, given) && !equal(stored, password) || err != nil {
		return User{}, ErrBadLogin
	}
	return r.User(ctx, login)
}

// Signed reports whether the nonce and signature of a sync's login card were made with login's password.
func (r *Repo) Signed(ctx context.Context, login, nonce, signature string) bool {
	secret, err := value[string](ctx, r.read, `SELECT pw FROM user WHERE login = ? AND `+canLogIn, login)
	return err == nil && equal(signature, fmt.Sprintf("%x", sha1.Sum([]byte(nonce+secret))))
}

// CookieName returns the name of the cookie that Fossil's pages take as a login.
func (r *Repo) CookieName() string { return r.cookieName }

// UserByCookie returns the user whom a cookie's value logs in, or ErrBadLogin.
func (r *Repo) UserByCookie(ctx context.Context, cookie string) (User, error) {
	cookie, err := url.QueryUnescape(cookie)
	parts := strings.SplitN(cookie, "/", 3)
	if err != nil || len(parts) != 3 {
		return User{}, ErrBadLogin
	}
	token, login := parts[0], parts[2]
	stored, err := value[string](ctx, r.read, `
		SELECT cookie FROM user WHERE login = ? AND `+canLogIn+` AND length(cookie) > 0 AND cexpire > julianday('now')`, login)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return User{}, err
	}
	if !equal(stored, token) || err != nil {
		return User{}, ErrBadLogin
	}
	return r.User(ctx, login)
}

// NewCookie logs a user in to Fossil's pages, and returns the cookie's value, escaped for a header. A
// user has one token for all browsers, so a live one is kept and extended. It fails with ErrBadLogin
// for a user who cannot log in.
func (r *Repo) NewCookie(ctx context.Context, login string) (value string, expires time.Time, err error) {
	var token string
	// The setting is in hours, and Fossil's default is a year.
	err = r.write.QueryRowContext(ctx, `
		UPDATE user SET
			cookie = iif(cexpire > julianday('now') AND length(cookie) > 30, cookie, hex(randomblob(25))),
			cexpire = julianday('now') + coalesce((SELECT value FROM config WHERE name = 'cookie-expire'), 8766) / 24.0
		WHERE login = ? AND `+canLogIn+`
		RETURNING cookie, unixepoch(cexpire) * 1000`, login).Scan(&token, (*unixMilli)(&expires))
	if errors.Is(err, sql.ErrNoRows) {
		err = ErrBadLogin
	}
	if err != nil {
		return "", time.Time{}, err
	}
	return url.QueryEscape(token + "/" + r.projectCode[:min(16, len(r.projectCode))] + "/" + login), expires, nil
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
