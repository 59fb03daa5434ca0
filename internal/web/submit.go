package web

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"ocx/internal/textfile"
	"ocx/internal/tool"
)

const (
	// formPatience bounds the work that a form asks for, and the wait for its twin.
	formPatience = 2 * time.Minute
	twinPoll     = 50 * time.Millisecond
)

// A receipt is what came of a form.
type receipt struct {
	Next   string       `json:"next"`           // where the browser goes
	Back   bool         `json:"back,omitempty"` // that is the page that held the form
	Blocks []tool.Block `json:"blocks"`
}

// A secretive result may hold what is shown once and must not be stored, such as a new token.
type secretive interface{ HoldsSecret() bool }

// submit acts on a form. A dry run or a refusal shows the form again as it was filled in.
func (p *page) submit(t *tool.Tool) {
	p.given = p.r.Form
	// At a second click the browser drops its first request, whose work must not stop half-way.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(p.ctx), formPatience)
	defer cancel()
	p.ctx = ctx

	in, err := p.inputs(t)
	var answer tool.Answer
	switch {
	case err != nil:
		answer = tool.Stopped(t.Name, err)
	case in.DryRun || !t.Changes:
		answer = t.Run(ctx, p.Call, in)
	default:
		var next string
		if next, answer = p.once(t, in); next != "" {
			p.redirect(next)
			return
		}
	}
	p.status = answer.Status()
	if t.Name == "create" && p.May(t.Name) {
		p.show(p.newRun(&answer))
		return
	}
	p.show(p.formOf(t, &answer), nil)
}

// once runs a tool unless this very form has been sent before. It returns where to go next, or else what to show.
func (p *page) once(t *tool.Tool, in tool.Args) (string, tool.Answer) {
	if p.given.Get("_key") == "" {
		return "", tool.Stopped(t.Name, tool.Errorf(tool.Invalid, "the form has no key").WithFix("send it from this page"))
	}
	// With the fields in the key, one page can hold many forms, and one that was edited is a new one.
	key := fmt.Sprintf("%.16x", sha256.Sum256([]byte(t.Name+"?"+p.given.Encode())))
	earlier, err := p.claim(key)
	if err != nil {
		return "", tool.Stopped(t.Name, err)
	}
	if earlier != nil {
		return earlier.Next, tool.Answer{}
	}
	answer := t.Run(p.ctx, p.Call, in)
	login, ctx := p.Call.Caller.Login, context.WithoutCancel(p.ctx)
	if !answer.OK {
		if err := p.Vault.ReleaseForm(ctx, login, key); err != nil {
			answer = tool.Stopped(t.Name, errors.Join(answer.Err(), err))
		}
		return "", answer
	}
	done := p.receiptOf(key, answer)
	next := done.Next
	if result, ok := answer.Result.(secretive); ok && result.HoldsSecret() {
		next, done.Blocks = "", []tool.Block{{Style: tool.StyleLine, Text: "That was done before, and its secret is shown only once. Send the form again for a new one."}}
	}
	if err := p.Vault.FinishForm(ctx, login, key, done); err != nil {
		return "", tool.Stopped(t.Name, fmt.Errorf("it was done, but that could not be noted: %w", err))
	}
	return next, answer
}

// claim takes a form's key, and returns nil. If another request has it, it returns that one's receipt.
func (p *page) claim(key string) (earlier *receipt, err error) {
	for login := p.Call.Caller.Login; ; {
		if won, err := p.Vault.ClaimForm(p.ctx, login, key); won || err != nil {
			return nil, err
		}
		if err := p.Vault.FormReceipt(p.ctx, login, key, &earlier); earlier != nil || err != nil {
			return earlier, err
		}
		select {
		case <-time.After(twinPoll):
		case <-p.ctx.Done():
			return nil, tool.Errorf(tool.Conflict, "this form was sent before, and what came of it is not known").WithFix("look before you send it again")
		}
	}
}

func (p *page) receiptOf(key string, answer tool.Answer) receipt {
	done := receipt{Next: p.Link(answer.Tool, "_done", key), Blocks: tool.Show(answer.Result).Blocks}
	var made struct{ Run, Thread string }
	recast(answer.Result, &made)
	back, err := url.Parse(p.given.Get("_back"))
	switch {
	case answer.Tool == "compare":
		done.Next = p.Link("comparison", "thread", made.Thread)
	case answer.Tool == "create", answer.Tool == "rerun":
		done.Next = p.Link("status", "run", made.Run)
	case err == nil && tool.Lookup(p.Call.Tools, back.Path) != nil:
		query := back.Query()
		query.Set("_done", key)
		done.Next, done.Back = p.Link(withQuery(back.Path, query)), true
		if back.Fragment != "" {
			done.Next += "#" + back.EscapedFragment()
		}
	}
	return done
}

// recall returns the receipt that the address names, if the visitor has such a one.
func (p *page) recall() (done *receipt, err error) {
	if key := p.given.Get("_done"); key != "" {
		err = p.Vault.FormReceipt(p.ctx, p.Call.Caller.Login, key, &done)
	}
	return done, err
}

// recast reads from a result the fields that it shares with to, and leaves the others as they are.
func recast(result, to any) {
	if text, err := json.Marshal(result); err == nil {
		_ = json.Unmarshal(text, to) // A field of another type is as good as absent.
	}
}

// sentences returns what a result says, without its tables and commands.
func sentences(blocks []tool.Block) []tool.Block {
	return slices.DeleteFunc(blocks, func(b tool.Block) bool {
		return !slices.Contains([]tool.Style{tool.StyleGood, tool.StyleBad, tool.StyleLine}, b.Style)
	})
}

// inputs reads a tool's inputs from a form or a link. A field left empty is an input left out, and
// each line of a list's field is one item.
func (p *page) inputs(t *tool.Tool) (tool.Args, error) {
	words := url.Values{}
	for key, values := range p.given {
		if key == inLink("name") {
			key = "name"
		}
		name, prefix := key, ""
		// New run has fields for the parameters of every pattern, and only those of the chosen one count.
		if parameter, ok := strings.CutPrefix(key, parameterField(p.given.Get("pattern"), "")); ok {
			name, prefix = "with", parameter+"="
		} else if key == "csrf" || strings.HasPrefix(key, "_") {
			continue
		}
		in, _ := t.Input(name)
		for _, value := range values {
			items := []string{textfile.Clean(value)}
			if in.Type == tool.Strings && prefix == "" {
				items = strings.Split(items[0], "\n")
			}
			for _, item := range items {
				if strings.TrimSpace(item) != "" {
					words.Add(name, prefix+item)
				}
			}
		}
	}
	return t.Parse(words)
}
