package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"ocx/internal/fossil"
	"ocx/internal/record"
	"ocx/internal/suggest"
	"ocx/internal/tool"
	"ocx/internal/vault"
)

// secretPrefix tells a grant's secrets from a run's token, and is the version of their form.
const secretPrefix = "ocx1_"

// ConnectorTools returns the names of the only tools that a connector sees.
func ConnectorTools() []string { return []string{"status", "questions", "thread", "post", "ticket"} }

// IsToken reports whether a Bearer token has the form of this package's.
func IsToken(token string) bool { return strings.HasPrefix(token, secretPrefix) }

// newSecret returns a code or a token for the grant that another secret belongs to, and its seal.
func newSecret(v *vault.Vault, sibling string) (secret, sealed string) {
	grant, _, _ := strings.Cut(sibling, ".")
	secret = grant + "." + rand.Text()
	return secret, seal(v, secret)
}

// firstSecret is newSecret for a grant that is about to be made.
func firstSecret(v *vault.Vault) (secret, sealed string) {
	return newSecret(v, secretPrefix+rand.Text())
}

func seal(v *vault.Vault, secret string) string { return v.Seal("secret " + secret) }

func matches(v *vault.Vault, secret, sealed string) bool { return v.Sealed("secret "+secret, sealed) }

// grantID returns the id under which the vault keeps a secret's grant.
func grantID(v *vault.Vault, secret string) string {
	grant, _, _ := strings.Cut(secret, ".")
	return v.Seal("grant " + grant)
}

// MayActAs returns a login as a caller, unless a program may not act as it.
func MayActAs(ctx context.Context, r *record.Record, login string) (tool.Caller, error) {
	users, err := r.Repo.Users(ctx)
	made, madeErr := r.Vault.Login(ctx, login)
	if err = errors.Join(err, madeErr); err != nil {
		return tool.Caller{}, err
	}
	i := slices.IndexFunc(users, func(u fossil.User) bool { return u.Login == login })
	var why string
	switch {
	case i < 0:
		var logins []string
		for _, u := range users {
			logins = append(logins, u.Login)
		}
		return tool.Caller{}, tool.Errorf(tool.NotFound, "there is no user %.64q; %s", login, suggest.Hint(login, logins))
	case users[i].Letters.Any("as"):
		why = "holds admin or setup"
	case users[i].Letters.Any("N"):
		why = "is a node"
	case made.Party != "":
		why = "is a login that OCX made for itself or for a run"
	case users[i].Own == "":
		why = "has no letters, which is how Fossil disables a user"
	default:
		return tool.Caller{Login: login, Letters: string(users[i].Letters), Token: true}, nil
	}
	return tool.Caller{}, tool.Errorf(tool.Refused, "%s %s, so no connector or token may act as it", login, why).
		WithFix("use a login of its own, with only the letters that it needs")
}

// NewToken returns a plain token for a login, in place of any that it had.
func NewToken(ctx context.Context, v *vault.Vault, login, by string) (string, error) {
	token, sealed := firstSecret(v)
	return token, v.AddGrant(ctx, vault.Grant{ID: grantID(v, token), Login: login, By: by, Made: time.Now(), Access: sealed})
}

// Bearer returns whom a token signs in at resource, and whether that is a connector. The resource
// is "" at every door but MCP's.
func Bearer(ctx context.Context, r *record.Record, token, resource string) (caller tool.Caller, connector bool, err error) {
	g, found, err := r.Vault.Grant(ctx, grantID(r.Vault, token))
	if err != nil {
		return caller, false, err
	}
	if !found || !matches(r.Vault, token, g.Access) || !g.AccessExpires.IsZero() && time.Now().After(g.AccessExpires) {
		return caller, false, tool.Errorf(tool.Unauthenticated, "the token is unknown, has expired, or was revoked")
	}
	if connector = g.Client != ""; connector && g.Resource != resource {
		return caller, false, tool.Errorf(tool.Unauthenticated, "this is a connector's token, which works only at %s", g.Resource)
	}
	caller, err = MayActAs(ctx, r, g.Login)
	if tool.KindOf(err) == tool.NotFound { // The hint would name other users.
		err = tool.Errorf(tool.Unauthenticated, "the token's login, %s, is gone", g.Login)
	}
	return caller, connector, err
}
