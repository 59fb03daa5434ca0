package logins

import (
	"context"
	"errors"

	"ocx/internal/client"
	"ocx/internal/fossil"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Collect gives an approved login's password to whoever asked for it.
var Collect = tool.Define(tool.Spec{
	Name: "collect", Group: group,
	Doc: "Get the password of an approved login, in exchange for the code that asked for it. `register` and `daemon` do this by themselves. Only the JSON answer holds the password.",
}, collect)

type collectInput struct {
	Login string `json:"login" doc:"the login that was asked for"`
	Code  string `json:"code,omitempty" arg:"stdin" doc:"the asker's code; it travels only in the body of a POST"`
	Mine  bool   `json:"mine,omitempty" doc:"read no code: the password was approved for you"`
}

func (in collectInput) NeedsStdin() bool { return !in.Mine }

type collectResult struct {
	Server   string `json:"server"`
	Login    string `json:"login"`
	Password string `json:"password"`
}

// passwordOf derives an approved login's password from who may collect it. So the server keeps no
// request and no password, and a stranger's asking costs it nothing.
func passwordOf(r *record.Record, login, collector string) string {
	return r.Vault.Seal("password of " + login + "\n" + collector)[:32]
}

func forUser(login string) string { return "for " + login }

func collect(ctx context.Context, call *tool.Call, in collectInput) (collectResult, error) {
	r, collector := record.Of(call), client.CodeHash(in.Code)
	switch {
	case call.Caller.Run != "":
		return collectResult{}, tool.Errorf(tool.Refused, "a run is given no password")
	case in.Code == "" && call.Caller.Token:
		return collectResult{}, tool.Errorf(tool.Refused, "a token is given no password, which would still work once the token is revoked")
	case in.Code == "" && call.Caller.Login == "":
		return collectResult{}, tool.Errorf(tool.Unauthenticated, "without a code, only the user for whom the password was approved may collect it")
	case in.Code == "":
		collector = forUser(call.Caller.Login)
	}
	password := passwordOf(r, in.Login, collector)
	_, err := r.Repo.SignIn(ctx, in.Login, password)
	if errors.Is(err, fossil.ErrBadLogin) { // The same whether or not the login exists.
		err = tool.Errorf(tool.Conflict, "the login %.64q has not been approved for you, or its password has been changed since", in.Login).
			WithFix("have an admin open the link that ocx register printed")
	}
	if err != nil {
		return collectResult{}, err
	}
	return collectResult{call.URL, in.Login, password}, nil
}

func (r collectResult) Show(p *tool.Page) {
	p.Good("The login %s is approved.", r.Login)
	p.Note("Its password is only in the JSON answer.")
}
