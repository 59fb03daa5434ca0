package runstate

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"ocx/internal/root"
)

// A Slot is the right to keep the node busy.
//
// Slots are a queue of numbered FIFOs, each held open for writing by its owner; the first so many in
// the queue may work. Those behind wait for the end of file that comes when an owner lets go or
// dies. So the oldest goes first, nobody polls, a crash leaks nothing, and no daemon is needed.
type Slot struct{ file *os.File }

// TakeSlot joins a queue, and waits until fewer than limit are ahead. Each depth of delegation has a
// queue of its own, so a child never waits for a slot that is held by a run which waits for it.
func TakeSlot(ctx context.Context, dir root.Dir, limit, depth int) (*Slot, error) {
	queue := "slots"
	if depth > 0 {
		queue += "-" + strconv.Itoa(depth)
	}
	slot, ahead, err := enqueue(ctx, filepath.Join(dir.Runs(), queue))
	defer closeAll(ahead)
	if err != nil {
		return nil, err
	}
	if len(ahead) < limit {
		return slot, nil
	}
	left := make(chan struct{}, len(ahead))
	for _, fifo := range ahead {
		go func() {
			_, _ = fifo.Read(make([]byte, 1)) // nothing is ever written
			left <- struct{}{}
		}()
	}
	for range len(ahead) - limit + 1 {
		select {
		case <-left:
		case <-ctx.Done():
			slot.Release()
			return nil, context.Cause(ctx)
		}
	}
	return slot, nil
}

// enqueue adds a FIFO to the queue, and returns the read ends of the live ones before it.
func enqueue(ctx context.Context, queue string) (slot *Slot, ahead []*os.File, err error) {
	if err := os.MkdirAll(queue, 0o700); err != nil {
		return nil, nil, err
	}
	lock, err := root.Lock(ctx, queue+".lock", root.Exclusive)
	if err != nil {
		return nil, nil, err
	}
	defer lock.Close()
	numbers, err := numbered(queue, "")
	if err != nil {
		return nil, nil, err
	}
	next := int64(0)
	for _, n := range numbers {
		next = n + 1
		path := filepath.Join(queue, strconv.FormatInt(n, 10))
		switch fifo, err := openHeld(path); {
		case errors.Is(err, io.EOF):
			_ = os.Remove(path) // if it stays, it is passed over again
		case err != nil:
			return nil, ahead, err
		default:
			ahead = append(ahead, fifo)
		}
	}
	file, err := holdFIFO(filepath.Join(queue, strconv.FormatInt(next, 10)))
	return &Slot{file}, ahead, err
}

// openHeld opens a FIFO for reading, or fails with io.EOF if nobody holds it.
func openHeld(path string) (*os.File, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	if _, err := unix.Read(fd, make([]byte, 1)); !errors.Is(err, unix.EAGAIN) {
		unix.Close(fd)
		return nil, io.EOF
	}
	return os.NewFile(uintptr(fd), path), nil
}

// holdFIFO makes a FIFO if need be, and opens both its ends.
func holdFIFO(path string) (*os.File, error) {
	if err := unix.Mkfifo(path, 0o600); err != nil && !errors.Is(err, unix.EEXIST) {
		return nil, &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// inheritedFD is a child's descriptor for the first of its extra files.
const inheritedFD = 3

// File returns what a watcher is handed, so that it holds the slot too. It passes the file's name to [InheritSlot].
func (s *Slot) File() *os.File { return s.file }

// InheritSlot returns the slot of that name, or nil if this process was not given it.
func InheritSlot(name string) *Slot {
	var given, named unix.Stat_t
	if unix.Fstat(inheritedFD, &given) != nil || unix.Stat(name, &named) != nil || given.Dev != named.Dev || given.Ino != named.Ino {
		return nil
	}
	unix.CloseOnExec(inheritedFD)
	return &Slot{os.NewFile(inheritedFD, name)}
}

// Release lets go of the slot. It may be called again, and on nil.
func (s *Slot) Release() {
	if s != nil {
		s.file.Close()
	}
}
