// Package soak tests that OCX keeps its promises under faults. All of it is test code, with the
// build tag soak.
//
// Senders keep a real server and a pool of two machines busy, while faults drawn from a seed kill
// processes, break links and fill disks. Then everything is mended, every run is brought to its end,
// and the checks compare three accounts, none of which is OCX's own word:
//
//   - what the senders were told had been done;
//   - the diary that each run's program kept, outside the disks that are filled;
//   - the repository, read as any Fossil client would.
//
// The tests run in mount, pid and network namespaces of their own. So every process that they can
// see is theirs, the disks that they fill are small and in memory, and nothing outlives them.
//
// A seed fixes the dice of the faults and of each sender, but not how the kernel interleaves them.
package soak
