// Package cgroup has the kernel hold sandboxes to their limits, in a subtree of cgroup v2 that was given to OCX.
//
//	ocx-up.service   delegated by systemd, and named by [Variable]
//	 ├ main          the daemon, any server beside it, and the watchers
//	 └ run-…         one for each open sandbox of a run
//
// Where [Variable] names no cgroup that the process is in, nothing is written, whatever its rights.
//
// Runs outlive the daemon. Systemd starts the next one in the tree's top, which the kernel allows only while the
// controllers are off, so the unit runs [SwitchOff] after each stop. That drops every limit. [Tree.Prepare]
// switches the controllers on again, and each group's holder then sets its limits anew.
package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Variable holds the name of the cgroup that is OCX's own: the last part of its path.
const Variable = "OCX_CGROUP"

// SwitchOff is a script for the ExecStopPost of a unit, which systemd runs in the group .control below the unit's own.
const SwitchOff = `cd "` + mountPoint + `$(sed -n 's|/[.]control$||; s|^0::||p' /proc/self/cgroup)" && [ "${PWD##*/}" = "$` + Variable + `" ] && ` +
	`for name in $(cat cgroup.subtree_control); do echo -$name > cgroup.subtree_control; done`

const (
	mountPoint = "/sys/fs/cgroup"
	mainGroup  = "main"
	// mainWeight is OCX's own share of busy processors. Each sandbox has the default of 100.
	mainWeight = "1000"
	// moveRounds is how often Prepare moves processes, which may be forking meanwhile.
	moveRounds = 5
)

// A Tree is the folder of the cgroup that was given to OCX, or "" if none was.
type Tree string

// Given returns the tree that was given to this process, or to the daemon that started it.
func Given() Tree {
	name := os.Getenv(Variable)
	if name == "" {
		return ""
	}
	membership, _ := os.ReadFile("/proc/self/cgroup") // A system without it has given none.
	return find(name, string(membership))
}

// find returns the cgroup of that name, if membership is of a process in it or in its main group.
func find(name, membership string) Tree {
	// With version 1 mounted too, its lines come first, and it has the controllers.
	path, onlyVersion2 := strings.CutPrefix(strings.TrimSpace(membership), "0::/")
	path = strings.TrimSuffix(path, "/"+mainGroup)
	if !onlyVersion2 || !filepath.IsLocal(path) || filepath.Base(path) != name {
		return ""
	}
	return Tree(filepath.Join(mountPoint, path))
}

// Prepare makes the tree ready for groups. The kernel allows them only once no process is in the tree's top.
func (t Tree) Prepare() error {
	if t == "" {
		return nil
	}
	top, main := string(t), filepath.Join(string(t), mainGroup)
	offered := strings.Fields(read(top, "cgroup.controllers"))
	if !slices.Contains(offered, "memory") {
		return fmt.Errorf("%s has no memory controller", top)
	}
	if err := os.Mkdir(main, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	for range moveRounds {
		for _, pid := range strings.Fields(read(top, "cgroup.procs")) {
			if err := write(main, "cgroup.procs", pid); err != nil && !errors.Is(err, syscall.ESRCH) {
				return err
			}
		}
	}
	for _, controller := range []string{"memory", "pids", "cpu"} {
		if !slices.Contains(offered, controller) {
			continue
		}
		if err := write(top, "cgroup.subtree_control", "+"+controller); err != nil {
			return err
		}
	}
	return writeIfThere(main, "cpu.weight", mainWeight)
}

// Memory returns the bytes that the whole tree may use, or 0 if it has no limit.
func (t Tree) Memory() int64 {
	if t == "" {
		return 0
	}
	limit, _ := strconv.ParseInt(read(string(t), "memory.max"), 10, 64) // "max" is no number.
	return limit
}

// A Group is the folder of one sandbox's cgroup.
type Group string

// NewGroup makes a group with no limits yet. Owner is a name for [Tree.RemoveGroups].
func (t Tree) NewGroup(owner string) (Group, error) {
	folder, err := os.MkdirTemp(string(t), owner+"-")
	if err != nil {
		return "", err
	}
	// Others may look, as systemd-cgtop does. Programs may make no groups below, which would keep this one from being removed.
	if err := errors.Join(os.Chmod(folder, 0o755), write(folder, "cgroup.max.descendants", "0")); err != nil {
		Group(folder).Remove()
		return "", err
	}
	return Group(folder), nil
}

// RemoveGroups removes the empty groups of an owner that has died.
func (t Tree) RemoveGroups(owner string) {
	if t == "" {
		return
	}
	entries, _ := os.ReadDir(string(t)) // What is left goes with the tree.
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), owner+"-") {
			Group(filepath.Join(string(t), entry.Name())).Remove()
		}
	}
}

// Limit bounds the group's memory, in bytes, and its processes and threads. When it needs more memory, the
// kernel kills it whole. A limit whose controller is off is left out.
func (g Group) Limit(memory int64, tasks int) error {
	return errors.Join(
		writeIfThere(string(g), "memory.oom.group", "1"),
		writeIfThere(string(g), "memory.swap.max", "0"),
		writeIfThere(string(g), "memory.max", strconv.FormatInt(memory, 10)),
		writeIfThere(string(g), "pids.max", strconv.Itoa(tasks)),
	)
}

// LostLimits reports whether the group's limits have been dropped, and can be set again.
func (g Group) LostLimits() bool { return g != "" && read(string(g), "memory.max") == "max" }

// OutOfMemory reports whether the kernel has killed in the group for lack of memory.
func (g Group) OutOfMemory() bool {
	if g == "" {
		return false
	}
	for line := range strings.Lines(read(string(g), "memory.events")) {
		if count, found := strings.CutPrefix(line, "oom_kill "); found {
			return strings.TrimSpace(count) != "0"
		}
	}
	return false
}

// Remove removes the group, if it is empty.
func (g Group) Remove() {
	if g != "" {
		_ = syscall.Rmdir(string(g)) // RemoveGroups tries again.
	}
}

// read returns "" for a file that cannot be read, as that of a controller which is off.
func read(folder, name string) string {
	text, _ := os.ReadFile(filepath.Join(folder, name))
	return strings.TrimSpace(string(text))
}

func write(folder, name, value string) error {
	file, err := os.OpenFile(filepath.Join(folder, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(value)
	return err
}

func writeIfThere(folder, name, value string) error {
	if err := write(folder, name, value); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
