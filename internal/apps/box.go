package apps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/sandbox"
	"ocx/internal/tool"
)

// What a program may use in one go.
const (
	timeLimit    = 15 * time.Second
	maxMemory    = 1 << 30
	maxProcesses = 256
	maxTmp       = 64 << 20
	maxOutput    = 32 << 20
	maxErrors    = 64 << 10
)

const (
	// programAt is where a program sees its release.
	programAt = "/app"
	// boxID is its user and group, as it sees them.
	boxID = 1000
	// hostUID is who it is to the host, when the server is root. Runs are the next user up.
	hostUID = 65520
	// weighEvery is how often its memory is measured.
	weighEvery = 100 * time.Millisecond
)

// Why a program was ended.
var (
	errTooSlow   = errors.New("it did not end in time")
	errTooLarge  = fmt.Errorf("it used more than the limit of %s of memory", protocol.Size(maxMemory))
	errTooChatty = fmt.Errorf("it wrote more than the limit of %s", protocol.Size(maxOutput))
)

// openBox makes a sandbox that holds the system, the release in folder, and whatever more is given.
func openBox(ctx context.Context, folder string, more ...sandbox.Bind) (*sandbox.Box, error) {
	resolved, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return nil, err
	}
	binds := sandbox.System()
	// Releases lie beside a vault, or a root's credentials.
	for _, system := range binds {
		if strings.HasPrefix(resolved, system.Source+"/") {
			return nil, tool.Errorf(tool.Setup, "a sandbox sees all of %s, and so would see the secrets that lie around %s", system.Source, folder).
				WithFix("keep the repository and the root elsewhere, such as under /var/lib")
		}
	}
	binds = append(append(binds, sandbox.Bind{Source: resolved, Target: programAt, ReadOnly: true}), more...)
	box, err := sandbox.Open(ctx, sandbox.Spec{UID: boxID, GID: boxID, HostUID: hostUID, Binds: binds, TmpSize: maxTmp})
	if err != nil {
		return nil, tool.Errorf(tool.Setup, "%w", err)
	}
	return box, nil
}

// An outcome is how a program ended, and what it wrote.
type outcome struct {
	sandbox.Status
	stdout, stderr []byte
}

// execute runs a release's program with no arguments, and closes the box. It fails if the program
// could not start, or had to be ended.
func execute(ctx context.Context, box *sandbox.Box, program string, env []string, input []byte) (outcome, error) {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	process, streams, err := start(box, program, env)
	if err != nil {
		return outcome{}, errors.Join(err, box.Close(0))
	}
	var o outcome // the copiers', until they have ended
	var copying sync.WaitGroup
	copying.Go(func() {
		defer streams[0].Close()
		_, _ = streams[0].Write(input) // A program need not read it.
	})
	copying.Go(func() {
		defer streams[1].Close()
		if o.stdout, _ = io.ReadAll(io.LimitReader(streams[1], maxOutput+1)); len(o.stdout) > maxOutput {
			end(errTooChatty)
		}
	})
	copying.Go(func() {
		defer streams[2].Close()
		o.stderr, _ = io.ReadAll(io.LimitReader(streams[2], maxErrors)) // A pipe fails only by ending.
		_, _ = io.Copy(io.Discard, streams[2])
	})
	status, err := await(ctx, box, process)
	if err := box.Close(0); err != nil {
		return outcome{}, err
	}
	copying.Wait() // Nothing is left that could hold a pipe open.
	if o.Status = status; len(o.stdout) > maxOutput {
		err = errTooChatty
	}
	return o, err
}

// start starts a program, and returns our ends of its standard input, output and error.
func start(box *sandbox.Box, program string, env []string) (process *sandbox.Process, ours [3]*os.File, err error) {
	var theirs [3]*os.File
	defer func() {
		for i := range theirs {
			if theirs[i].Close(); err != nil {
				ours[i].Close()
			}
		}
	}()
	for i := range ours {
		if ours[i], theirs[i], err = os.Pipe(); err != nil {
			return nil, ours, err
		}
	}
	ours[0], theirs[0] = theirs[0], ours[0]
	process, err = box.Start(sandbox.Command{
		Args: []string{path.Join(programAt, program)}, Env: env, Dir: programAt,
		Stdin: theirs[0], Stdout: theirs[1], Stderr: theirs[2], Limits: sandbox.Limits{Processes: maxProcesses},
	})
	return process, ours, err
}

// await waits for a program to end, or to pass a limit.
func await(ctx context.Context, box *sandbox.Box, process *sandbox.Process) (sandbox.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	for {
		select {
		case <-process.Done():
			return process.Wait()
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return sandbox.Status{}, errTooSlow
			}
			return sandbox.Status{}, context.Cause(ctx)
		case <-time.After(weighEvery):
			if usage, err := box.Usage(); err == nil && usage.Memory > maxMemory {
				return sandbox.Status{}, errTooLarge
			}
		}
	}
}
