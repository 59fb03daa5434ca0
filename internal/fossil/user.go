package fossil

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"ocx/internal/fossil/xfer"
	"ocx/internal/store"
)

// A User is a row of the user table.
type User struct {
	Login string
	Own   string // the letters given to this user

	// Letters adds to Own what the user inherits and what each letter implies. It is empty if Own is,
	// since such a user cannot log in.
	Letters Letters
}

// User returns a user. For "nobody" it gives the letters of a visitor who has not logged in; the
// other categories ("anonymous", "reader" and "developer") are found as well.
func (r *Repo) User(ctx context.Context, login string) (User, error) {
	users, err := r.users(ctx, `login = ?`, login)
	if err != nil {
		return User{}, err
	}
	i := slices.IndexFunc(users, func(u User) bool { return u.Login == login })
	if i < 0 {
		return User{}, about("user", login, ErrNotFound)
	}
	return users[i], nil
}

// Users returns all users but the four categories, sorted by login.
func (r *Repo) Users(ctx context.Context) ([]User, error) {
	users, err := r.users(ctx, `login IS NOT NULL`)
	return slices.DeleteFunc(users, func(u User) bool { return isCategory(u.Login) }), err
}

// UsersWith returns the users who have a letter of their own, or by way of "reader" or "developer".
func (r *Repo) UsersWith(ctx context.Context, letter string) ([]User, error) {
	users, err := r.users(ctx, `cap GLOB ?`, "*[uv"+letter+"]*")
	return slices.DeleteFunc(users, func(u User) bool { return isCategory(u.Login) || !u.Letters.Any(letter) }), err
}

// Holders returns the users and categories whose own letters include any of these.
func (r *Repo) Holders(ctx context.Context, letters string) ([]User, error) {
	return r.users(ctx, `cap GLOB ?`, "*["+letters+"]*")
}

// WouldHold returns the letters that Fossil would grant a new user with these own ones.
func (r *Repo) WouldHold(ctx context.Context, own string) (Letters, error) {
	rows, err := r.users(ctx, `0`)
	lent := categories{}
	for _, category := range rows {
		lent[category.Login] = category.Own
	}
	return lent.enforced("", own), err
}

// users returns the four categories and the users that meet a condition. Each run adds a user, and given an
// OR, statistics from when there were few would have SQLite read them all.
func (r *Repo) users(ctx context.Context, condition string, args ...any) ([]User, error) {
	users, err := store.Rows(ctx, r.read, func(u *User) []any { return []any{&u.Login, &u.Own} }, `
		SELECT login, coalesce(cap, '') FROM (VALUES ('nobody'), ('anonymous'), ('reader'), ('developer')) CROSS JOIN user ON login = column1
		UNION SELECT login, coalesce(cap, '') FROM user WHERE `+condition, args...)
	slices.SortFunc(users, func(a, b User) int { return strings.Compare(a.Login, b.Login) })
	lent := categories{}
	for _, u := range users {
		if isCategory(u.Login) {
			lent[u.Login] = u.Own
		}
	}
	for i, u := range users {
		users[i].Letters = lent.enforced(u.Login, u.Own)
	}
	return users, err
}

// AddUser makes a user, or fails with ErrExists.
func (r *Repo) AddUser(ctx context.Context, login, password, letters, contact string) error {
	if err := errors.Join(checkLogin(login), checkPassword(password), checkLetters(letters)); err != nil {
		return err
	}
	return r.changeUser(ctx, login, ErrExists, `
		INSERT INTO user(login, pw, cap, info, mtime) VALUES(?1, ?2, ?3, ?4, unixepoch()) ON CONFLICT DO NOTHING`,
		xfer.Secret(r.projectCode, login, password), letters, contact)
}

// SetPassword changes a user's password, and logs the user out of every browser.
func (r *Repo) SetPassword(ctx context.Context, login, password string) error {
	if isCategory(login) {
		return errCategory(login)
	}
	if err := checkPassword(password); err != nil {
		return err
	}
	return r.changeUser(ctx, login, ErrNotFound, `
		UPDATE user SET pw = ?2, cookie = NULL, cexpire = NULL, mtime = unixepoch() WHERE login = ?1`,
		xfer.Secret(r.projectCode, login, password))
}

// SetLetters replaces the own letters of a user or a category. With none, a user is disabled.
func (r *Repo) SetLetters(ctx context.Context, login, letters string) error {
	if err := checkLetters(letters); err != nil {
		return err
	}
	return r.changeUser(ctx, login, ErrNotFound, `UPDATE user SET cap = ?2, mtime = unixepoch() WHERE login = ?1`, letters)
}

// changeUser runs a statement whose first parameter is login, and fails with unchanged if it changes no row.
func (r *Repo) changeUser(ctx context.Context, login string, unchanged error, statement string, args ...any) error {
	result, err := r.write.ExecContext(ctx, statement, append([]any{login}, args...)...)
	if err != nil {
		return about("user", login, err)
	}
	n, err := result.RowsAffected()
	if err == nil && n == 0 {
		err = unchanged
	}
	return about("user", login, err)
}

// checkLogin vets the name of a new user, which has to survive command lines, URLs and cookies.
func checkLogin(login string) error {
	unfit := func(r rune) bool { return r == ' ' || r == '/' || r == unicode.ReplacementChar || !unicode.IsPrint(r) }
	switch {
	case isCategory(strings.ToLower(login)):
		return errCategory(login)
	case login == "", len(login) > 100, login[0] == '-', strings.ContainsFunc(login, unfit):
		return fmt.Errorf("%.100q cannot be a login: use 1 to 100 printable characters, with no space or slash, and no dash first", login)
	}
	return nil
}

func errCategory(login string) error {
	return fmt.Errorf("%q is Fossil's name for a group of users, not a login; choose another", login)
}

func checkPassword(password string) error {
	if password == "" || strings.Contains(password, "\x00") {
		return errors.New("a password cannot be empty or hold a NUL byte")
	}
	return nil
}

func checkLetters(letters string) error {
	unfit := func(r rune) bool { return r > unicode.MaxASCII || (!unicode.IsLetter(r) && !unicode.IsDigit(r)) }
	if strings.ContainsFunc(letters, unfit) {
		return fmt.Errorf("%q is not a set of rights: use letters and digits only, such as goi", letters)
	}
	return nil
}
