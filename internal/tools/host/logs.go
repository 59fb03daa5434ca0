package host

import (
	"bytes"
	"context"
	"os"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/retry"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/tool"
)

// Logs shows a run's output.
var Logs = tool.Define(tool.Spec{
	Name: "logs", Group: group, Where: tool.Host,
	Doc: "Show what a run has printed. While it runs, on its node, or if it failed and is no session, that is up to 16 MiB of each stream; " +
		"otherwise, the ends that are on the record.",
}, logs)

const (
	// lookEvery is how often a followed log is read.
	lookEvery = 100 * time.Millisecond
	// askEvery is how often the server is asked about a followed run that has no watcher here.
	askEvery = 500 * time.Millisecond
)

type logsInput struct {
	Run    string `json:"run" doc:"the run, by its hash or a prefix"`
	Follow bool   `json:"follow,omitempty" doc:"go on until the run is over or paused; with --json, one answer for each new piece"`
}

type logsResult struct {
	Run    string `json:"run" doc:"the run's full hash"`
	Here   bool   `json:"here" doc:"whether this comes from this machine's files, not from the server"`
	Live   bool   `json:"live,omitempty" doc:"whether the server got it from the run's node, not from the record"`
	Stored bool   `json:"stored,omitempty" doc:"whether it is the log that the server keeps of a run that failed"`
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
}

func logs(ctx context.Context, call *tool.Call, in logsInput) (logsResult, error) {
	dir, err := ownRoot(call)
	if err != nil {
		return logsResult{}, err
	}
	folder, err := findFolder(dir, in.Run)
	if err != nil {
		return logsResult{}, err
	}
	if folder == "" {
		s, err := askStatus(ctx, call, in.Run)
		if err != nil {
			return logsResult{}, err
		}
		folder = runstate.For(dir, s.Run)
	}
	r := reader{folder: folder}
	if in.Follow {
		if err := r.follow(ctx, call, dir); err != nil && ctx.Err() == nil {
			return logsResult{}, err
		}
		if r.shown && !folder.Claim().Exists() {
			return logsResult{}, nil
		}
	}
	if folder.Claim().Exists() {
		last := r.rest()
		if r.shown && last.Stdout+last.Stderr != "" {
			call.Ready(last)
		}
		if r.shown {
			return logsResult{}, nil
		}
		if last.Stdout+last.Stderr == "" { // the node may have deleted it to make room
			if s, err := askStatus(ctx, call, folder.Run()); err == nil && s.Output != (protocol.Output{}) {
				return storedLogs(ctx, call, s)
			}
		}
		return last, nil
	}
	s, err := askStatus(ctx, call, folder.Run())
	if err != nil {
		return logsResult{}, err
	}
	if s.State == protocol.Running {
		if result, err := remoteLogs(ctx, call, s.Run); !withoutLive(call, err) {
			return result, err
		}
	}
	return storedLogs(ctx, call, s)
}

// withoutLive reports whether err means that this caller gets no live output from this server, and says so.
func withoutLive(call *tool.Call, err error) bool {
	kind := tool.KindOf(err)
	if kind != tool.Setup && kind != tool.Refused && kind != tool.NotFound {
		return false
	}
	call.Progress("No live output: %v.", err)
	return true
}

// A reader goes through a run's two logs.
type reader struct {
	folder         runstate.Folder
	stdout, stderr int64 // how far it has come
	shown          bool  // some output has been given as an early answer
}

// rest returns all that is new, once no more is to come.
func (r *reader) rest() logsResult {
	return logsResult{Run: r.folder.Run(), Here: true, Stdout: r.folder.Stdout().Whole(r.stdout), Stderr: r.folder.Stderr().Whole(r.stderr)}
}

// next returns what is new, up to the end of a line.
func (r *reader) next() logsResult {
	read := func(log runstate.Log, offset *int64) string {
		data, start := log.Read(*offset)
		if !log.GapAt(start + int64(len(data))) { // a gap ends a line too
			data = data[:bytes.LastIndexByte(data, '\n')+1]
		}
		if len(data) == 0 {
			return ""
		}
		text := string(data)
		if start > *offset {
			text = protocol.LeftOut(start-*offset) + text
		}
		*offset = start + int64(len(data))
		return text
	}
	return logsResult{Run: r.folder.Run(), Here: true, Stdout: read(r.folder.Stdout(), &r.stdout), Stderr: read(r.folder.Stderr(), &r.stderr)}
}

// follow gives each new piece as an early answer, until the run is over or paused.
func (r *reader) follow(ctx context.Context, call *tool.Call, dir root.Dir) error {
	_, err := os.Stat(dir.Runs())
	mayComeHere := err == nil // while it waits
	for live := true; ; {
		pause := lookEvery
		watcher, err := r.folder.LiveWatcher()
		if err != nil {
			return err
		}
		if watcher != nil {
			watcher.Close()
		} else if s, err := askStatus(ctx, call, r.folder.Run()); err != nil || s.State == protocol.Over || s.State == protocol.Paused {
			if r.folder.Claim().Exists() {
				return nil // the files here need no server
			}
			return err
		} else if live && !r.folder.Claim().Exists() && (!mayComeHere || s.State == protocol.Running) {
			remote := remoteReader{call: call, run: s.Run}
			err := remote.follow(ctx)
			if r.shown = remote.shown; remote.reached || !withoutLive(call, err) {
				return err
			}
			live = false
		} else {
			pause = askEvery
		}
		if piece := r.next(); piece.Stdout+piece.Stderr != "" {
			call.Ready(piece)
			r.shown = true
		}
		if err := retry.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (r logsResult) Show(page *tool.Page) {
	page.Text(r.Stdout)
	if r.Stderr != "" {
		page.Heading("Standard error")
		page.Text(r.Stderr)
	}
	switch {
	case !r.Here && !r.Live && !r.Stored:
		page.Note("Run %s has no files on this machine. The record has only the ends of its output, once it has ended.", protocol.Short(r.Run))
	case r.Stdout+r.Stderr == "":
		page.Note("Run %s has printed nothing.", protocol.Short(r.Run))
	}
}
