package terminal

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"
)

// leaveKey is Ctrl-].
const leaveKey = 0x1d

// Join puts a person's terminal, in and out, in front of the one that the holder at the other end of
// conn calls want. It returns the holder's End, or nil if the person pressed Ctrl-] or ctx ended.
//
// It closes conn, and leaves the person's terminal as it found it, with the last screen in view. A read
// of in may still be waiting.
func Join(ctx context.Context, conn io.ReadWriteCloser, want string, in, out *os.File) (*End, error) {
	defer conn.Close()
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	context.AfterFunc(ctx, func() { conn.Close() })

	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	before, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return nil, err
	}
	defer func() { _ = term.Restore(int(in.Fd()), before) }() // it fails if the person's terminal has gone
	if err := writeJSON(conn, helloFrame, hello{Version: version, Want: want, Size: sizeOf(out)}); err != nil {
		return nil, err
	}

	keys := make(chan []byte, 256) // so that Ctrl-] is seen even while the holder takes nothing
	go func() {
		readKeys(ctx, in, keys)
		close(keys)
		time.AfterFunc(keyPatience, leave)
	}()
	go func() {
		defer leave()
		for {
			// A write that fails is no reason to leave: the holder's End may be waiting to be read.
			select {
			case pressed, more := <-keys:
				if !more {
					return
				}
				_ = writeFrame(conn, keysFrame, pressed)
			case <-resized:
				_ = writeJSON(conn, sizeFrame, sizeOf(out))
			case <-ctx.Done():
				return
			}
		}
	}()
	end, err := draw(conn, out)
	if end == nil && ctx.Err() != nil {
		return nil, nil
	}
	return end, err
}

func sizeOf(out *os.File) (size Size) {
	size.Cols, size.Rows, _ = term.GetSize(int(out.Fd())) // zero stands for the default
	return size.Fit()
}

func readKeys(ctx context.Context, in io.Reader, keys chan<- []byte) {
	for {
		buf := make([]byte, 4096)
		n, err := in.Read(buf)
		pressed, _, leaves := bytes.Cut(buf[:n], []byte{leaveKey})
		if len(pressed) > 0 {
			select {
			case keys <- pressed:
			case <-ctx.Done():
				return
			}
		}
		if leaves || err != nil {
			return
		}
	}
}

// draw shows what the holder sends, up to its End.
func draw(conn io.Reader, out *os.File) (*End, error) {
	for drawn := false; ; {
		kind, body, err := readFrame(conn)
		switch {
		case err != nil:
			return nil, fmt.Errorf("lost the terminal: %w", err)
		case kind == endFrame:
			end := new(End)
			return end, json.Unmarshal(body, end)
		case kind != drawFrame:
			continue
		case !drawn:
			drawn = true
			// What the person had on the screen goes into their scrollback.
			body = append([]byte(strings.Repeat("\n", sizeOf(out).Rows)), body...)
			defer func() { fmt.Fprintf(out, "%s\x1b[%dH\n", restore, sizeOf(out).Rows) }()
		}
		if _, err := out.Write(body); err != nil {
			return nil, err
		}
	}
}
