package agent

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"ocx/internal/protocol"
	"ocx/internal/textfile"
	"ocx/internal/tool"
)

const (
	// maxInput bounds one turn's tasks. It holds the longest post with every byte escaped.
	maxInput = 8 * protocol.MaxPost

	// inputBuffer is more than a pipe holds, so one read takes all that has arrived.
	inputBuffer = 1 << 20
)

// An input gives the tasks of one turn after another.
type input struct {
	limited *io.LimitedReader
	lines   *bufio.Reader
}

func newInput(r io.Reader) input {
	limited := &io.LimitedReader{R: r}
	return input{limited, bufio.NewReaderSize(limited, inputBuffer)}
}

// next waits for a task, and returns it with those that came with it. At the end of the input there are none.
func (in input) next(ctx context.Context) ([]string, error) {
	var tasks []string
	done := make(chan error, 1)
	go func() { // A read of standard input cannot be interrupted.
		var err error
		tasks, err = in.read()
		done <- err
	}()
	select {
	case err := <-done:
		return tasks, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (in input) read() (tasks []string, err error) {
	in.limited.N = maxInput + 1
	for {
		task, err := readTask(in.lines)
		if in.limited.N == 0 {
			return nil, tool.Errorf(tool.Invalid, "the task is larger than the limit of %s", protocol.Size(maxInput)).
				WithFix("put long text in a file of the checkout, and name that")
		} else if err != nil || task == "" {
			return tasks, err
		}
		tasks = append(tasks, task)
		if arrived, _ := in.lines.Peek(in.lines.Buffered()); len(bytes.TrimSpace(arrived)) == 0 {
			return tasks, nil
		}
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
