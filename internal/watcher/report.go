package watcher

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/workspace"
)

// lastWords is how long a watcher that was told to end goes on sending. The daemon sends the rest.
const lastWords = 3 * time.Second

// A reporter sends the outbox in the background, so that a server that is away holds up no turn.
type reporter struct {
	site    workspace.Site
	more    chan struct{} // holds a token while the outbox has news
	unsaved chan protocol.Report
	sent    chan error // answers each of unsaved
	done    chan error

	mu     sync.Mutex // orders the reports
	closed bool       // guarded by mu
}

func (w *watcher) startReporter(ctx context.Context) *reporter {
	r := &reporter{site: w.Site, more: make(chan struct{}, 1), unsaved: make(chan protocol.Report), sent: make(chan error), done: make(chan error, 1)}
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace+lastWords, cancel) })
	go func() {
		defer cancel()
		defer stop()
		r.done <- r.send(sending)
	}()
	return r
}

func (r *reporter) send(ctx context.Context) (err error) {
	folder, server, log := r.site.Folder, r.site.Client, r.site.Log
	for {
		select {
		case _, open := <-r.more:
			if !open {
				return err
			}
			err = folder.Outbox().Flush(ctx, server, log)
		case report := <-r.unsaved:
			if err := folder.Outbox().Flush(ctx, server, log); err != nil {
				log.Error("cannot send the earlier reports", "why", err)
			}
			err = folder.Send(ctx, server, log, report)
			r.sent <- err
		}
	}
}

// put returns once a report is safe: in the outbox or, if the disk will not take it, with the server.
func (r *reporter) put(report protocol.Report) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return errGone
	}
	report.Attempt = r.site.Attempt
	if err := r.site.Folder.Outbox().Put(report); err != nil {
		r.site.Log.Error("cannot save a report; sending it from memory", "why", err)
		r.unsaved <- report
		return <-r.sent
	}
	select {
	case r.more <- struct{}{}:
	default:
	}
	return nil
}

// reply posts text as the process user.
func (r *reporter) reply(text string) error {
	return r.put(protocol.Report{ID: rand.Text(), Reply: text})
}

// note posts Markdown as the node.
func (r *reporter) note(text string) error {
	return r.put(protocol.Report{ID: rand.Text(), Note: text})
}

// trouble is note for words that say why the run is not getting on.
func (r *reporter) trouble(text string, trouble protocol.Trouble) error {
	return r.put(protocol.Report{ID: rand.Text(), Note: text, Trouble: trouble})
}

// end posts the `ended`.
func (r *reporter) end(ended protocol.Ended, output protocol.Output) {
	_ = r.put(protocol.Report{Ended: &ended, Output: output}) // close returns the same error
}

// close returns once all reports are sent.
func (r *reporter) close() error {
	r.mu.Lock()
	r.closed = true
	close(r.more)
	r.mu.Unlock()
	return <-r.done
}
