package agent

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"ocx/internal/textfile"
)

// nextTask waits for the next task, and returns "" at the end of the input.
func nextTask(ctx context.Context, input *bufio.Reader) (string, error) {
	type result struct {
		task string
		err  error
	}
	read := make(chan result, 1)
	go func() { // A read of standard input cannot be interrupted.
		task, err := readTask(input)
		read <- result{task, err}
	}()
	select {
	case r := <-read:
		return r.task, r.err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// readTask reads one of a run's lines. Other text is a person's, and is one task up to its end.
func readTask(input *bufio.Reader) (string, error) {
	var text string
	for strings.TrimSpace(text) == "" {
		line, err := input.ReadString('\n')
		if text = textfile.Unmarked(line); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", fmt.Errorf("reading the task: %w", err)
		}
	}
	var delivery struct{ Objective, Post, From, Text string }
	switch {
	case json.Unmarshal([]byte(text), &delivery) != nil:
		rest, err := io.ReadAll(input)
		text += string(rest)
		if err := cmp.Or(err, textfile.Check(text)); err != nil {
			return "", fmt.Errorf("reading the task: %w", err)
		}
		return strings.TrimSpace(textfile.Clean(text)), nil
	case delivery.Objective != "":
		return delivery.Objective, nil
	case delivery.Post != "":
		return delivery.From + " writes:\n" + delivery.Text, nil
	}
	return strings.TrimSpace(text), nil // a tick, a check-in or a verdict
}
