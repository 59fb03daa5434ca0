package watcher

import (
	"context"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"ocx/internal/protocol"
	"ocx/internal/sandbox"
)

const (
	// measureEvery is how often a sandbox is measured whose run sets a memory or cpu limit. The gauge sees to the node's default.
	measureEvery = 100 * time.Millisecond
	// measureRest is how many times as long as a measurement took must pass before the next. That of a large sandbox is slow.
	measureRest = 10
)

func kernelLimits(limits protocol.Limits) sandbox.Limits {
	return sandbox.Limits{CPU: limits.CPU, Processes: limits.Processes, FileSize: int64(limits.FileSize)}
}

// await waits for a process, and meanwhile holds its box to the limits that the kernel cannot.
func await(ctx context.Context, box *sandbox.Box, process *sandbox.Process, limits protocol.Limits) (protocol.Ended, error) {
	var measure <-chan time.Time
	if limits.Memory > 0 || limits.CPU > 0 {
		measure = time.After(measureEvery)
	}
	for {
		select {
		case <-process.Done():
			status, err := process.Wait()
			if box.OutOfMemory() {
				return outOfMemory(box, limits), nil
			}
			return judge(status, limits), err
		case <-ctx.Done():
			return protocol.Ended{}, context.Cause(ctx)
		case <-measure:
			began := time.Now()
			usage, err := box.Usage()
			measure = time.After(min(max(measureEvery, measureRest*time.Since(began)), measureBusy))
			if limit := passed(usage, limits); err == nil && limit != "" {
				// No grace, in which it could take more.
				return protocol.Ended{Outcome: protocol.AtLimit, Limit: limit}, box.Close(0)
			}
		}
	}
}

// outOfMemory returns the outcome of a box that was ended for its memory, and explains a limit that nobody wrote.
func outOfMemory(box *sandbox.Box, limits protocol.Limits) protocol.Ended {
	ended := protocol.Ended{Outcome: protocol.AtLimit, Limit: "memory"}
	if limits.Memory == 0 {
		ended.Why = "It needed more memory than its node could spare. A run there gets at most " + protocol.Roughly(box.Share().Memory) + ", unless it sets limits.memory."
	}
	return ended
}

// passed returns the name of the limit that usage is beyond, or "".
func passed(usage sandbox.Usage, limits protocol.Limits) string {
	switch {
	case limits.Memory > 0 && usage.Memory > int64(limits.Memory):
		return "memory"
	case limits.CPU > 0 && usage.CPU.Seconds() >= float64(limits.CPU):
		return "cpu"
	}
	return ""
}

// judge returns the outcome that a status stands for.
func judge(status sandbox.Status, limits protocol.Limits) protocol.Ended {
	// A shell passes on the signal that ended its command as 128 plus its number.
	by := func(signal syscall.Signal) bool {
		return status.Signal == unix.SignalName(signal) || status.Exit == 128+int(signal)
	}
	switch {
	case limits.CPU > 0 && by(syscall.SIGXCPU):
		return protocol.Ended{Outcome: protocol.AtLimit, Limit: "cpu"}
	case limits.FileSize > 0 && by(syscall.SIGXFSZ):
		return protocol.Ended{Outcome: protocol.AtLimit, Limit: "file_size"}
	case status.Signal != "":
		return protocol.Ended{Outcome: protocol.Signaled, Signal: status.Signal}
	}
	return protocol.Ended{Outcome: protocol.Exited, Exit: &status.Exit}
}
