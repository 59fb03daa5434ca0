package logins

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"ocx/internal/client"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/tool"
)

// Register asks a server for a login.
var Register = tool.Define(tool.Spec{
	Name: "register", Group: group, Where: tool.Host, Changes: true,
	Doc: "Ask to join a project, as a node or a person. It keeps a code in a credentials file, and prints a link for an admin to approve. After that, the first use of the file puts the password in place of the code.",
}, register)

type registerInput struct {
	Server       string `json:"server" doc:"the project's URL: https, or http on this machine"`
	Credentials  string `json:"credentials,omitempty" arg:"optional" doc:"the file to keep the login in; by default, one in the root"`
	As           string `json:"as,omitempty" choices:"person,node" doc:"by default, a node; a person becomes the root's default login"`
	Login        string `json:"login,omitempty" doc:"the name to ask for, in lower-case letters, digits and dashes; by default it comes from the machine's, or from yours"`
	Capabilities string `json:"capabilities,omitempty" doc:"the letters to ask for, never a or s; by default goC4wN for a node and ghijozC4wR for a person"`
}

type registerResult struct {
	Login       string   `json:"login"`
	Credentials string   `json:"credentials" doc:"the file"`
	Approved    bool     `json:"approved" doc:"whether the file holds the password"`
	Link        string   `json:"link,omitempty" doc:"for an admin to open, until it does"`
	Asks        []string `json:"asks,omitempty" doc:"what the link asks for, in words"`
	Next        string   `json:"next" doc:"the command that uses the login"`
}

func register(ctx context.Context, call *tool.Call, in registerInput) (result registerResult, err error) {
	dir := root.Dir(call.Root)
	visitor, err := client.New(client.Credentials{Server: in.Server})
	if err != nil {
		return result, err
	}
	in.Server = visitor.URL()
	file := in.file(dir, call.Dir)
	saved, err := client.ReadCredentials(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return result, err
	}
	wanted, err := in.wanted(saved, file)
	if err != nil {
		return result, err
	}
	now, err := wanted.Collect(ctx)
	if err == nil {
		err = tryLogin(ctx, now, file)
	}
	if err != nil && !errors.Is(err, client.ErrUnapproved) {
		return result, err
	}

	result = registerResult{Login: now.Login, Credentials: file, Approved: !now.Pending(), Next: in.next(file)}
	what := "keep the password of " + now.Login + " in " + file
	if now.Pending() {
		result.Asks, what = inWords(now.Capabilities), "keep a new code for "+now.Login+" in "+file
		if !call.DryRun || now == saved { // Nobody could collect with a code that was not kept.
			result.Link = now.Link()
		}
	}
	if now != saved {
		if err := call.Change(what, func() error { return now.Save(file) }); err != nil {
			return result, err
		}
	}
	if in.As == "person" {
		return result, makeDefault(call, dir, file, now)
	}
	if !call.DryRun {
		runstate.RingBell(dir) // A daemon that is running takes the new node up at once.
	}
	return result, nil
}

// file returns where the login is kept. Without --as, a second call means the same as the first.
func (in *registerInput) file(dir root.Dir, working string) string {
	if in.Credentials != "" {
		if filepath.IsAbs(in.Credentials) {
			return in.Credentials
		}
		return filepath.Join(working, in.Credentials)
	}
	of := func(role string) string { return filepath.Join(client.Folder(dir, in.Server), role+".json") }
	if person, _ := client.ReadCredentials(of("person")); person.Pending() && in.As == "" {
		in.As = "person"
	}
	return of(cmp.Or(in.As, "node"))
}

// wanted returns the saved credentials if they are what is asked for, or else a new request.
func (in registerInput) wanted(saved client.Credentials, file string) (client.Credentials, error) {
	sameLogin := in.Login == "" || in.Login == saved.Login
	switch {
	case saved.Login == "":
	case !saved.At(in.Server), !saved.Pending() && !sameLogin:
		return saved, tool.Errorf(tool.Conflict, "%s holds the login %s", file, saved).WithFix("name another file after the URL, or remove that one")
	case !saved.Pending(), sameLogin && (in.Capabilities == "" || in.Capabilities == saved.Capabilities):
		return saved, nil
	}
	// The code stays, in case an admin has approved the earlier link meanwhile.
	request := client.Credentials{Server: in.Server, Login: cmp.Or(in.Login, saved.Login, in.usualLogin())}
	request.Code, request.Capabilities = cmp.Or(saved.Code, rand.Text()), cmp.Or(in.Capabilities, saved.Capabilities)
	if request.Capabilities == "" && in.As == "person" {
		request.Capabilities = personLetters
	}
	request.Capabilities = cmp.Or(request.Capabilities, nodeLetters)
	return request, checkRequest(request.Login, request.Capabilities)
}

// usualLogin gives a node a few random characters, since machines' names are often alike.
func (in registerInput) usualLogin() string {
	if in.As == "person" {
		if me, err := user.Current(); err == nil {
			return plain(me.Username)
		}
		return ""
	}
	host, _ := os.Hostname() // With none, the rest will do.
	host, _, _ = strings.Cut(host, ".")
	return plain("node-" + host[:min(len(host), 30)] + "-" + rand.Text()[:4])
}

func plain(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	}), "-")
}

func tryLogin(ctx context.Context, credentials client.Credentials, file string) error {
	server, err := client.New(credentials)
	if err == nil {
		err = server.Call(ctx, "echo", map[string]string{"word": "hello"}, nil)
	}
	if tool.KindOf(err) == tool.Unauthenticated {
		return tool.Errorf(tool.Unauthenticated, "%w", err).WithFix("to ask anew, remove %s", tool.Quote(file))
	}
	return err
}

func (in registerInput) next(file string) string {
	switch {
	case in.As == "person":
		return "ocx open"
	case in.Credentials != "":
		return "ocx daemon --credentials " + tool.Quote(file)
	}
	return "ocx daemon"
}

func (r registerResult) Show(p *tool.Page) {
	if r.Approved {
		p.Good("The login %s is approved, and its password is in %s.", r.Login, r.Credentials)
		p.Next(r.Next, "use it")
		return
	}
	p.Line("Asking for the login %s, which could:", r.Login)
	p.Text(strings.Join(r.Asks, "\n"))
	if r.Link != "" {
		p.Line("Give this link to an admin of the project. It holds no secret.")
		p.Link(r.Link)
		p.Next(r.Next, "once it is approved")
	}
}
