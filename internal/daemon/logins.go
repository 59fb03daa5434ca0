package daemon

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"ocx/internal/client"
	"ocx/internal/retry"
	"ocx/internal/runstate"
)

// rescan is how soon the daemon notices a credentials file that is added, changed or removed.
const rescan = 2 * time.Second

// A shift is the daemon serving one credentials file, for as long as that stays the same.
type shift struct {
	credentials client.Credentials
	trouble     string // why the file cannot be used, if it cannot
	rung        chan struct{}
	end         func() // returns once the shift is over
}

// files returns the credentials files that the daemon is to serve now.
func (d *Daemon) files() []string {
	if d.only != "" {
		return []string{d.only}
	}
	return d.root.Logins("node")
}

// serveAll keeps a shift going for each file until ctx ends. Shifts share only the machine, so a
// server that is away or refuses holds up no other.
func (d *Daemon) serveAll(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	shifts := map[string]*shift{}
	var background sync.WaitGroup
	defer func() {
		cancel()
		for _, s := range shifts {
			s.end()
		}
		background.Wait()
	}()
	rung, turnedAway := make(chan struct{}, 1), make(chan error, 1)
	background.Go(func() { d.followBell(ctx, rung) })
	background.Go(func() { d.awaitSandbox(ctx) })
	for {
		d.arrange(ctx, shifts, turnedAway)
		select {
		case <-rung:
			for _, s := range shifts {
				ring(s.rung)
			}
		case <-time.After(rescan):
		case err := <-turnedAway:
			return err
		case <-ctx.Done():
			return nil
		}
	}
}

// arrange starts and ends shifts to match the files.
func (d *Daemon) arrange(ctx context.Context, shifts map[string]*shift, turnedAway chan<- error) {
	files, changed := d.files(), false
	for file, s := range shifts {
		if !slices.Contains(files, file) {
			d.log.Info("a credentials file has gone, so no more runs are taken with it", "file", file)
			s.end()
			delete(shifts, file)
			changed = true
		}
	}
	for _, file := range files {
		s := &shift{rung: make(chan struct{}, 1), end: func() {}}
		var err error
		if s.credentials, err = client.ReadCredentials(file); err != nil {
			s.trouble = err.Error()
		}
		if old := shifts[file]; old != nil {
			if old.credentials == s.credentials && old.trouble == s.trouble {
				continue
			}
			old.end()
		}
		shifts[file], changed = s, true
		if err != nil {
			d.log.Warn("cannot use a credentials file", "why", err)
			continue
		}
		shiftCtx, cancel := context.WithCancel(ctx)
		var over sync.WaitGroup
		s.end = func() { cancel(); over.Wait() }
		over.Go(func() {
			if err := d.serve(shiftCtx, file, s); err != nil && shiftCtx.Err() == nil {
				select {
				case turnedAway <- err:
				default:
				}
			}
		})
	}
	if changed || d.loginsUnnoted {
		d.jotLogins()
	}
}

// jotLogins notes whose runs this root takes, for `ocx run`.
func (d *Daemon) jotLogins() {
	var logins []string
	for _, file := range d.files() {
		if credentials, err := client.ReadCredentials(file); err == nil {
			logins = append(logins, credentials.Login)
		}
	}
	err := runstate.Nodes(d.root).Jot(logins)
	if err != nil && !d.loginsUnnoted {
		d.log.Warn("cannot note the daemon's logins; trying again", "why", err)
	}
	d.loginsUnnoted = err != nil
}

// awaitApproval collects a pending login's password into its file, however long the admin takes.
func (d *Daemon) awaitApproval(ctx context.Context, pending client.Credentials) error {
	for told := ""; ; {
		_, err := pending.Settle(ctx)
		switch {
		case err == nil:
			d.log.Info("the login is approved", "node", pending)
			runstate.RingBell(d.root) // The file has changed.
			return nil
		case ctx.Err() != nil, err.Error() == told:
		case errors.Is(err, client.ErrUnapproved):
			d.log.Info("waiting for an admin to approve the login", "node", pending, "link", pending.Link())
		default:
			d.log.Warn("cannot collect the password; trying again", "node", pending, "why", err)
		}
		told = err.Error()
		if err := retry.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

func (d *Daemon) followBell(ctx context.Context, rung chan<- struct{}) {
	defer context.AfterFunc(ctx, func() { d.bell.Close() })()
	for rings := make([]byte, 64); ; ring(rung) {
		if _, err := d.bell.Read(rings); err != nil {
			return
		}
	}
}

// ring never waits: a ring that has yet to be heard stands for any number.
func ring(bell chan<- struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}
