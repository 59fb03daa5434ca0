package fossil

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"ocx/internal/fossil/xfer"
	"ocx/internal/throttle"
)

// An Answer is what a fossil process said to an HTTP request. The process has ended, and its body waits
// in a spool. It must be closed.
type Answer struct {
	Body io.Reader
	Size int64 // of Body

	status int
	header http.Header
	spool  *spool
}

// Close gives back the memory and disk that the answer holds.
func (a *Answer) Close() { a.spool.close() }

// Send writes the body in parts of a MiB, since the server gives a reader a deadline for each write.
func (a *Answer) Send(w io.Writer) error {
	_, err := io.CopyBuffer(w, a.Body, make([]byte, min(a.Size+1, 1<<20)))
	return err
}

// request has one fossil process answer one HTTP request, which input returns from its start.
func (r *Repo) request(ctx context.Context, method string, input func() io.Reader, options []string) (*Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ask := func() (*spool, error) {
		out := r.newSpool()
		out.total = &r.spooledAnswers
		// Without --nojail, a fossil that runs as root shuts itself in the repository's folder.
		args := append([]string{"http", r.Path, "--nojail"}, options...)
		_, _, err := command{args: args, stdin: input(), stdout: out}.run(ctx)
		return out, err
	}
	out, runErr := ask()
	if runErr != nil && xfer.FirstRequestsMet(out.head.Bytes()) {
		out.close()
		out, runErr = ask()
	}
	if out.refused {
		out.close()
		return nil, throttle.ErrBusy
	}

	// Fossil may exit with a failure after it has written a good page about it.
	answer, err := readAnswer(out, method)
	if err != nil {
		out.close()
		return nil, errors.Join(runErr, fmt.Errorf("reading the reply of fossil http: %w", err))
	}
	return answer, nil
}

func readAnswer(out *spool, method string) (*Answer, error) {
	unread := &io.LimitedReader{R: out.reader(), N: out.size()}
	buffered := bufio.NewReader(unread)
	response, err := http.ReadResponse(buffered, &http.Request{Method: method}) //nolint:bodyclose // The spool is what needs closing.
	if err != nil {
		return nil, err
	}
	size := unread.N + int64(buffered.Buffered())
	switch {
	case response.Body == http.NoBody:
		size = 0
	case response.ContentLength > size:
		return nil, io.ErrUnexpectedEOF
	case response.ContentLength >= 0:
		size = response.ContentLength
	}
	return &Answer{Body: response.Body, Size: size, status: response.StatusCode, header: response.Header, spool: out}, nil
}
