package proc

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

const (
	probeName = "ocx-probe"
	// probeTimeout is far more than a loaded host needs to start a program.
	probeTimeout = 30 * time.Second
	// denialLasts is how long a failed probe is believed. The host may only have been short of memory or processes.
	denialLasts = time.Minute
)

// Main must be called first in main and TestMain, unless sandbox.Main is. In a
// process that [Namespaces] started, it does not return.
func Main() {
	if len(os.Args) == 0 || os.Args[0] != probeName {
		return
	}
	if _, err := Settle(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// probed is what the last probe found.
var probed struct {
	sync.Mutex
	at     time.Time
	denial error
}

// Namespaces returns nil if keepers can have namespaces of their own here, and
// otherwise why not. It finds out by starting one, since some hosts grant the
// namespaces and then deny the mounts in them.
func Namespaces() error {
	probed.Lock()
	defer probed.Unlock()
	if probed.at.IsZero() || probed.denial != nil && time.Since(probed.at) >= denialLasts {
		probed.denial = probe()
		probed.at = time.Now()
	}
	return probed.denial
}

func probe() error {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "/proc/self/exe")
	cmd.Args, cmd.Stderr = []string{probeName}, &stderr
	keeper, err := spawn(cmd, Isolated)
	if err != nil {
		return fmt.Errorf("cannot make a pid namespace: %w", err)
	}
	_ = keeper.Release() // if it has ended already, Exit says why
	if err := keeper.Exit(); err != nil {
		return fmt.Errorf("cannot use a pid namespace: %s (%w)", strings.TrimSpace(stderr.String()), err)
	}
	return nil
}
