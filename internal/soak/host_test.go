//go:build soak

package soak

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"ocx/internal/ocxtest"
	"ocx/internal/retry"
)

// A host is the server's machine or a node's: a disk, and one service that is kept running on it.
type host struct {
	*ocxtest.Project
	t    *testing.T
	name string
	link *link // a node's, to the server; the server's, from the senders

	up      sync.Mutex // held while the service is to stay down
	mu      sync.Mutex // guards the fields below
	service *os.Process
	killed  bool
}

func newHost(t *testing.T, name string) *host {
	h := &host{Project: ocxtest.New(t), t: t, name: name, link: newLink(t, serverAddress)}
	h.Root, h.Env = inFolder(name, "root"), []string{"TMPDIR=" + inFolder(name)}
	t.Cleanup(func() {
		if t.Failed() {
			// Files that come and go meanwhile make cp complain.
			_ = exec.Command("cp", "-a", h.Root, inFolder(name+".copy")).Run()
		}
	})
	return h
}

// keepRunning starts ocx again whenever it ends, as a service manager would. It may refuse to start,
// as on a full disk. But once it has said that it is ready, only the test may end it.
func (h *host) keepRunning(args ...string) {
	log, err := os.Create(inFolder(h.name + ".log"))
	ocxtest.Must(h.t, err)
	ctx, done := h.t.Context(), make(chan struct{})
	h.t.Cleanup(func() { h.signal(syscall.SIGKILL); <-done; log.Close() })
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			if err := h.runOnce(log, args); err != nil {
				h.t.Errorf("%s, at %s: %v", h.name, time.Now().Format(clock), err)
			}
			_ = retry.Sleep(ctx, 20*time.Millisecond) // The loop looks at ctx.
		}
	}()
}

func (h *host) runOnce(log *os.File, args []string) error {
	var said bytes.Buffer
	cmd := h.Command(append([]string{"--json"}, args...)...)
	cmd.Stdout, cmd.Stderr = &said, log
	h.up.Lock()
	h.mu.Lock()
	var err error
	if h.t.Context().Err() == nil {
		err = cmd.Start()
	}
	h.service, h.killed = cmd.Process, false
	h.mu.Unlock()
	h.up.Unlock()
	if cmd.Process == nil {
		return err
	}
	err = cmd.Wait()
	fmt.Fprintf(log, "%s the service ended: %v: %.300s\n", time.Now().Format(clock), err, said.Bytes())
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.service = nil; bytes.Contains(said.Bytes(), []byte(`"ok":true`)) && !h.killed {
		return fmt.Errorf("%s ended by itself: %w", args[0], err)
	}
	return nil
}

// signal signals the service, and reports whether there was one.
func (h *host) signal(signal syscall.Signal) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.killed = true
	return h.service != nil && h.service.Signal(signal) == nil
}

// watchers returns the live watchers of a node. It leaves out their children, which have the same
// command line from their fork until their exec.
func (h *host) watchers() []int {
	alike := ocxtest.Processes(" --root " + h.Root + " ")
	return only(alike, func(pid int) bool {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		return err == nil && !slices.ContainsFunc(alike, func(parent int) bool {
			return bytes.Contains(status, fmt.Appendf(nil, "\nPPid:\t%d\n", parent))
		})
	})
}

// fossils returns the Fossil processes that are at work on the server's repository.
func (h *host) fossils() []int { return ocxtest.Processes("fossil http " + h.Repository) }

// fill leaves only spare bytes free on the disk, until the returned function is called.
func (h *host) fill(spare int64) (free func(), err error) {
	ballast, err := os.Create(filepath.Join(filepath.Dir(h.Root), "ballast"))
	if err != nil {
		return nil, err
	}
	var size int64
	for step := int64(16 << 20); step >= 4<<10; step /= 4 {
		for syscall.Fallocate(int(ballast.Fd()), 0, size, step) == nil {
			size += step
		}
	}
	if size < diskSize/8 {
		err = fmt.Errorf("%s had only %d bytes free before it was filled", h.name, size)
	}
	return func() { ballast.Close() }, errors.Join(err, ballast.Truncate(max(0, size-spare)), os.Remove(ballast.Name()))
}
