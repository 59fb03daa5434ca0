// Package handover lets a long-lived process turn into another release of its program.
//
// A [Process] does its work until the current program is another file. It then tries that file: it
// starts it as a child, with the same command line and --dry-run. Only if the child vouches for itself
// does it end its work and exec the file. So the pid stays, and with it the children, and a supervisor
// sees nothing happen.
//
// One release tells the next what it needs in a note, in the environment. Each side of a handover is
// another release, so the note and the trial's verdict carry a version, and only ever gain fields.
//
// Invariants:
//   - A file from [Process.Keep] or [Process.Listen] is open from then on, through every exec. Nobody
//     else gets the lock meanwhile, and a caller waits in the socket's queue.
//   - No child inherits such a file, or the note.
//   - A program that fails its trial costs no pause. One that passes, and then fails before it is
//     ready, hands back. Neither is tried again until it has ceased to be current.
package handover

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"
)

// glance is how often the current program is looked up, which takes a few readlinks.
var glance = 500 * time.Millisecond

// Config says what a process may turn into.
type Config struct {
	// Programs returns the path of the program to be, which is another for each release, or "".
	// The previous one stands in if a process starts while the current one is unfit.
	Programs func() (current, previous string, err error)

	// Late has a process that has just been started do its work until it is ready, before it looks.
	Late bool

	// Report is told why the current program was not taken, or the zero Refusal if nothing is amiss.
	Report func(Refusal)

	Log *slog.Logger
}

// A Refusal says why a program was not taken.
type Refusal struct {
	Program string `json:"program"`
	Why     string `json:"why"`
}

// A Process is this one, from release to release.
type Process struct {
	Config
	note  note // while work goes on and is ready, only watch touches it
	files map[string]*os.File
	ready func()
}

// Run calls work, which is to go on until its context ends, and returns its error. When another
// program is current and fit, it ends that context, and does not return. If the exec fails, it calls
// work again. In a trial, work is called once, for the dry run.
func Run(ctx context.Context, config Config, work func(context.Context, *Process) error) error {
	p := &Process{Config: config, files: map[string]*os.File{}, ready: func() {}}
	err := p.inherit()
	if p.note.Trial {
		if err == nil {
			err = work(ctx, p)
		}
		return errors.Join(err, giveVerdict(err))
	} else if err != nil {
		return err
	}
	defer p.closeFiles()
	if p.note.From == "" && !p.Late {
		p.startAsCurrent(ctx)
	}
	for {
		next, err := p.serve(ctx, work)
		if next == "" || ctx.Err() != nil {
			return err
		}
		if err != nil {
			p.Log.Warn("the work did not end cleanly", "why", err)
		}
		p.refuse(next, p.become(next))
	}
}

// Resumed reports whether the process has been ready before.
func (p *Process) Resumed() bool { return p.note.Resumed }

// Ready says that the work has begun well. Only then can it be handed over. Call it once.
func (p *Process) Ready() { p.ready() }

// startAsCurrent returns only if this program is the best there is.
func (p *Process) startAsCurrent(ctx context.Context) {
	if next := p.successor(ctx); next != "" {
		p.refuse(next, p.become(next))
	}
	// This program may be older than what the last process left on disk.
	if _, previous, _ := p.Programs(); p.note.Refusal != (Refusal{}) && previous != "" && !isSelf(previous) && try(ctx, previous) == nil {
		p.Log.Warn("cannot start the previous release either", "why", p.become(previous))
	}
}

// serve does the work until it ends, or until there is a program to hand it to.
func (p *Process) serve(ctx context.Context, work func(context.Context, *Process) error) (next string, err error) {
	working, end := context.WithCancel(ctx)
	var watching sync.WaitGroup
	began, found := false, ""
	p.ready = func() {
		if p.note.From != "" {
			p.Log.Info("took over", "from", p.note.From)
		}
		began, p.note.From = true, ""
		watching.Go(func() { found = p.watch(working); end() })
	}
	defer func() {
		end()
		watching.Wait()
		if began {
			next, p.note.Resumed = found, true
		} else if p.note.Resumed && p.note.From != "" && ctx.Err() == nil {
			if crash := recover(); crash != nil {
				err = fmt.Errorf("panic: %v", crash)
			}
			err = errors.Join(err, p.handBack(err))
		}
	}()
	return "", work(working, p)
}

// handBack returns only if it cannot.
func (p *Process) handBack(why error) error {
	if p.note.Refusal.Program == p.note.Seen { // It has been handed back to.
		return nil
	}
	p.refuse(p.note.Seen, fmt.Errorf("it passed its trial, and then could not start: %w", why))
	return p.become(p.note.From)
}

// watch waits for a program to hand over to. It returns "" if ctx ends first.
func (p *Process) watch(ctx context.Context) string {
	told := p.note.Refusal
	p.Report(told)
	for tick := time.Tick(glance); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return ""
		}
		if next := p.successor(ctx); next != "" {
			return next
		}
		if told != p.note.Refusal {
			told = p.note.Refusal
			p.Report(told)
		}
	}
}

// successor returns the current program if that is news, is not this one, and passes its trial.
func (p *Process) successor(ctx context.Context) string {
	current, _, err := p.Programs()
	if err != nil || current == p.note.Seen { // Whoever switches releases meets the same error, and can tell a person.
		return ""
	}
	p.note.Seen, p.note.Refusal = current, Refusal{}
	if current == "" || isSelf(current) {
		return ""
	}
	if err := try(ctx, current); ctx.Err() != nil {
		return ""
	} else if err != nil {
		p.refuse(current, err)
		return ""
	}
	p.Log.Info("handing over to the current release", "program", current)
	return current
}

func (p *Process) refuse(program string, why error) {
	p.Log.Error("the current release is not taken", "program", program, "why", why)
	p.note.Refusal = Refusal{program, why.Error()}
}

func isSelf(program string) bool {
	self, _ := os.Stat("/proc/self/exe") // What cannot be seen is the same as nothing.
	other, _ := os.Stat(program)
	return os.SameFile(self, other)
}
