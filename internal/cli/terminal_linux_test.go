package cli_test

import (
	"bytes"
	"context"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ocx/internal/cli"
	"ocx/internal/terminal/ptytest"
)

func echoes(t *testing.T, tty *os.File) bool {
	t.Helper()
	settings, err := unix.IoctlGetTermios(int(tty.Fd()), unix.TCGETS)
	if err != nil {
		t.Fatal(err)
	}
	return settings.Lflag&unix.ECHO != 0
}

func TestTypedSecret(t *testing.T) {
	serve(t)
	for typed, want := range map[string]string{"hunter2\n": `"value":"hunter2"`, "": `"stopped":"interrupted`} {
		keyboard, tty := ptytest.Open(t)
		ctx, interrupt := context.WithCancel(t.Context())
		var stdout bytes.Buffer
		done := make(chan int)
		go func() {
			done <- cli.Main(ctx, []string{"--json", "secret"}, cli.Options{Tools: tools, Stdin: tty, Stdout: &stdout, Stderr: io.Discard})
		}()
		for deadline := time.Now().Add(30 * time.Second); echoes(t, tty); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the echo was never turned off")
			}
		}
		if typed == "" {
			interrupt()
		} else if _, err := keyboard.WriteString(typed); err != nil {
			t.Fatal(err)
		}
		<-done
		interrupt()
		if !strings.Contains(stdout.String(), want) || !echoes(t, tty) {
			t.Errorf("typed %q: echo %v, answer %s", typed, echoes(t, tty), &stdout)
		}
	}
}

func TestColour(t *testing.T) {
	t.Setenv("TERM", "xterm")
	for noColour, want := range map[string]string{"": "\x1b[31mocx:", "1": "ocx:"} {
		t.Setenv("NO_COLOR", noColour)
		screen, tty := ptytest.Open(t)
		cli.Main(t.Context(), []string{"nothing"}, cli.Options{Tools: tools, Stderr: tty})
		tty.Close()
		got, _ := io.ReadAll(screen) // ends with EIO, the other side being closed
		if !strings.HasPrefix(string(got), want) {
			t.Errorf("NO_COLOR=%q: %q", noColour, got)
		}
	}
}
