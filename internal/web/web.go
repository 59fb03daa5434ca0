// Package web is the door for people in a browser.
//
// Every page is the page of a tool, at the address where that tool also answers JSON. A few tools
// have a view of their own, such as console, or status for one run. Any other gets a page made from
// its definition. A view only calls tools, as the visitor, so it holds no rules and shows nothing
// that the visitor could not ask for.
//
// A page is a fragment of HTML, which Fossil puts into the repository's skin. It is whole without
// JavaScript. The one script fetches the page again when something changes, and mends what differs.
//
// A change is a POST, answered with a redirect. The server has checked the form's CSRF token by then.
// Each form also holds a key, under which the vault notes what came of it, so that a form which
// arrives twice is acted on once, even by two processes.
//
// The pages' own parameters begin with an underscore, which keeps them apart from tools' inputs and
// from the parameters that Fossil takes.
package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"net/url"

	"ocx/internal/protocol"
	"ocx/internal/tool"
	"ocx/internal/vault"
)

// A Visit is what the server knows of one request for a page.
type Visit struct {
	Call  *tool.Call
	Vault *vault.Vault
	CSRF  string // the token for this visitor's forms
	Nonce string // the page's scripts run only with it
	Live  bool   // whether the server can stream

	// Dress sends a page in the repository's skin. It is nil where Fossil does that to what we write.
	Dress func(status int, title string, body []byte)
}

// A page is one answer in the making. Templates see its exported parts.
type page struct {
	Visit
	Tool   string       // whose page it is
	Key    string       // of its forms
	Notice []tool.Block // what came of the form that led here

	ctx    context.Context
	w      http.ResponseWriter
	r      *http.Request
	given  url.Values // the query, or the form
	status int
}

// A view is a template, and what it shows.
type view struct {
	Template string
	Title    string
	Section  string // the tool whose entry in the menu is marked
	Follows  bool   // it updates by itself
	Run      string // it follows only this run
	Data     any
}

func newPage(w http.ResponseWriter, r *http.Request, v Visit) *page {
	return &page{Visit: v, Key: rand.Text(), ctx: r.Context(), w: w, r: r, given: r.URL.Query(), status: http.StatusOK}
}

// Serve answers with the page of the named tool; with no name, the console.
func Serve(w http.ResponseWriter, r *http.Request, name string, v Visit) {
	p := newPage(w, r, v)
	t, err := tool.Find(v.Call.Tools, cmp.Or(name, "console"))
	if err != nil {
		p.fail(err)
		return
	}
	p.Tool = t.Name
	if r.Method == http.MethodPost {
		p.submit(t)
		return
	}
	p.show(p.view(t))
}

// Fail answers with an error that kept the server from admitting a visitor.
func Fail(w http.ResponseWriter, r *http.Request, err error, v Visit) { newPage(w, r, v).fail(err) }

func (p *page) view(t *tool.Tool) (view, error) {
	done, err := p.recall()
	if err != nil {
		return view{}, err
	}
	if done != nil && done.Back {
		p.Notice, done = sentences(done.Blocks), nil
	}
	if t.Admit(p.Call.Door, p.Call.Caller) != nil {
		return p.toolPage(t, done)
	}
	switch run := p.given.Get("run"); {
	case t.Name == "console":
		return p.console()
	case t.Name == "status" && run != "":
		return p.run(run)
	case t.Name == "status":
		return p.runs()
	case t.Name == "diff" && run != "":
		return p.diff(run)
	case t.Name == "output" && run != "":
		return p.output(run)
	case t.Name == "comparison" && p.given.Get("thread") != "":
		return p.comparison()
	case t.Name == "create":
		return p.newRun(nil)
	case t.Name == "roster":
		return p.roster(p.given.Get("bot"))
	case t.Name == "usage":
		return p.usage()
	case t.Name == "list":
		return p.tools(), nil
	}
	return p.toolPage(t, done)
}

// args are the inputs of a call that a view makes.
type args map[string]any

func (p *page) call(name string, in args, out any) error {
	return tool.Local(p.Call).Call(p.ctx, name, in, out)
}

func (p *page) show(v view, err error) {
	if err != nil {
		p.fail(err)
		return
	}
	var body bytes.Buffer
	if err := render(&body, p, v); err != nil {
		slog.Error("cannot write a page", "template", v.Template, "why", err)
		http.Error(p.w, "This page met a bug in OCX; the server's log says where.", http.StatusInternalServerError)
		return
	}
	p.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	p.w.Header().Set("Cache-Control", "no-store")
	if p.Dress != nil && !p.given.Has("_bare") {
		p.Dress(p.status, v.Title, body.Bytes())
		return
	}
	if p.Dress != nil { // Fossil adds nothing to a bare page, whose forms work all the same.
		p.w.Header().Set("Content-Security-Policy", "default-src 'none'; form-action 'none'; frame-ancestors 'none'")
	}
	p.w.WriteHeader(p.status)
	_, _ = body.WriteTo(p.w) // A visitor who has gone cannot be told.
}

var failures = map[tool.Kind]string{
	tool.Invalid: "That cannot be done as asked", tool.Unauthenticated: "You are not signed in", tool.Refused: "You may not do that",
	tool.NotFound: "Not found", tool.Conflict: "That cannot be done just now", tool.Setup: "This server is set up wrong",
	tool.Internal: "Something went wrong", tool.Unavailable: "Try again in a moment",
}

func (p *page) fail(err error) {
	kind := tool.KindOf(err)
	if kind == tool.Unauthenticated && p.Tool != "" && p.r.Method != http.MethodPost && !p.given.Has("_bare") {
		p.redirect(p.Call.URL + "/login?g=" + url.QueryEscape(protocol.ToolPath[1:]+"/"+p.Here()))
		return
	}
	if kind == tool.Internal && p.ctx.Err() == nil {
		slog.Error("a page failed", "page", p.Tool, "why", err)
	}
	p.status = kind.Status()
	// A form that was turned away may hold words that took a while to write.
	typed := cmp.Or(p.r.PostForm.Get("text"), p.r.PostForm.Get("objective"), p.r.PostForm.Get("note"))
	p.show(view{Template: "failure", Title: failures[kind], Data: args{"Why": err.Error(), "Fix": tool.FixOf(err), "Typed": typed}}, nil)
}

func (p *page) redirect(to string) {
	p.w.Header().Set("Location", to)
	p.w.WriteHeader(http.StatusSeeOther)
}

// Link returns the address of a tool's page, with inputs given as names and values in turn.
func (p *page) Link(name string, inputs ...string) string {
	query := url.Values{}
	for i := 0; i+1 < len(inputs); i += 2 {
		query.Add(inLink(inputs[i]), inputs[i+1])
	}
	return p.Call.URL + protocol.ToolPath + "/" + withQuery(name, query)
}

// Here returns this page's address, from the tool's name on.
func (p *page) Here() string {
	query := p.r.URL.Query()
	query.Del("_done")
	query.Del("_bare")
	return withQuery(p.Tool, query)
}

// May reports whether the visitor can use a tool.
func (p *page) May(name string) bool {
	t := tool.Lookup(p.Call.Tools, name)
	return t != nil && t.Admit(p.Call.Door, p.Call.Caller) == nil
}

func withQuery(path string, query url.Values) string {
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

// inLink returns what an input is called in a link. Fossil takes `name` for the path of the script.
func inLink(input string) string {
	if input == "name" {
		return "_name"
	}
	return input
}
