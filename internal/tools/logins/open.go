package logins

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"ocx/internal/record"
	"ocx/internal/tool"
)

const linkLife = 10 * time.Minute

// Open signs a browser in.
var Open = tool.Define(tool.Spec{
	Name: "open", Group: group, Changes: true,
	Doc: "Open the project in your browser, signed in as you. It uses a link that works once, within ten minutes.",
}, open)

type openInput struct {
	Print bool `json:"print,omitempty" doc:"only print the link, for a browser elsewhere"`
}

type openResult struct {
	Login   string    `json:"login"`
	Link    string    `json:"link"`
	Expires time.Time `json:"expires"`
}

func open(ctx context.Context, call *tool.Call, _ openInput) (openResult, error) {
	result := openResult{Login: call.Caller.Login, Expires: time.Now().Add(linkLife).Truncate(time.Second)}
	switch {
	case call.Caller.Run != "":
		return result, tool.Errorf(tool.Refused, "a run cannot sign a browser in")
	case call.Caller.Token:
		return result, tool.Errorf(tool.Refused, "a token cannot sign a browser in, which would stay so once the token is revoked")
	case call.Caller.Login == "":
		return result, tool.Errorf(tool.Unauthenticated, "nobody is signed in").WithFix("ocx register URL --as person")
	case call.URL == "":
		return result, tool.Errorf(tool.Invalid, "a browser needs a server, and -R uses none").WithFix("ocx up")
	}
	err := call.Change("make a link that signs one browser in as "+result.Login, func() (err error) {
		result.Link, err = record.Of(call).SignInLink(ctx, call.URL, result.Login, result.Expires)
		return err
	})
	return result, err
}

// Follow starts the browser, where there is a desktop. The link is shown in any case.
func (r openResult) Follow(_ context.Context, call *tool.Call, _ tool.Remote, in openInput) error {
	opener := os.Getenv("BROWSER")
	switch {
	case in.Print || call.Door != tool.DoorCLI:
		return nil
	case opener != "":
	case runtime.GOOS == "darwin":
		opener = "open"
	case os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "":
		opener = "xdg-open"
	default:
		return nil
	}
	// The server wrote the link, and an opener would as soon start a program for another scheme.
	if !strings.HasPrefix(r.Link, "https://") && !strings.HasPrefix(r.Link, "http://") {
		return tool.Errorf(tool.Setup, "the server's link is no web address")
	}
	if err := exec.Command(opener, r.Link).Start(); err != nil { // A browser outlives this command.
		call.Progress("Cannot start a browser: %v", err)
	}
	return nil
}

func (r openResult) Show(p *tool.Page) {
	p.Good("This link signs one browser in as %s, within ten minutes.", r.Login)
	if r.Link != "" {
		p.Link(r.Link)
	}
}
