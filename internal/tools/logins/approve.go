package logins

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"

	"ocx/internal/client"
	"ocx/internal/fossil"
	"ocx/internal/record"
	"ocx/internal/tool"
)

// Approve makes the login that a link asks for.
var Approve = tool.Define(tool.Spec{
	Name: "approve", Group: group, Needs: "a", Changes: true, Preview: true,
	Doc: "Make the login that someone asked for with `register`. Approve only a link that you got from the asker: whoever made the link gets the password. It never grants admin or setup, and never changes a login that exists.",
}, approve)

type approveInput struct {
	Link         string `json:"link,omitempty" arg:"optional" doc:"the link that register printed; it stands for the other inputs"`
	Login        string `json:"login,omitempty" doc:"the login to make"`
	Capabilities string `json:"capabilities,omitempty" doc:"its letters"`
	Hash         string `json:"hash,omitempty" doc:"the SHA-256 of the asker's code"`
	For          string `json:"for,omitempty" doc:"in place of a hash: the user who may collect the password"`
}

type approveResult struct {
	Login        string   `json:"login"`
	Capabilities string   `json:"capabilities"`
	Grants       []string `json:"grants" doc:"all that the login may do, in words"`
	Already      bool     `json:"already,omitempty" doc:"this very request had been approved before"`
	For          string   `json:"for,omitempty"`
	Node         bool     `json:"node,omitempty"`
	Trusted      bool     `json:"trusted,omitempty" doc:"whether the node is among the environment's nodes"`
}

func approve(ctx context.Context, call *tool.Call, in approveInput) (result approveResult, err error) {
	r := record.Of(call)
	if in, err = in.unfold(call.URL); err != nil {
		return result, err
	}
	if err := checkRequest(in.Login, in.Capabilities); err != nil {
		return result, err
	}
	password, err := in.password(ctx, r)
	if err != nil {
		return result, err
	}
	held, err := r.Repo.WouldHold(ctx, in.Capabilities)
	if err != nil {
		return result, err
	}
	if held.Any("as") {
		return result, tool.Errorf(tool.Refused, "through one of this project's categories of user, %s would make %s an admin, which a link never does", in.Capabilities, in.Login).
			WithFix("ask without u and v, or take a and s from the categories")
	}
	environment, _ := r.Environment(ctx) // One that cannot be read trusts no node.
	result = approveResult{
		Login: in.Login, Capabilities: in.Capabilities, Grants: inWords(string(held)), For: in.For,
		Node: held.Any("N"), Trusted: slices.Contains(environment.Nodes, in.Login),
	}
	if user, err := r.Repo.SignIn(ctx, in.Login, password); err == nil && user.Own == in.Capabilities {
		result.Already = true
		return result, nil
	}
	if err := checkFree(ctx, r, in.Login); err != nil {
		return result, err
	}
	return result, call.Change("make the login "+in.Login+", which may: "+strings.Join(result.Grants, "; "), func() error {
		err := r.Repo.AddUser(ctx, in.Login, password, in.Capabilities, "approved by "+call.Caller.Login)
		if errors.Is(err, fossil.ErrExists) {
			return taken(in.Login)
		}
		return err
	})
}

// unfold returns the inputs that the link stands for, if there is one.
func (in approveInput) unfold(here string) (approveInput, error) {
	if in.Link == "" {
		if in.Login == "" {
			return in, tool.Errorf(tool.Invalid, "there is nothing to approve").WithFix("ocx approve 'LINK'")
		}
		return in, nil
	}
	if in != (approveInput{Link: in.Link}) {
		return in, tool.Errorf(tool.Invalid, "give the link or its parts, not both")
	}
	base, rawQuery, _ := strings.Cut(strings.TrimSpace(in.Link), client.ApprovePath+"?")
	query, err := url.ParseQuery(rawQuery)
	if err != nil || !query.Has("login") || !query.Has("capabilities") || !query.Has("hash") {
		return in, tool.Errorf(tool.Invalid, "that is not a whole link from ocx register").WithFix("put quotes around it: ocx approve 'LINK'")
	}
	// One server goes by many hosts' names, but its projects keep theirs.
	if asked, served := projectName(base), projectName(here); asked != served && asked != "" && served != "" {
		return in, tool.Errorf(tool.Conflict, "the link is for %.200s, and this is %s", base, here).WithFix("give --server with the link's project")
	}
	return approveInput{Login: query.Get("login"), Capabilities: query.Get("capabilities"), Hash: query.Get("hash")}, nil
}

func projectName(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	_, name := path.Split(u.Path)
	return name
}

func (in approveInput) password(ctx context.Context, r *record.Record) (string, error) {
	switch hash := strings.ToLower(in.Hash); {
	case in.For != "" && hash == "":
		_, err := r.Addressee(ctx, in.For)
		return passwordOf(r, in.Login, forUser(in.For)), err
	case in.For == "" && len(hash) == 64 && strings.Trim(hash, "0123456789abcdef") == "":
		return passwordOf(r, in.Login, hash), nil
	}
	return "", tool.Errorf(tool.Invalid, "say who may collect the password: either the link's hash, which is 64 hexadecimal digits, or a user").
		WithFix("see that the link was copied whole")
}

// checkFree also refuses a name that differs only in case from one that exists.
func checkFree(ctx context.Context, r *record.Record, login string) error {
	users, err := r.Repo.Users(ctx)
	made, madeErr := r.Vault.Login(ctx, login)
	if made.Party != "" || slices.ContainsFunc(users, func(u fossil.User) bool { return strings.EqualFold(u.Login, login) }) {
		return taken(login)
	}
	return cmp.Or(err, madeErr)
}

func taken(login string) error {
	return tool.Errorf(tool.Conflict, "the login %s exists, and a link never takes one over", login).
		WithFix("%s; or, to add a machine to a node's pool, copy that node's credentials file to it", otherLogin)
}

func (r approveResult) Show(p *tool.Page) {
	if r.Already {
		p.Good("The login %s had been approved already. It may:", r.Login)
	} else {
		p.Good("The login %s, with the letters %s, may:", r.Login, r.Capabilities)
	}
	p.Text(strings.Join(r.Grants, "\n"))
	switch {
	case r.For != "":
		p.Next("ocx --json collect "+r.Login+" --mine", "as "+r.For+", get its password")
	case r.Node:
		p.Note("`ocx daemon` on the asker's machine collects the password by itself.")
	default:
		p.Note("The asker's next command collects the password by itself.")
	}
	if r.Node && !r.Trusted {
		p.Note("Admins can send it runs with --node %s. It takes others' runs of open patterns only once it is among the environment's nodes, since it then sees their secrets.", r.Login)
		p.Next("ocx environment --node "+r.Login, "trust it with those")
	}
}
