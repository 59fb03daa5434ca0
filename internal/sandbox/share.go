package sandbox

import "ocx/internal/sandbox/cgroup"

// A Share is how much of the host a box may take. A box that has one also yields to the rest of the host: it
// runs at a lower priority, and the kernel kills it first when memory runs out.
type Share struct {
	// Memory is in bytes. With a Cgroup the kernel holds the box to a little more. Either way, the holder should
	// compare [Box.Usage] with it.
	Memory int64
	// Processes bounds the processes and threads of programs whose [Limits] do not. Without a Cgroup, that
	// needs a confined box and Linux 5.14.
	Processes int

	// Cgroup, if set, is where the box gets a cgroup, under the name of Owner. It needs Linux 5.14.
	Cgroup cgroup.Tree
	Owner  string
}

// What a box gets beyond its share, for init and bwrap.
const (
	initMemory = 16 << 20
	initTasks  = 32
)

func (s Share) limit(group cgroup.Group) error {
	return group.Limit(s.Memory+initMemory, s.Processes+initTasks)
}

// CloseForMemory closes a box that is beyond its share of memory. It gives no grace, in which it could take more.
func (b *Box) CloseForMemory() error {
	b.outOfMemory.Store(true)
	return b.Close(0)
}

// OutOfMemory reports whether the box was ended for lack of memory, by [Box.CloseForMemory] or by the kernel in its cgroup.
func (b *Box) OutOfMemory() bool { return b.group.OutOfMemory() || b.outOfMemory.Load() }
