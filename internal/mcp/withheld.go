package mcp

import (
	"context"
	"os"
	"time"

	"ocx/internal/checkout"
	"ocx/internal/local"
	"ocx/internal/tool"
)

// askPatience is well within the ten seconds or more that clients give a server to start.
const askPatience = 4 * time.Second

// A standing is what the server says of the caller.
type standing struct {
	caller tool.Caller
	tools  map[string]string // by name, why each of the server's tools is withheld, or ""
}

// withheld returns why the caller cannot use each tool that it cannot. If the server cannot be asked,
// it says why not, and withholds only what this machine knows to be of no use.
func withheld(ctx context.Context, door local.Door) (reasons map[string]error, away error) {
	s, away := ask(ctx, door)
	dir, noCheckout := os.Getwd()
	if noCheckout == nil {
		_, noCheckout = checkout.Around(dir)
	}
	reasons = map[string]error{}
	for _, t := range door.Tools {
		var why error
		if t.Where != tool.Server {
			why = t.Admit(door.Name, s.caller)
		}
		if why == nil && t.Where == tool.Checkout {
			why = noCheckout
		}
		if why == nil && away == nil {
			why = s.refusal(t)
		}
		reasons[t.Name] = why
	}
	return reasons, away
}

func ask(ctx context.Context, door local.Door) (standing, error) {
	ctx, cancel := context.WithTimeout(ctx, askPatience)
	defer cancel()
	s := standing{tools: map[string]string{}}
	var list struct {
		Tools []struct{ Name, Withheld string }
	}
	err := door.WithRemote(ctx, func(server tool.Remote) error {
		if err := server.Call(ctx, "list", nil, &list); err != nil {
			return err
		}
		return server.Call(ctx, "echo", map[string]string{"word": ""}, &s.caller)
	})
	for _, t := range list.Tools {
		s.tools[t.Name] = t.Withheld
	}
	return s, err
}

func (s standing) refusal(t *tool.Tool) error {
	if t.Where == tool.Host && s.caller.Run != "" {
		return tool.Errorf(tool.Refused, "%s works on a machine's own OCX files, which a run cannot reach", t.Name)
	}
	if err := t.Permit(s.caller); err != nil || t.Where != tool.Server {
		return err
	}
	switch why, known := s.tools[t.Name]; {
	case !known:
		return tool.Errorf(tool.Setup, "the server has no tool %s", t.Name).WithFix("run the same release of OCX as the server does")
	case why != "":
		return tool.Errorf(tool.Refused, "%s", why)
	}
	return nil
}
