package protocol

import (
	"fmt"
	"time"
)

// Silence is how long a machine may go unheard before it counts as quiet. One that is well asks for
// work again as each [LongPoll] ends.
const Silence = 90 * time.Second

// Machine is what a daemon says of itself each time it asks for work.
type Machine struct {
	Name      string   `json:"name" doc:"its host name"`
	Release   string   `json:"release"`
	Slots     int      `json:"slots" doc:"how many runs may be busy at once"`
	Programs  []string `json:"programs,omitempty" doc:"those it has, of the programs that patterns and runs name"`
	Lacks     []string `json:"lacks,omitempty" doc:"the others"`
	Draining  bool     `json:"draining,omitempty" doc:"its owner has told it to take no more runs"`
	NoSandbox bool     `json:"no_sandbox,omitempty" doc:"it cannot make a sandbox; ocx health there says why"`
	Disk      Disk     `json:"disk"`
}

// Takes reports whether the machine starts runs.
func (m Machine) Takes() bool { return !m.Draining && m.Disk.Trouble() == "" }

// Disk is a machine's space, in bytes.
type Disk struct {
	Free       int64 `json:"free"`
	Full       bool  `json:"full,omitempty" doc:"so little is free that the programs of its runs are frozen"`
	FewInodes  bool  `json:"few_inodes,omitempty" doc:"it is full by its number of files"`
	MinFree    int64 `json:"min_free" doc:"with less free, it takes no run"`
	Logs       Use   `json:"logs"`
	Caches     Use   `json:"caches"`
	Workspaces Use   `json:"kept_workspaces"`
}

// Use is what one kind of file takes of a disk.
type Use struct {
	Used int64 `json:"used"`
	Cap  int64 `json:"cap"`
}

func (u Use) String() string { return Roughly(u.Used) + " of " + Roughly(u.Cap) }

// Trouble returns why the disk keeps its machine from taking runs, or "".
func (d Disk) Trouble() string {
	switch {
	case d.Full:
		return fmt.Sprintf("its disk is full (%s), so programs there are frozen until there is room", d.Left())
	case d.Workspaces.Used > d.Workspaces.Cap:
		return fmt.Sprintf("kept workspaces take %s, over their cap of %s", Roughly(d.Workspaces.Used), Roughly(d.Workspaces.Cap))
	case d.Free < d.MinFree:
		return fmt.Sprintf("%s is free, and it wants %s", Roughly(d.Free), Roughly(d.MinFree))
	}
	return ""
}

// Left says what is left of a full disk.
func (d Disk) Left() string {
	if d.FewInodes {
		return Roughly(d.Free) + " is free, but it is running out of inodes"
	}
	return Roughly(d.Free) + " is free"
}

// FreeSlack is how far a figure of free space may be off before it has to be told again.
func (d Disk) FreeSlack() int64 { return max(d.Free/32, 256<<10) }

// CacheOwner is what keeps one set of caches apart from the others on a machine.
type CacheOwner struct {
	Project string `json:"project" doc:"Fossil's project code"`
	Node    string `json:"node"`
	Key     string `json:"key" doc:"the pattern page or the sender"`
	User    string `json:"user,omitempty" doc:"the process user, if the run names one"`
}
