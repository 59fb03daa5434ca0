package root

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// Stopping a run and removing its workspace both have to write before they free anything. So a server
// and a node each keep a reserve, which is a file that only takes up space, and give it up bit by bit
// once the disk has no room left. So that no run takes that room, watchers freeze their programs for as
// long as the disk is full, which it is well before the last byte has gone.
const (
	// LookEvery is how often a watcher with a program looks whether the disk is full.
	LookEvery = 500 * time.Millisecond
	// Settling is how long it takes every watcher and every keeper of a reserve to notice a change.
	Settling = 3 * LookEvery

	// A reserve takes maxReserve, or on a small disk one part in reserveShare.
	maxReserve   = 16 << 20
	reserveShare = 32
	// A disk is full with room for fewer reserves than this. Giving up the server's and the node's must not end that.
	fullBelow = 4
	// With less than this free, writes may fail.
	scant = 1 << 20
)

// A Reserve is the space that a server or a node keeps back in a folder. It is safe for concurrent
// use, and several processes may each have one for the same folder.
type Reserve struct {
	folder string

	mu        sync.Mutex
	fullSince time.Time // guarded by mu; zero while the disk has room
}

// ReserveIn returns the reserve of a folder, and changes nothing.
func ReserveIn(folder string) *Reserve { return &Reserve{folder: folder} }

// Reserve returns the node's reserve.
func (d Dir) Reserve() *Reserve { return ReserveIn(d.Runs()) }

func (r *Reserve) path() string { return filepath.Join(r.folder, "reserve") }

// held returns how much is kept back now.
func (r *Reserve) held() int64 {
	info, err := os.Stat(r.path())
	if err != nil {
		return 0
	}
	return info.Size()
}

// Free returns the space left on the reserve's disk, beside the reserve.
func (r *Reserve) Free() int64 { return diskOf(r.folder).free }

// Full reports whether the reserve's disk is full. Giving up the reserve does not change that.
func (r *Reserve) Full() bool { return diskOf(r.folder).full(r.held()) }

// FewInodes reports whether the reserve's disk is full by its number of files.
func (r *Reserve) FewInodes() bool { return diskOf(r.folder).fewInodes }

// Exhausted reports whether the reserve's disk is so full that writes may fail.
func (r *Reserve) Exhausted() bool { return r.Free() < scant }

// Tend makes the reserve whole while the disk has room, and gives up its first half once the disk is
// exhausted. The rest is for [Reserve.Spend]. Call it at least once a second.
func (r *Reserve) Tend() {
	r.mu.Lock()
	defer r.mu.Unlock()
	whole := diskOf(r.folder).reserve()
	switch {
	case !r.noteFull():
		r.fill(whole)
	case time.Since(r.fullSince) >= Settling && r.Exhausted() && r.held() > whole/2:
		r.halve()
	}
}

// Spend makes room for a write that cannot wait, such as a stop, if the disk has none. It first gives
// watchers the time to freeze their programs.
func (r *Reserve) Spend(ctx context.Context) {
	for !r.trySpend() {
		select {
		case <-time.After(LookEvery / 5):
		case <-ctx.Done():
			return
		}
	}
}

// trySpend reports false if it is too early.
func (r *Reserve) trySpend() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.noteFull() || r.held() == 0 {
		return true
	}
	if time.Since(r.fullSince) < Settling {
		return false
	}
	if r.Exhausted() {
		r.halve()
	}
	return true
}

// noteFull is Full, and keeps fullSince.
func (r *Reserve) noteFull() bool {
	full := r.Full()
	if !full {
		r.fullSince = time.Time{}
	} else if r.fullSince.IsZero() {
		r.fullSince = time.Now()
	}
	return full
}

func (r *Reserve) halve() {
	_ = os.Truncate(r.path(), r.held()/2) // If it fails, so does the write that needed the room, and that is reported.
}

// fill does what it can. The next Tend tries again.
func (r *Reserve) fill(size int64) {
	held := r.held()
	if held >= size {
		return
	}
	file, err := os.OpenFile(r.path(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	if errors.Is(allocate(file, size), errors.ErrUnsupported) {
		// A file system that compresses would keep no space for zeros.
		_, _ = io.CopyN(io.NewOffsetWriter(file, held), rand.Reader, size-held)
	}
}
