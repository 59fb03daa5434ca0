package runstate

import (
	"context"
	"errors"
	"log/slog"

	"ocx/internal/client"
	"ocx/internal/protocol"
)

// WithLogs calls send, which sends a report, and gives the server any logs that go with that. They go
// first, so that whoever sees an `ended` can read them. If the server was away, they go once it has the report.
func (f Folder) WithLogs(ctx context.Context, server *client.Client, log *slog.Logger, report protocol.Report, send func() error) error {
	again := f.sendLogs(ctx, server, log, report)
	if err := send(); err != nil {
		return err
	}
	if again {
		f.sendLogs(ctx, server, log, report)
		return ctx.Err() // the report then stays in the outbox, for whoever comes next
	}
	return nil
}

// sendLogs gives the server the logs that go with a report, if it is the `ended` of a failure whose output
// the record cuts short. It tries once, since no log is worth holding back an `ended` for, and reports
// whether another try might do better.
func (f Folder) sendLogs(ctx context.Context, server *client.Client, log *slog.Logger, report protocol.Report) (again bool) {
	if report.Ended == nil || !report.Ended.KeepsLog(report.Output) {
		return false
	}
	claim, err := f.Claim().Load()
	if err != nil {
		log.Warn("cannot send the run's log", "why", err)
		return false
	}
	if claim.Session {
		return false
	}
	// A stream of which the record gets nothing is empty, or its pattern keeps it to the node.
	if report.Output.Stdout != "" {
		err = server.SendLog(ctx, report.Attempt, protocol.Stdout, f.Stdout().Whole(claim.StdoutFrom))
	}
	if report.Output.Stderr != "" {
		err = errors.Join(err, server.SendLog(ctx, report.Attempt, protocol.Stderr, f.Stderr().Whole(claim.StderrFrom)))
	}
	if err == nil {
		return false
	}
	log.Warn("cannot send the run's log", "why", err)
	return true
}
