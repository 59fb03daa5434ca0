package record

import (
	"context"

	"ocx/internal/authority"
	"ocx/internal/suggest"
	"ocx/internal/tool"
)

// Addressee returns a user as it stands now, or an error that names the nearest login.
func (r *Record) Addressee(ctx context.Context, login string) (authority.Sender, error) {
	users, err := r.Repo.Users(ctx)
	if err != nil {
		return authority.Sender{}, err
	}
	var logins []string
	for _, u := range users {
		if u.Login == login {
			return r.Sender(ctx, tool.Caller{Login: login, Letters: string(u.Letters)})
		}
		logins = append(logins, u.Login)
	}
	hint := ""
	if near := suggest.Nearest(login, logins); near != "" {
		hint = "; did you mean " + near + "?"
	}
	return authority.Sender{}, tool.Errorf(tool.NotFound, "this project has no user %.64q%s", login, hint)
}
