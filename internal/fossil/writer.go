package fossil

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"sync"
	"time"

	"ocx/internal/fossil/xfer"
	"ocx/internal/spare"
)

// spares is how many writers are kept ready: a run's start takes two.
const spares = 2

// writers are the fossil processes that take pushes. They work one at a time, since each would only
// sleep on the other's lock.
type writers struct {
	turn  chan struct{} // full from the start of a push until its process has ended
	used  chan struct{} // gets a token for each push, if it has room
	ready *spare.Shelf[*writer]
}

func newWriters() writers {
	discard := func(w *writer) { _ = w.end() } // It has had no request.
	return writers{make(chan struct{}, 1), make(chan struct{}, spares), spare.NewShelf(spares, discard)}
}

// A writer is a fossil process that has every right, and waits for one request.
type writer struct {
	cmd    *exec.Cmd
	kill   context.CancelFunc
	stdin  io.WriteCloser
	stdout io.Reader
	stderr bytes.Buffer
}

func (r *Repo) startWriter() (_ *writer, err error) {
	// The option grants the right to push, and the request's login card decides who is recorded.
	args := append([]string{"http", r.Path, "--nojail", "--localauth"}, syncOptions()...)
	life, kill := context.WithCancel(context.Background())
	w := &writer{kill: kill}
	if w.cmd, err = (command{args: args}).prepare(life); err == nil {
		w.cmd.Stderr = &w.stderr
		var inErr, outErr error
		w.stdin, inErr = w.cmd.StdinPipe()
		w.stdout, outErr = w.cmd.StdoutPipe()
		err = errors.Join(inErr, outErr, w.cmd.Start())
	}
	if err != nil {
		kill()
		return nil, err
	}
	return w, nil
}

// end waits for the process, and returns why it failed if it did.
func (w *writer) end() error {
	defer time.AfterFunc(requestTimeout, w.kill).Stop()
	defer w.kill()
	w.stdin.Close()
	_, _ = io.Copy(io.Discard, w.stdout) // Wait tells what matters.
	if err := w.cmd.Wait(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return failure("fossil http", err, w.stderr.Bytes())
	}
	return nil
}

// KeepSpares starts a writer ahead of need after each push, until ctx ends. Starting is a third of a writer's work.
func (r *Repo) KeepSpares(ctx context.Context) {
	var stocking sync.WaitGroup
	defer stocking.Wait()
	for {
		select {
		case <-r.writers.used:
			stocking.Go(func() { r.writers.ready.Stock(ctx, r.startWriter) })
		case <-ctx.Done():
			return
		}
	}
}

func (r *Repo) spareOrNewWriter() (*writer, error) {
	if w, ok := r.writers.ready.Take(); ok {
		return w, nil
	}
	return r.startWriter()
}

// askToPush has a writer answer a request to push. When it returns a reply, the push is on disk.
func (r *Repo) askToPush(ctx context.Context, login string, cards []xfer.Card) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := r.syncRequest(ctx, login, cards)
	if err != nil {
		return reply{}, err
	}
	rep, err := r.askWriter(ctx, request, r.spareOrNewWriter)
	// A spare may have been killed, or have met another first request. A push is safe to repeat.
	if ctx.Err() == nil && (err != nil || !rep.isSync()) {
		request, err = r.syncRequest(ctx, login, cards) // The first may have used up its nonce.
		if err != nil {
			return reply{}, err
		}
		rep, err = r.askWriter(ctx, request, r.startWriter)
	}
	if err != nil {
		return rep, err
	}
	select {
	case r.writers.used <- struct{}{}:
	default:
	}
	return rep, r.SyncLog()
}

// askWriter returns as soon as Fossil has replied, which it does after its commit. It goes on to checkpoint.
func (r *Repo) askWriter(ctx context.Context, request []byte, get func() (*writer, error)) (rep reply, err error) {
	select {
	case r.writers.turn <- struct{}{}:
	case <-ctx.Done():
		return rep, ctx.Err()
	}
	w, err := get()
	if err != nil {
		<-r.writers.turn
		return rep, err
	}
	defer context.AfterFunc(ctx, w.kill)()
	go func() {
		_, _ = w.stdin.Write(request) // One that does not read it all says why in its reply.
		w.stdin.Close()
	}()
	rep, err = readReply(bufio.NewReader(w.stdout))
	ended := make(chan error, 1)
	go func() {
		ended <- w.end()
		<-r.writers.turn
	}()
	if err != nil {
		return rep, cmp.Or(ctx.Err(), <-ended, err)
	}
	return rep, nil
}

// SyncLog puts the write-ahead log on disk. Fossil leaves that to its checkpoint, which a reader can put off.
func (r *Repo) SyncLog() error {
	log, err := os.Open(r.Path + "-wal")
	if errors.Is(err, fs.ErrNotExist) {
		return nil // It has been checkpointed, or the repository keeps none.
	}
	if err == nil {
		err = errors.Join(syncData(log), log.Close())
	}
	if err != nil {
		return fmt.Errorf("putting the repository on disk: %w", err)
	}
	return nil
}

// await waits until no push is under way.
func (w writers) await() {
	w.turn <- struct{}{}
	<-w.turn
}
