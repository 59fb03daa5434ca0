package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"ocx/internal/textfile"
	"ocx/internal/tool"
)

// readArgs parses the words, taking from standard input the one input that
// comes from there. The rest are checked first, so that nobody types a secret
// only to hear of a mistake elsewhere.
func (inv *invocation) readArgs(ctx context.Context, t *tool.Tool, words url.Values) (tool.Args, error) {
	words = maps.Clone(words)
	secrets := inputsFrom(t, tool.Stdin)
	for _, in := range secrets {
		words.Set(in.Name, "")
	}
	args, err := t.Parse(words)
	if err != nil {
		return args, err
	}
	var wanted []tool.Input
	if args.NeedsStdin() {
		wanted = secrets
	}
	for _, in := range t.Inputs() {
		if in.Text && slices.Equal(words[in.Name], []string{"-"}) {
			wanted = append(wanted, in)
		}
	}
	if len(wanted) == 0 {
		return args, nil
	}
	if len(wanted) > 1 {
		return args, tool.Errorf(tool.Invalid, "%s and %s cannot both be read from standard input", wanted[0].Name, wanted[1].Name)
	}
	text, err := inv.readInput(ctx, wanted[0])
	if err != nil {
		return args, err
	}
	words.Set(wanted[0].Name, text)
	return t.Parse(words)
}

func (inv *invocation) readInput(ctx context.Context, in tool.Input) (string, error) {
	read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(inv.Stdin, tool.MaxText+1)) }
	fd, typed := terminal(inv.Stdin)
	switch {
	case typed && in.Source == tool.Stdin:
		state, err := term.GetState(fd)
		if err != nil {
			return "", fmt.Errorf("reading the terminal's settings: %w", err)
		}
		// An interrupt leaves ReadPassword waiting, with the echo still off.
		defer func() { _ = term.Restore(fd, state) }()
		fmt.Fprintf(inv.Stderr, "Type the %s (it will not be shown): ", in.Name)
		defer fmt.Fprintln(inv.Stderr)
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	case typed:
		fmt.Fprintf(inv.Stderr, "Type the %s, then Ctrl-D on a line of its own.\n", in.Name)
	}

	data, err := untilDone(ctx, read)
	if err != nil {
		return "", fmt.Errorf("reading standard input: %w", err)
	}
	if len(data) > tool.MaxText {
		return "", tool.Errorf(tool.Invalid, "%s is longer than %d MiB", in.Name, tool.MaxText>>20).
			WithFix("commit what is large as a file, and refer to it")
	}
	text := textfile.Clean(string(data))
	if in.Source == tool.Stdin {
		text = strings.TrimRight(text, "\n") // as echo or an editor leaves it
	}
	return text, nil
}

// untilDone abandons read when ctx ends: a read of standard input cannot be cancelled.
func untilDone(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var (
		data []byte
		err  error
		done = make(chan struct{})
	)
	go func() {
		defer close(done)
		data, err = read()
	}()
	select {
	case <-done:
		return data, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// terminal returns the descriptor of a stream, and whether it is a terminal's.
func terminal(stream any) (int, bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}
