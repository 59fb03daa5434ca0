package sandbox

import (
	"errors"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"ocx/internal/sandbox/proc"
)

// measure is init's side of [Box.Usage].
func (s *supervisor) measure() answer {
	var reaped unix.Rusage
	failure := unix.Getrusage(unix.RUSAGE_CHILDREN, &reaped)
	descendants, err := proc.Descendants(s.Proc)
	if err := errors.Join(failure, err); err != nil {
		return answer{Error: err.Error()}
	}
	usage := Usage{CPU: time.Duration(reaped.Utime.Nano() + reaped.Stime.Nano()), Memory: s.memoryOf(descendants)}
	for _, process := range descendants {
		usage.CPU += process.CPU
		if !process.Zombie {
			usage.Processes++
		}
	}
	return answer{Usage: usage}
}

// memoryOf measures quickly, and then with care if the box may be beyond its share. A file in memory that is
// also mapped shows on both sides, so only the greater of the two counts.
func (s *supervisor) memoryOf(processes []proc.Stat) int64 {
	var quick proc.Memory
	for _, process := range processes {
		quick.Add(process.Memory())
	}
	var files int64
	for _, folder := range s.InMemory {
		files += proc.UsedIn(folder)
	}
	// Whatever the quick way misses is part of the host's shared memory.
	if s.Memory == 0 || quick.Private+max(quick.Shared, proc.HostShared()) <= s.Memory {
		return quick.Private + max(quick.Shared, files)
	}
	var careful proc.Memory
	for _, process := range processes {
		careful.Add(process.ProportionalMemory())
	}
	if s.Confined {
		files += proc.UnnamedFiles(processes) + proc.NestedFiles(s.Proc, processes) + proc.Segments(filepath.Join(s.Proc, "sysvipc/shm"))
	}
	return careful.Private + max(careful.Shared, files)
}
