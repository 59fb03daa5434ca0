package tool

import (
	"context"
	"fmt"
	"strings"
	"sync"
)

// The doors, as Call.Door names them. Only the first two are on the caller's
// own machine; any other name is taken for a door of the server.
const (
	DoorCLI   = "cli"
	DoorStdio = "mcp-stdio"
	DoorHTTP  = "http"
)

// A Caller is who the server found a call to come from.
type Caller struct {
	Login   string // "" if nobody is signed in
	Letters string // Fossil capabilities, with all that they imply
	Run     string // the run whose token signed the call, if one did
	Token   bool   // a connector's or an outside agent's token signed it, and may be revoked
}

// Has reports whether the caller holds any one of the letters.
func (c Caller) Has(letters string) bool { return strings.ContainsAny(c.Letters, letters) }

// A Remote calls the server's tools by name. It decodes the result into out,
// unless that is nil, and its errors keep their [Kind].
type Remote interface {
	Call(ctx context.Context, name string, in, out any) error
}

// A Call holds the circumstances of one use of a tool. The door fills it in.
type Call struct {
	Caller Caller
	DryRun bool
	OnHost bool // a server tool's inputs took it to the caller's machine; set by Tool.Run
	Door   string
	URL    string  // the project's base URL, with no trailing slash
	Tools  []*Tool // the whole table
	Env    any     // what the door provides; on the server, the record

	Root   string                 // host and checkout tools: the OCX root
	Dir    string                 // host and checkout tools: the working folder
	Remote func() (Remote, error) // host and checkout tools: the server, found on first use

	OnProgress func(line string)  // receives Progress; nil drops it
	OnReady    func(Answer)       // receives Ready; nil drops it
	OnPrint    func(lines string) // receives Print; nil where only the answer reaches the caller

	tool    string
	changes *changeList
}

// Change makes one change by calling do, and lists it once it is made. In a dry
// run it only lists it. What is a phrase such as "post to the run's thread".
func (c *Call) Change(what string, do func() error) error {
	if !c.DryRun {
		if err := do(); err != nil {
			return err
		}
	}
	c.changes.add(what)
	return nil
}

// Progress tells a person who is watching what the tool is doing.
func (c *Call) Progress(format string, args ...any) {
	if c.OnProgress != nil {
		c.OnProgress(fmt.Sprintf(format, args...))
	}
}

// Print shows a person the output of a program that the tool runs, as it comes.
func (c *Call) Print(lines string) {
	if c.OnPrint != nil {
		c.OnPrint(lines)
	}
}

// Ready gives the answer of a tool that goes on working after it. Nil says that the answer is out
// already: an earlier release gave it, in this same process.
func (c *Call) Ready(result any) {
	if c.OnReady != nil {
		c.OnReady(c.answer(result, nil))
	}
}

// A changeList holds the changes of one call, and of the calls it makes in process.
type changeList struct {
	parent *changeList

	mu   sync.Mutex
	made []string // guarded by mu
}

func (l *changeList) add(what string) {
	for ; l != nil; l = l.parent {
		l.mu.Lock()
		l.made = append(l.made, what)
		l.mu.Unlock()
	}
}

// all is never nil, so that a dry run with no changes says so in JSON.
func (l *changeList) all() []string {
	if l == nil {
		return []string{}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return append([]string{}, l.made...)
}
