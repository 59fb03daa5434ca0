package handover

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// patience bounds a trial, which takes a fraction of a second.
const patience = time.Minute

// A verdict is the first thing that a program on trial prints.
type verdict struct {
	Version int    `json:"handover"`
	Unfit   string `json:"unfit,omitempty"` // why it could not take over
}

func giveVerdict(err error) error {
	v := verdict{Version: version}
	if err != nil {
		v.Unfit = err.Error()
	}
	return json.NewEncoder(os.Stdout).Encode(v)
}

// try returns why a program could not take over, if it could not. The flag keeps one that knows nothing
// of trials from doing any harm.
func try(ctx context.Context, program string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, append([]string{"--dry-run"}, os.Args[1:]...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = note{Trial: true}.environment(), &stdout, &stderr, time.Second
	err := cmd.Run()

	var v verdict
	_ = json.NewDecoder(&stdout).Decode(&v) // Anything else is no verdict.
	switch {
	case v.Unfit != "":
		return errors.New(v.Unfit)
	case ctx.Err() != nil:
		return fmt.Errorf("its trial was not over within %v", patience)
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("it is no program for %s/%s", runtime.GOOS, runtime.GOARCH)
	case err != nil:
		first, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
		return fmt.Errorf("its trial failed: %s", strings.TrimSuffix(fmt.Sprintf("%v: %.300s", err, first), ": "))
	case v.Version == 0:
		return errors.New("it does not know how to take over")
	}
	return nil
}
