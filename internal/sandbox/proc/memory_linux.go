package proc

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// What cannot be read counts as nothing in this file. Most often its process has just ended.

// Memory is the bytes in RAM that no file on a disk backs.
type Memory struct{ Private, Shared int64 }

// Add adds other to m.
func (m *Memory) Add(other Memory) {
	m.Private += other.Private
	m.Shared += other.Shared
}

func (s Stat) path(name string) string { return fmt.Sprintf("%s/%d/%s", s.table, s.PID, name) }

// Memory returns the process's. A page that it has in common with others counts in full.
func (s Stat) Memory() Memory {
	status, _ := os.ReadFile(s.path("status"))
	return Memory{Private: field(status, "RssAnon") << 10, Shared: field(status, "RssShmem") << 10}
}

// ProportionalMemory is like Memory, but divides each page among those who have it, unless the process hides
// that. The kernel takes milliseconds for each gigabyte.
func (s Stat) ProportionalMemory() Memory {
	rollup, _ := os.ReadFile(s.path("smaps_rollup"))
	if !bytes.Contains(rollup, []byte("Pss_Anon:")) {
		return s.Memory()
	}
	return Memory{Private: field(rollup, "Pss_Anon") << 10, Shared: field(rollup, "Pss_Shmem") << 10}
}

// HostMemory returns the bytes of RAM that the host has.
func HostMemory() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // It fails only for a bad address.
	return int64(info.Totalram) * int64(info.Unit)
}

// HostShared returns the bytes of all shared memory and all files in memory on the host.
func HostShared() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // It fails only for a bad address.
	return int64(info.Sharedram) * int64(info.Unit)
}

// HostAvailable returns the bytes of RAM that programs can still take.
func HostAvailable() int64 {
	text, _ := os.ReadFile("/proc/meminfo")
	return field(text, "MemAvailable") << 10
}

// UsedIn returns the bytes that the files of a tmpfs take.
func UsedIn(folder string) int64 {
	var stat unix.Statfs_t
	if unix.Statfs(folder, &stat) != nil || stat.Type != unix.TMPFS_MAGIC {
		return 0
	}
	return int64(stat.Blocks-stat.Bfree) * stat.Bsize
}

// UnnamedFiles returns the bytes of the files from memfd_create that the processes have open.
func UnnamedFiles(processes []Stat) (size int64) {
	counted := map[uint64]bool{}
	for _, process := range processes {
		descriptors, _ := os.ReadDir(process.path("fd"))
		for _, descriptor := range descriptors {
			path := process.path("fd/" + descriptor.Name())
			target, _ := os.Readlink(path)
			var stat unix.Stat_t
			if strings.HasPrefix(target, "/memfd:") && unix.Stat(path, &stat) == nil && !counted[stat.Ino] {
				counted[stat.Ino] = true
				size += stat.Blocks * 512
			}
		}
	}
	return size
}

// NestedFiles returns the bytes in each tmpfs that the processes see and the caller does not. Sandboxes of their own mount those.
func NestedFiles(table string, processes []Stat) (size int64) {
	counted := map[string]bool{}
	for _, mount := range memoryMounts(filepath.Join(table, "self/mountinfo")) {
		counted[mount.device] = true
	}
	own, _ := os.Readlink(filepath.Join(table, "self/ns/mnt"))
	visited := map[string]bool{own: true}
	for _, process := range processes {
		namespace, _ := os.Readlink(process.path("ns/mnt"))
		if visited[namespace] {
			continue
		}
		visited[namespace] = true
		for _, mount := range memoryMounts(process.path("mountinfo")) {
			if !counted[mount.device] {
				counted[mount.device] = true
				size += UsedIn(process.path("root" + mount.folder))
			}
		}
	}
	return size
}

type mount struct{ device, folder string }

// memoryMounts returns each tmpfs that a file like /proc/self/mountinfo lists.
func memoryMounts(mountinfo string) (mounts []mount) {
	text, _ := os.ReadFile(mountinfo)
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 4 && strings.Contains(line, " - tmpfs ") {
			mounts = append(mounts, mount{device: fields[2], folder: unescape.Replace(fields[4])})
		}
	}
	return mounts
}

// Segments returns the bytes of the System V shared memory that a file like /proc/sysvipc/shm lists.
func Segments(list string) (size int64) {
	text, _ := os.ReadFile(list)
	heading, rows, _ := strings.Cut(string(text), "\n")
	column := slices.Index(strings.Fields(heading), "rss")
	for row := range strings.Lines(rows) {
		if fields := strings.Fields(row); column >= 0 && column < len(fields) {
			resident, _ := strconv.ParseInt(fields[column], 10, 64)
			size += resident
		}
	}
	return size
}
