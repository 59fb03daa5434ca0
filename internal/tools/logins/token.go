package logins

import (
	"context"
	"slices"
	"time"

	"ocx/internal/oauth"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Token makes or revokes a login's plain Bearer token.
var Token = tool.Define(tool.Spec{
	Name: "token", Group: group, Needs: "s", Changes: true,
	Doc: "Make a Bearer token with which an outside agent calls the server's tools as a login, over MCP or as JSON. " +
		"It is shown once, and ends the login's last one. The login may not be an admin, a setup user, a node or a run's.",
}, token)

type tokenInput struct {
	Login  string `json:"login,omitempty" arg:"optional" doc:"the user that it acts as; with none, list who has a token"`
	Revoke bool   `json:"revoke,omitempty" doc:"end the login's token"`
}

type tokenResult struct {
	Token  string      `json:"token,omitempty" doc:"the new one"`
	URL    string      `json:"url" doc:"the address of MCP"`
	Tokens []tokenInfo `json:"tokens" doc:"all that there now are"`
}

type tokenInfo struct {
	Login string    `json:"login"`
	By    string    `json:"by" doc:"who made it"`
	Time  time.Time `json:"time"`
}

func token(ctx context.Context, call *tool.Call, in tokenInput) (result tokenResult, err error) {
	r := record.Of(call)
	before, err := tokens(ctx, r)
	switch {
	case err != nil:
	case in.Revoke && !slices.ContainsFunc(before, func(t tokenInfo) bool { return t.Login == in.Login }):
		err = tool.Errorf(tool.NotFound, "%.64q has no token", in.Login).WithFix("ocx token")
	case in.Revoke:
		err = call.Change("revoke the token of "+in.Login, func() error { return r.Vault.RemoveToken(ctx, in.Login) })
	case in.Login != "":
		if _, err = oauth.MayActAs(ctx, r, in.Login); err == nil {
			err = call.Change("give "+in.Login+" a new token", func() (err error) {
				result.Token, err = oauth.NewToken(ctx, r.Vault, in.Login, call.Caller.Login)
				return err
			})
		}
	}
	if err != nil {
		return result, err
	}
	result.URL = call.URL + oauth.ResourcePath
	result.Tokens, err = tokens(ctx, r)
	return result, err
}

func tokens(ctx context.Context, r *record.Record) ([]tokenInfo, error) {
	grants, err := r.Vault.Grants(ctx)
	all := []tokenInfo{}
	for _, g := range grants {
		if g.Client == "" {
			all = append(all, tokenInfo{g.Login, g.By, g.Made})
		}
	}
	return all, err
}

func (r tokenResult) Show(p *tool.Page) {
	switch {
	case r.Token != "":
		p.Field("token", r.Token)
		p.Field("MCP", r.URL)
		p.Note("It is not shown again. The agent sends it in the header Authorization: Bearer TOKEN.")
	case len(r.Tokens) == 0:
		p.Line("Nobody has a token.")
	default:
		var rows [][]string
		for _, t := range r.Tokens {
			rows = append(rows, []string{t.Login, t.By, tool.Age(t.Time)})
		}
		p.Table([]string{"acts as", "made by", "age"}, rows)
	}
}
