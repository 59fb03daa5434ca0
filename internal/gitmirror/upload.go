package gitmirror

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"time"

	"ocx/internal/tool"
)

const (
	// maxRequest bounds a client's list of what it wants and has.
	maxRequest = 16 << 20
	// uploadPatience bounds one answer, which is a whole clone at most.
	uploadPatience = time.Hour
)

// Advertise writes the answer to the first request of a fetch, in git's smart HTTP protocol.
//
// It is the protocol's version 0, which needs no header that Fossil's /ext would drop, and in which
// a client can ask only for what a served ref leads to.
func (m *Mirror) Advertise(ctx context.Context, w io.Writer) error {
	if _, err := m.Export(ctx); err != nil {
		return err
	}
	refs, err := m.git.command(ctx, "upload-pack", "--stateless-rpc", "--advertise-refs", ".").Output()
	if err != nil {
		return m.git.failure(ctx, "upload-pack", err, "")
	}
	_, err = w.Write(append([]byte("001e# service=git-upload-pack\n0000"), refs...))
	return err
}

// Upload writes the answer to each further request.
func (m *Mirror) Upload(ctx context.Context, w io.Writer, body io.Reader) error {
	request, err := readRequest(body)
	if err != nil {
		return tool.Errorf(tool.Invalid, "cannot read the request: %w", err)
	}
	if len(request) > maxRequest {
		return tool.Errorf(tool.Invalid, "a request may hold at most %d MiB; fetch fewer branches at a time", maxRequest>>20)
	}
	ctx, cancel := context.WithTimeout(ctx, uploadPatience)
	defer cancel()
	var stderr bytes.Buffer
	cmd := m.git.command(ctx, "upload-pack", "--stateless-rpc", ".")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(request), w, &stderr
	if err := cmd.Run(); err != nil {
		return tool.Errorf(tool.Invalid, "%w", m.git.failure(ctx, "upload-pack", err, stderr.String()))
	}
	return nil
}

// readRequest knows a compressed request by its first byte, since Fossil drops the header that says so.
func readRequest(body io.Reader) (_ []byte, err error) {
	buffered := bufio.NewReader(body)
	body = buffered
	if first, _ := buffered.Peek(1); bytes.Equal(first, []byte{0x1f}) {
		if body, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	return io.ReadAll(io.LimitReader(body, maxRequest+1))
}
