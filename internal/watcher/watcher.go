// Package watcher sees one attempt at a run through: it claims it, builds the workspace, holds the
// sandbox and the gate, gives a session its deliveries, and reports.
//
// A watcher is a process of its own, which outlives the daemon that started it and, where the host
// allows, takes everything under it along when it dies. All that it must hand over is in the run's
// [runstate.Folder].
//
// Invariants:
//   - The `started` is on the record and the grant on disk before any program runs, and no watcher
//     takes up an attempt that has been granted. So no program starts twice.
//   - Whatever ends an attempt from outside (a stop, the wall, a signal) cancels one context, whose
//     cause says how. That context is checked before each program starts.
//   - The run's files are looked at only when nothing of its sandbox is left.
//   - Reports leave through the outbox in order, `ended` last.
package watcher

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"ocx/internal/client"
	"ocx/internal/gate"
	"ocx/internal/protocol"
	"ocx/internal/redact"
	"ocx/internal/retry"
	"ocx/internal/root"
	"ocx/internal/runstate"
	"ocx/internal/sandbox/proc"
	"ocx/internal/tool"
	"ocx/internal/workspace"
)

// Config is a watcher's command line.
type Config struct {
	Root        root.Dir
	Run         string // its full hash
	Server      string
	Credentials string // the path of the node's file
	ByHand      bool   // a person, not the daemon, started this watcher, for a manual run
}

// A watcher's fields are set as the attempt gets under way, and only by the goroutine that calls Run.
type watcher struct {
	workspace.Site
	slot  *runstate.Slot // nil or released while the run holds none
	claim runstate.Claim
	grant protocol.Grant

	started chan struct{}   // closed once the `started` is on the record and the grant on disk
	ending  <-chan struct{} // closed once the attempt has to end

	timeAtCap   stopwatch   // how long turns have been held at a cap on spending
	metFullDisk atomic.Bool // a program has been frozen for it

	reports *reporter
	space   *workspace.Workspace
	gate    *gate.Gate
	gateURL string
	visits  visits
	links   *links

	progress *teller
	gateNews chan struct{}              // holds a token while the gate has news for watchTrouble
	inForce  map[string]string          // the secrets that the gate has, by name
	known    []string                   // every value that a secret of the run has had
	secrets  atomic.Pointer[redact.Set] // of those
}

// Run watches one attempt, and returns once the server has its `ended`. If ctx ends or a signal
// comes first, the run is ended as lost.
func Run(ctx context.Context, config Config) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	warming := time.AfterFunc(spareAfter, func() { warmUp(ctx, config.Server, config.Credentials) })
	isolated, err := proc.Settle()
	warming.Stop()
	if err != nil {
		return err
	}
	if config.Run == runstate.AnyRun {
		if config.Run, err = runstate.TakeHandoff(); err != nil {
			return err
		}
	}
	if !runstate.IsHash(config.Run) {
		return tool.Errorf(tool.Invalid, "%.80q is not the full hash of a run", config.Run).WithFix("ocx --json status")
	}
	w := &watcher{Site: workspace.Site{
		Root: config.Root, Folder: runstate.For(config.Root, config.Run), Isolated: isolated,
		Log: slog.New(slog.NewTextHandler(os.Stderr, nil)),
	}}
	if w.Client, err = Connect(config.Server, config.Credentials); err != nil {
		return err
	}
	lock, err := w.takeAssignment(ctx, config)
	if err != nil {
		return err
	}
	defer lock.Close()
	defer func() { w.slot.Release() }()
	ctx, untie := w.tieToJob(ctx)
	defer untie()

	if w.Tidy {
		w.Log.Info("the run is over; tidying up")
		w.Log.Info("tidied up", "workspace", w.Finish(ctx))
		return nil
	}
	if err := w.takeRun(ctx); tool.KindOf(err) == tool.Conflict && !w.claim.Granted && !config.ByHand {
		// It was refused or stopped, or another machine was quicker. The record says which.
		w.Log.Info("there is nothing to watch", "why", err)
		return nil
	} else if err != nil {
		return err
	}
	return w.watch(ctx)
}

// Connect returns a client of server that signs in with a node's credentials file.
func Connect(server, credentials string) (*client.Client, error) {
	node, err := client.ReadCredentials(credentials)
	if err != nil {
		return nil, err
	}
	node.Server = server
	return client.New(node)
}

// takeRun claims the attempt.
func (w *watcher) takeRun(ctx context.Context) (err error) {
	file := w.Folder.Claim()
	if w.claim, err = file.Load(); err != nil {
		return err
	}
	if w.claim.Attempt != w.Attempt {
		w.claim = runstate.Claim{Claim: protocol.Claim{Attempt: w.Attempt, ID: rand.Text()}}
		if w.claim.RSenders, err = runstate.LoadRSenders(w.Root); err != nil {
			w.claim.RSendersFault = err.Error()
		}
		if err := file.Jot(w.claim); err != nil {
			return err
		}
	}
	if w.claim.Granted {
		return tool.Errorf(tool.Conflict, "run %s has been started here already", protocol.Short(w.Run))
	}
	early := w.claim.Claim
	early.Early = true
	w.grant, err = retry.Do(ctx, w.Log, "claim the run", func() (protocol.Grant, error) {
		return w.Client.Claim(ctx, early)
	}, tool.Conflict, tool.NotFound, tool.Invalid, tool.Refused, tool.Unauthenticated)
	if err != nil {
		return fmt.Errorf("claiming run %s: %w", protocol.Short(w.Run), err)
	}
	w.claim.Granted, w.claim.Keep = true, w.grant.Run.Process.Keep
	w.claim.Session = w.grant.Run.Process.Session
	w.claim.StdoutFrom, w.claim.StderrFrom = w.Folder.Stdout().End(), w.Folder.Stderr().End()
	w.started = make(chan struct{})
	return nil
}

