// Package logins holds the tools that make logins and say what they may do.
package logins

import (
	"context"
	"errors"
	"slices"
	"strings"

	"ocx/internal/fossil"
	"ocx/internal/record"
	"ocx/internal/suggest"
	"ocx/internal/tool"
)

const group = "Logins"

// Sender gives or takes the letter R.
var Sender = tool.Define(tool.Spec{
	Name: "sender", Group: group, Needs: "a", Changes: true,
	Doc: "Let a user send runs, and stop their own, by giving them the letter R. They can send the patterns that are open to R, and isolated runs.",
}, sender)

type senderInput struct {
	Login string `json:"login" doc:"the user"`
	Off   bool   `json:"off,omitempty" doc:"take R away"`
}

type senderResult struct {
	Login   string `json:"login"`
	Letters string `json:"letters" doc:"the user's own, afterwards"`
	Sends   bool   `json:"sends" doc:"whether the user may now send runs"`
	Lacks   string `json:"lacks,omitempty" doc:"letters that the shipped patterns also need"`
}

func sender(ctx context.Context, call *tool.Call, in senderInput) (senderResult, error) {
	r := record.Of(call)
	users, err := r.Repo.Users(ctx)
	made, madeErr := r.Vault.Login(ctx, in.Login)
	if err = errors.Join(err, madeErr); err != nil {
		return senderResult{}, err
	}
	var logins []string
	for _, u := range users {
		logins = append(logins, u.Login)
	}
	i := slices.Index(logins, in.Login)
	switch {
	case i < 0:
		return senderResult{}, tool.Errorf(tool.NotFound, "there is no user %.64q; %s", in.Login, suggest.Hint(in.Login, logins))
	case made.Party != "":
		return senderResult{}, tool.Errorf(tool.Invalid, "%s is a login that OCX made; a run may send what the person above it may", in.Login)
	case users[i].Own == "" && !in.Off:
		return senderResult{}, tool.Errorf(tool.Conflict, "%s has no letters, which is how Fossil disables a user; give them some first", in.Login)
	}
	user := users[i]
	letters := strings.ReplaceAll(user.Own, "R", "")
	if !in.Off {
		letters += "R"
	}
	if strings.Contains(user.Own, "R") == in.Off {
		err = call.Change("set the letters of "+in.Login+" to "+letters, func() (err error) {
			if err = r.Repo.SetLetters(ctx, in.Login, letters); err == nil {
				user, err = r.Repo.User(ctx, in.Login)
			}
			return err
		})
	}
	if err == nil && !call.DryRun {
		err = r.NoteLetter(ctx, in.Login, "R", !in.Off)
	}
	return senderResult{Login: in.Login, Letters: letters, Sends: user.Letters.Any("aR"), Lacks: lacks(user.Letters)}, err
}

func lacks(held fossil.Letters) (letters string) {
	for _, letter := range strings.Split("goi4", "") {
		if !held.Any(letter) {
			letters += letter
		}
	}
	return letters
}

func (r senderResult) Show(p *tool.Page) {
	if !r.Sends {
		p.Good("%s may not send runs.", r.Login)
		return
	}
	p.Good("%s may send runs.", r.Login)
	if !strings.Contains(r.Letters, "R") {
		p.Note("That is as an admin, or through one of Fossil's categories of user.")
	} else if r.Lacks != "" {
		p.Note("A run has no right that its sender lacks. To post, clone and commit, %s also needs: %s", r.Login, r.Lacks)
	}
}
