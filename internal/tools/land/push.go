package land

import (
	"context"

	"ocx/internal/client"
	"ocx/internal/gitmirror"
	"ocx/internal/protocol"
	"ocx/internal/record"
	"ocx/internal/tool"
)

var errNoGitHere = &tool.Error{Kind: tool.Invalid, Why: "--push uses your own git credentials, which the server does not have", Fix: "at a command line: ocx land RUN --push"}

// Prepare notes that the call comes from the caller's own machine.
func (in *landInput) Prepare(context.Context, string) error {
	in.CanPush = in.Push
	return nil
}

// mayPush refuses, before anything lands, a push that cannot work.
func (l *landing) mayPush(ctx context.Context) error {
	if !l.Push {
		return nil
	}
	if !l.CanPush {
		return errNoGitHere
	}
	state, err := gitmirror.StateOf(ctx, l.record.Repo)
	if err == nil && state.Upstream == "" {
		return gitmirror.ErrNoUpstream
	}
	return err
}

// Follow sends trunk upstream, from the caller's machine.
func (r *landResult) Follow(ctx context.Context, call *tool.Call, remote tool.Remote, in landInput) error {
	if !in.Push {
		return nil
	}
	if call.Door != tool.DoorCLI && call.Door != tool.DoorStdio {
		return errNoGitHere
	}
	var standing gitmirror.Standing
	if err := remote.Call(ctx, "upstream", struct{}{}, &standing); err != nil {
		return err
	}
	if standing.Ahead > 0 {
		call.Progress("Pushing %s to %s.", standing.Branch, standing.Upstream)
		if err := gitmirror.Push(ctx, mirrorOf(call, remote), standing); err != nil {
			return tool.Errorf(tool.Conflict, "%s is on trunk, but did not reach %s: %w", protocol.Short(r.Tip), standing.Upstream, err).
				WithFix("if upstream has moved: ocx upstream --update, which says what to do\notherwise mend that, and again: ocx land %s --push", protocol.Short(r.Tip))
		}
		// So that the project knows at once. If the caller is no admin, its next update tells it.
		_ = remote.Call(ctx, "upstream", map[string]bool{"update": true}, nil)
	}
	r.Pushed = standing.Upstream
	return nil
}

// mirrorOf returns where this machine can fetch the project's commits.
func mirrorOf(call *tool.Call, remote tool.Remote) gitmirror.Source {
	server, ok := remote.(*client.Client)
	if !ok {
		return gitmirror.Source{Location: gitmirror.Dir(record.Of(call).Repo)}
	}
	login := server.Credentials()
	return gitmirror.Source{Location: server.URL() + protocol.ToolPath + "/git"}.As(login.Login, login.Password)
}