// confirm has the server put the claim's `started` on the record, and then lets programs start.
func (w *watcher) confirm(ctx context.Context) error {
	orders, err := retry.Do(ctx, w.Log, "begin the run", func() (protocol.Orders, error) {
		return w.Client.Begin(ctx, w.claim.Claim)
	}, tool.Conflict, tool.NotFound)
	if err != nil {
		return cmp.Or(context.Cause(ctx), errGone)
	}
	if err := w.Folder.Claim().Jot(w.claim); err != nil {
		return err
	}
	if orders.Asked != nil {
		return ending(orders.Asked.Ended())
	}
	close(w.started)
	return nil
}

// mayStart waits until a program may start, and returns why none may if the attempt ends first.
func (w *watcher) mayStart(ctx context.Context) error {
	select {
	case <-w.started:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// watch sees a granted attempt to its end.
func (w *watcher) watch(ctx context.Context) error {
	w.reports = w.startReporter(ctx)
	w.progress, w.gateNews = newTeller(w.Attempt), make(chan struct{}, 1)
	w.Waiting = w.progress.tellOfWait
	w.links, w.visits.offered = newLinks(ctx), make(chan struct{})
	defer w.links.close()
	life, over := w.begin(ctx)
	w.ending = life.Done()
	go w.progress.send(life, w.Client.Progress)
	err := w.work(life)
	_ = w.mayStart(life) // an `ended` needs its `started`, however soon the work failed
	w.links.final()
	w.slot.Release()
	ended, gone := over(err)
	if gone {
		return w.reports.close()
	}
	ended = w.account(ctx, ended)
	if _, stuck := errors.AsType[stuckError](err); !stuck && protocol.Ends(ended, w.grant.Run.Process.Restart) {
		ended.Workspace = w.Finish(ctx)
	}
	w.markEnding(ended) // in full, for a restored server that asks again
	w.reports.end(ended, w.Folder.Output(w.claim, ended))
	w.claim.Concluded = true
	return errors.Join(w.Folder.Claim().Jot(w.claim), w.reports.close())
}

// account adds to an outcome what the attempt spent and what it leaves to share.
func (w *watcher) account(ctx context.Context, ended protocol.Ended) protocol.Ended {
	if w.gate == nil {
		return ended
	}
	if ended.Succeeded() {
		var err error
		if ended.Files, err = w.share(ctx); err != nil && ctx.Err() != nil {
			ended = protocol.Ended{Outcome: protocol.Lost, Why: "Its watcher was told to end before it had shared the run's files.", Files: ended.Files}
		} else if err != nil {
			ended = protocol.Ended{Outcome: protocol.Failed, Why: tool.Explain(err), Files: ended.Files}
		}
	}
	ended.Usage, ended.Why = w.gate.Usage(), w.secrets.Load().String(ended.Why)
	if denied := w.gate.Denied(); len(denied) > 0 {
		// The last word may not have gone out, and `status` shows these after the end too.
		word := protocol.Progress{Attempt: w.Attempt, Activity: protocol.Working, Denied: denied}
		if err := w.Client.Progress(ctx, word); err != nil {
			w.Log.Warn("cannot tell the denied hosts", "why", err)
		}
	}
	return ended
}

// work builds the workspace and runs the program. Its error says how the attempt ended.
func (w *watcher) work(ctx context.Context) (err error) {
	run := w.grant.Run
	if run.Sandbox == nil {
		if err := runstate.AllowUnconfined(w.Root); err != nil {
			return ending{Outcome: protocol.Refused, Why: tool.Explain(err)}
		}
	}
	if w.space, err = workspace.Plan(w.Site, w.grant); err != nil {
		return err
	}
	if err := w.tellOfLoss(ctx); err != nil {
		return err
	}
	if err := w.openGate(); err != nil {
		return err
	}
	defer w.gate.Close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-w.gate.Exhausted():
			cancel(ending{Outcome: protocol.AtLimit, Limit: "tokens"})
		case <-ctx.Done():
		}
	}()
	defer w.space.ReleaseCaches()
	if err := w.build(ctx); err != nil {
		return err
	}
	defer w.admit(ctx)()
	switch {
	case run.Process.Terminal:
		return w.useTerminal(ctx)
	case run.Process.TurnPerPost():
		return w.takeTurns(ctx)
	case run.Process.Session:
		return w.converse(ctx)
	}
	return w.runOnce(ctx)
}

// tellOfLoss tells the thread if the workspace that the run had is gone.
func (w *watcher) tellOfLoss(ctx context.Context) error {
	loss := w.space.Loss()
	if loss == "" {
		return nil
	}
	if err := w.mayStart(ctx); err != nil { // The note belongs after the `started`.
		return err
	}
	return w.reports.note(loss)
}

// step runs a command step.
func (w *watcher) step(ctx context.Context, args []string) error {
	ended, err := w.execute(ctx, program{args: args})
	switch {
	case err != nil || ended.Succeeded():
		return err
	case ended.Outcome == protocol.AtLimit:
		return ending(ended)
	}
	return fmt.Errorf("%.100s %s", args[0], ended.Summary())
}
