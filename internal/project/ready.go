package project

import (
	"context"

	"ocx/internal/record"
	"ocx/internal/root"
	"ocx/internal/tool"
)

// Ready gives a project what it needs to be served at url: its two logins, the shipped patterns, and the
// console in its menu. It is safe to repeat.
func Ready(ctx context.Context, call *tool.Call, r *record.Record, url string) (admin, node Login, err error) {
	if admin, node, err = Logins(ctx, root.Dir(call.Root), r.Repo, url); err != nil {
		return admin, node, err
	}
	for _, l := range []Login{admin, node} {
		if l.Reset {
			call.Progress("The password of %s had been changed. It is now the one in %s again.", l.Name, l.File)
		}
	}
	if err := linkConsole(ctx, r.Repo); err != nil {
		return admin, node, err
	}
	sender, err := SenderOf(ctx, r, admin.Name)
	if err == nil {
		_, err = Install(ctx, call, r, sender)
	}
	return admin, node, err
}
