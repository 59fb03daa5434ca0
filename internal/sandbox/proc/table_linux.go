package proc

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// tick is the unit of times in /proc, on every architecture that Go supports.
const tick = 10 * time.Millisecond

// A Stat is what /proc said of a process at one moment.
type Stat struct {
	PID, Parent int
	Zombie      bool
	Start       uint64        // clock ticks after boot
	CPU         time.Duration // its own, and that of the children it has reaped

	table string // where /proc is mounted
}

// Descendants lists all processes under the caller, as the /proc mounted at
// table shows them. It can miss one that is born or orphaned meanwhile.
func Descendants(table string) ([]Stat, error) {
	entries, err := os.ReadDir(table)
	if err != nil {
		return nil, err
	}
	children := map[int][]Stat{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if stat, err := readStat(table, pid); err == nil {
			children[stat.Parent] = append(children[stat.Parent], stat)
		}
	}
	found := children[os.Getpid()]
	delete(children, os.Getpid())
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
	}
	return found, nil
}

// Signal sends sig to the process, unless its number has passed to another.
func (s Stat) Signal(sig syscall.Signal) error {
	fd, err := unix.PidfdOpen(s.PID, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if now, err := readStat(s.table, s.PID); err != nil || now.Start != s.Start {
		return ErrGone
	}
	return sendSignal(fd, sig)
}

func readStat(table string, pid int) (Stat, error) {
	path := fmt.Sprintf("%s/%d/stat", table, pid)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) {
		return Stat{}, ErrGone
	}
	if err != nil {
		return Stat{}, err
	}
	// The second field is a name that the process chose, in brackets.
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if len(fields) < 20 {
		return Stat{}, fmt.Errorf("%s has too few fields", path)
	}
	number := func(n int) uint64 { // n as proc_pid_stat(5) counts
		value, _ := strconv.ParseUint(fields[n-3], 10, 64)
		return value
	}
	return Stat{
		PID:    pid,
		Parent: int(number(4)),
		Zombie: fields[0] == "Z",
		Start:  number(22),
		CPU:    time.Duration(number(14)+number(15)+number(16)+number(17)) * tick,
		table:  table,
	}, nil
}

// field returns the number on the "name: number" line of a /proc file, or 0.
func field(text []byte, name string) int64 {
	_, rest, _ := bytes.Cut(text, []byte("\n"+name+":"))
	var n int64
	if _, err := fmt.Sscan(string(rest), &n); err != nil {
		return 0
	}
	return n
}
