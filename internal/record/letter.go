package record

import (
	"context"
	"errors"
	"slices"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/vault"
)

// ownLetters are those that Fossil's user editor does not know, and so drops when it saves a user.
const ownLetters = "RNM"

// rememberLetters notes who holds OCX's own letters now.
func (r *Record) rememberLetters(ctx context.Context) error {
	known, err := r.Vault.Letters(ctx)
	holders, holdersErr := r.Repo.Holders(ctx, ownLetters)
	for _, user := range holders {
		for _, letter := range user.Own {
			held := vault.Letter{Login: user.Login, Letter: string(letter)}
			if strings.ContainsRune(ownLetters, letter) && !slices.Contains(known, held) {
				err = errors.Join(err, r.Vault.RememberLetter(ctx, held))
			}
		}
	}
	return errors.Join(err, holdersErr)
}

// NoteLetter keeps in mind that a letter has been given, or taken away on purpose.
func (r *Record) NoteLetter(ctx context.Context, login, letter string, held bool) error {
	if held {
		return r.Vault.RememberLetter(ctx, vault.Letter{Login: login, Letter: letter})
	}
	return r.Vault.ForgetLetter(ctx, vault.Letter{Login: login, Letter: letter})
}

// LostLetter is a letter that a login once held, and the letters that it has been left with.
type LostLetter struct {
	vault.Letter
	Left string
}

// LostLetters returns the letters that have gone from logins which are not disabled.
func (r *Record) LostLetters(ctx context.Context) (lost []LostLetter, err error) {
	if err := r.rememberLetters(ctx); err != nil {
		return nil, err
	}
	known, err := r.Vault.Letters(ctx)
	for _, l := range known {
		user, err := r.Repo.User(ctx, l.Login)
		if err != nil && !errors.Is(err, fossil.ErrNotFound) {
			return nil, err
		}
		if user.Own != "" && !user.Letters.Any(l.Letter) {
			lost = append(lost, LostLetter{l, user.Own})
		}
	}
	return lost, err
}
