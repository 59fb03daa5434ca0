package watcher

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"

	"ocx/internal/protocol"
	"ocx/internal/root"
	"ocx/internal/sandbox"
)

// A run that is filling the disk is paused while there is still room for the others. No quota says who writes, so each
// watcher judges its own run, by adding up its files. That is slow, and so is done only near the end of the disk, and
// only when the free space has moved.

// A growth follows how much a sandbox's files have grown since the disk came near its end.
type growth struct {
	free    int64 // at the last count, or before the first
	counted bool
	first   int64 // the size at the first count
	last    int64 // and at the last
	filling bool
}

// judge updates filling. Count returns the size of the sandbox's files, or false if it was cut short.
func (g *growth) judge(room root.Room, count func() (int64, bool)) {
	if room.Ample() {
		g.filling = false
	}
	if !room.NearItsEnd() {
		*g = growth{free: room.Free}
		return
	}
	lost := g.free - room.Free
	// An eighth each time makes a few dozen counts on the way to a full disk.
	if step := max(min(room.Free, room.LowBelow)/8, room.LowBelow/64); max(lost, -lost) < step {
		return
	}
	size, whole := count()
	if !whole {
		return
	}
	if !g.counted {
		g.counted = true
		g.first = size
		g.last = size
	}
	grown, lately := size-g.first, size-g.last
	g.free = room.Free
	g.last = size
	if g.filling {
		g.filling = grown > room.Free/4
		return
	}
	// It has taken much compared with what is left, and has a real part in the latest loss.
	g.filling = room.Low() && grown > room.Free/2 && lost > 0 && lately >= lost/8
}

// writableFolders returns those of the node's in which a sandbox of the run makes its files.
func (w *watcher) writableFolders(spec sandbox.Spec) []string {
	folders := []string{w.Folder.Scratch()}
	if record, err := w.Folder.Workspace().Load(); err == nil && record.Path != "" {
		folders = append(folders, record.Path)
	}
	for _, bind := range spec.Binds {
		if !bind.ReadOnly && strings.HasPrefix(bind.Source, w.Root.Caches()+"/") {
			folders = append(folders, bind.Source)
		}
	}
	return folders
}

// sizeOf adds up the space that folders take. Now and then it asks whether to give up, and reports false if it has.
func sizeOf(folders []string, giveUp func() bool) (size int64, whole bool) {
	const askEvery = 2000 // files
	seen := 0
	linked := map[uint64]bool{}
	whole = true
	add := func(_ string, entry fs.DirEntry, err error) error {
		seen++
		if seen%askEvery == 0 && giveUp() {
			whole = false
		}
		if !whole {
			return fs.SkipAll
		}
		if err != nil {
			return nil //nolint:nilerr // The program deletes files meanwhile.
		}
		info, err := entry.Info()
		if err != nil {
			return nil //nolint:nilerr // Likewise.
		}
		stat := info.Sys().(*syscall.Stat_t)
		if !linked[stat.Ino] {
			size += stat.Blocks * 512
		}
		if stat.Nlink > 1 && !entry.IsDir() {
			linked[stat.Ino] = true
		}
		return nil
	}
	for _, folder := range folders {
		_ = filepath.WalkDir(folder, add) // Add never fails.
	}
	return size, whole
}

// pauseIfFilling freezes the box once its run is found to be filling the disk, and thaws it once that is over.
func (w *watcher) pauseIfFilling(ctx context.Context, box *sandbox.Box, spec sandbox.Spec, g *growth, room root.Room) {
	was := g.filling
	g.judge(room, func() (int64, bool) {
		// A count must not hold up the freezing of a box whose disk has become full.
		return sizeOf(w.writableFolders(spec), func() bool { return ctx.Err() != nil || !room.Full && w.Root.Full() })
	})
	switch {
	case g.filling && !was:
		w.metFullDisk.Store(true)
		box.Freeze()
		w.tellOfFilling(ctx, g.last-g.first, room.Free)
	case was && !g.filling:
		w.tellOfPause(protocol.Trouble{})
	}
}

func (w *watcher) tellOfFilling(ctx context.Context, grown, free int64) {
	short := protocol.Short(w.Run)
	trouble := protocol.Trouble{
		Why: fmt.Sprintf("it is paused for filling its node's disk: it has just written %s, and %s is left", protocol.Roughly(grown), protocol.Roughly(free)),
		Fix: "ocx shell " + short,
	}
	w.Log.Warn(trouble.Why)
	w.tellOfPause(trouble)
	words := fmt.Sprintf("Run %s cannot go on: %s.\n\nIts files and processes are kept, and it goes on by itself once there is room. "+
		"Delete some of its files in `%s`, make other room on that disk, or end it with `ocx stop %s`.", w.Run, trouble.Why, trouble.Fix, short)
	if ctx.Err() != nil {
		return
	}
	if err := w.reports.trouble(words, trouble); err != nil {
		w.Log.Warn("cannot tell the thread of the pause", "why", err)
	}
}

func (w *watcher) tellOfPause(trouble protocol.Trouble) {
	w.progress.tell(func(p *protocol.Progress) { p.FillsDisk = trouble })
}
