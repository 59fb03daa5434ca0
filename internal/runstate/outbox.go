package runstate

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ocx/internal/client"
	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/tool"
)

// An Outbox holds a run's reports, numbered in order, from before they are sent until the server
// has them. One Put and one Flush may run at the same time.
type Outbox string

// Outbox returns the run's outbox.
func (f Folder) Outbox() Outbox { return Outbox(f) }

const reportPrefix = "report."

func (o Outbox) file(n int64) File[protocol.Report] {
	return File[protocol.Report](filepath.Join(string(o), reportPrefix+strconv.FormatInt(n, 10)))
}

// Put adds a report at the end.
func (o Outbox) Put(report protocol.Report) error {
	numbers, err := numbered(string(o), reportPrefix)
	if err != nil {
		return err
	}
	return o.file(slices.Max(append(numbers, 0)) + 1).Save(report)
}

// Empty reports whether no report is known to wait.
func (o Outbox) Empty() bool {
	numbers, _ := numbered(string(o), reportPrefix)
	return len(numbers) == 0
}

// Flush sends the reports in order, however long that takes.
func (o Outbox) Flush(ctx context.Context, server *client.Client, log *slog.Logger) error {
	numbers, err := numbered(string(o), reportPrefix)
	if err != nil {
		return err
	}
	for _, n := range numbers {
		if err := o.send(ctx, server, log, n); err != nil {
			return err
		}
		if err := o.file(n).Remove(); err != nil {
			return err
		}
	}
	return nil
}

// send waits until a report can be read. It gives up only a damaged one, which would hold back the `ended` for ever.
func (o Outbox) send(ctx context.Context, server *client.Client, log *slog.Logger, n int64) error {
	report, err := retry.Do(ctx, log, "read a report", func() (*protocol.Report, error) {
		report, err := o.file(n).Load()
		if errors.Is(err, errDamaged) {
			log.Error("dropping a report", "why", err)
			return nil, nil
		}
		return &report, err
	})
	if err != nil || report == nil {
		return err
	}
	return Folder(o).Send(ctx, server, log, *report)
}

// Send is [Send] for a report of an attempt that started here, which a restored server may have forgotten.
func (f Folder) Send(ctx context.Context, server *client.Client, log *slog.Logger, report protocol.Report) error {
	return f.WithLogs(ctx, server, log, report, func() error {
		_, err := server.Report(ctx, report)
		if err == nil {
			return nil
		}
		if tool.KindOf(err) != tool.Invalid {
			f.Reclaim(ctx, server, log, report.Attempt) // if it fails, so does the report
		}
		return Send(ctx, server, log, report)
	})
}

// Send returns once the server has the report or will never take it. It fails only if ctx ends.
func Send(ctx context.Context, server *client.Client, log *slog.Logger, report protocol.Report) error {
	_, err := retry.Do(ctx, log, "report", func() (protocol.Reported, error) {
		return server.Report(ctx, report)
	}, tool.Conflict, tool.NotFound, tool.Invalid)
	if err != nil && ctx.Err() == nil {
		log.Warn("the server will not take a report", "why", err)
		return nil
	}
	return err
}

// numbered returns, in order, the numbers that follow prefix in the names of dir's files.
func numbered(dir, prefix string) ([]int64, error) {
	entries, err := os.ReadDir(dir)
	var numbers []int64
	for _, entry := range entries {
		digits, ok := strings.CutPrefix(entry.Name(), prefix)
		if n, err := strconv.ParseInt(digits, 10, 64); ok && err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, unlessMissing(err)
}
