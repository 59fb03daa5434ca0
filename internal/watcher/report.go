package watcher

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"ocx/internal/protocol"
	"ocx/internal/runstate"
	"ocx/internal/workspace"
)

// lastWords is how long a watcher that was told to end goes on sending. The daemon sends the rest.
const lastWords = 3 * time.Second

// A reporter sends the outbox in the background, so that a server that is away holds up no turn.
type reporter struct {
	site workspace.Site
	more chan struct{}
	done chan error

	mu      sync.Mutex        // orders the reports
	unsaved []protocol.Report // those that the disk would not take; guarded by mu until more is closed
}

func (w *watcher) startReporter(ctx context.Context) *reporter {
	r := &reporter{site: w.Site, more: make(chan struct{}, 1), done: make(chan error, 1)}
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
	for range r.more {
		err = r.site.Folder.Outbox().Flush(ctx, r.site.Client, r.site.Log)
	}
	for _, report := range r.unsaved {
		err = runstate.Send(ctx, r.site.Client, r.site.Log, report)
	}
	return err
}

func (r *reporter) put(report protocol.Report) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	report.Attempt = r.site.Attempt
	if err := r.site.Folder.Outbox().Put(report); err != nil {
		r.unsaved = append(r.unsaved, report)
		return err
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

// end posts the `ended`, even from a full disk.
func (r *reporter) end(ended protocol.Ended, output protocol.Output) {
	report := protocol.Report{Attempt: r.site.Attempt, Ended: &ended, Output: output}
	if len(r.unsaved) > 0 {
		r.unsaved = append(r.unsaved, report)
	} else if err := r.put(report); err != nil {
		r.site.Log.Error("cannot save the last report; sending it from memory", "why", err)
	}
}

// close returns once all reports are sent.
func (r *reporter) close() error {
	close(r.more)
	return <-r.done
}
