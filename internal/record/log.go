package record

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/tool"
)

// LogsFolder lies in a repository's own [Folder], and holds the logs of runs that failed, each as RUN.ATTEMPT.STREAM.
// They are too large to sync to every clone, and an artifact could never be deleted.
const LogsFolder = "logs"

// Past either bound, a project's oldest logs are deleted.
const (
	maxLogsSize  = 1 << 30
	maxLogsCount = 10_000
)

func (r *Record) logPath(run string, attempt int, stream string) string {
	return filepath.Join(Folder(r.Repo.Path), LogsFolder, fmt.Sprintf("%s.%d.%s", run, attempt, stream))
}

// KeepLog stores what one stream of an attempt printed. It may come before the attempt's `ended`, or after.
func (r *Record) KeepLog(ctx context.Context, node string, a protocol.Attempt, stream string, text io.Reader) error {
	run, err := r.begun(ctx, node, a)
	switch {
	case err != nil:
		return err
	case stream != protocol.Stdout && stream != protocol.Stderr:
		return tool.Errorf(tool.Invalid, "the stream must be %s or %s", protocol.Stdout, protocol.Stderr)
	case run.Session:
		return tool.Errorf(tool.Refused, "a session's output stays on its node")
	case !run.runningAs(a) && (a.Number < 0 || a.Number != run.State.Attempt-1):
		return notRunning(run)
	}
	data, err := io.ReadAll(io.LimitReader(text, protocol.MaxLog+1))
	if err != nil {
		return tool.Errorf(tool.Unavailable, "reading the log: %w", err)
	}
	if len(data) > protocol.MaxLog {
		return tool.Errorf(tool.Invalid, "a log is limited to %s", protocol.Size(protocol.MaxLog))
	}
	path := r.logPath(run.Hash, a.Number, stream)
	if err := root.WriteFile(path, data); err != nil {
		return err
	}
	return trimLogs(filepath.Dir(path), maxLogsSize, maxLogsCount)
}

// trimLogs deletes the oldest files of a folder, until the rest are within both bounds.
func trimLogs(dir string, maxSize int64, maxCount int) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var logs []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil { // otherwise another call has just deleted it
			logs = append(logs, info)
		}
	}
	slices.SortFunc(logs, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for newer, log := range logs {
		size += log.Size()
		if size <= maxSize && newer < maxCount {
			continue
		}
		if err := os.Remove(filepath.Join(dir, log.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// OpenLog opens the log of one stream of the attempt with which a run last ended. If the server keeps
// none, the error is [fs.ErrNotExist].
func (r *Record) OpenLog(run Run, stream string) (*os.File, error) {
	return os.Open(r.logPath(run.Hash, run.State.Attempt-1, stream))
}

// HasLog reports whether [Record.OpenLog] would find either stream.
func (r *Record) HasLog(run Run) bool {
	return slices.ContainsFunc([]string{protocol.Stdout, protocol.Stderr}, func(stream string) bool {
		_, err := os.Stat(r.logPath(run.Hash, run.State.Attempt-1, stream))
		return err == nil
	})
}
