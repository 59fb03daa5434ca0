package record

import (
	"context"
	"time"

	"ocx/internal/protocol"
)

// SignInPath is where a sign-in link leads, under a project's URL.
const SignInPath = protocol.ToolPath + "/sign-in/link"

// SignInLink returns a link, on the server at base, that signs one browser in as login.
func (r *Record) SignInLink(ctx context.Context, base, login string, expires time.Time) (string, error) {
	code, err := r.Vault.NewSignIn(ctx, login, expires)
	return base + SignInPath + "?code=" + code, err
}
