package runstate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"ocx/internal/client"
	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/root"
	"ocx/internal/tool"
)

// Reclaim makes the claim that this machine was granted again, for an attempt that a restored server
// takes to be waiting. It reports whether the server now has that attempt as running here.
func (f Folder) Reclaim(ctx context.Context, server *client.Client, log *slog.Logger, attempt protocol.Attempt) bool {
	claim, err := f.Claim().Load()
	if err != nil || !claim.Granted || claim.Number < attempt.Number {
		return false
	}
	claim.Attempt = attempt
	_, err = retry.Do(ctx, log, "claim the run again", func() (protocol.Grant, error) {
		return server.Claim(ctx, claim.Claim)
	}, tool.Conflict, tool.NotFound, tool.Invalid, tool.Refused, tool.Unauthenticated)
	return err == nil
}

// forgotten lists the runs whose folders have been deleted. As a [Log], it keeps the newest 490,000 or more.
func forgotten(dir root.Dir) Log { return Log(filepath.Join(dir.Runs(), "forgotten.")) }

func forgottenLine(run string) []byte { return fmt.Appendf(nil, "%.16s\n", run) }

// Forget deletes a run's folder. If the run started here, that much is remembered.
func Forget(dir root.Dir, f Folder) error {
	if claim, err := f.Claim().Load(); err != nil || claim.Granted {
		list := forgotten(dir).Writer()
		_, err := list.Write(forgottenLine(f.Run()))
		if err = errors.Join(err, list.Close()); err != nil {
			return err
		}
	}
	return os.RemoveAll(string(f))
}

// Forgotten reports whether a run started here, and has had its folder deleted since.
func Forgotten(dir root.Dir, run string) bool {
	return strings.Contains(forgotten(dir).Whole(0), string(forgottenLine(run)))
}
