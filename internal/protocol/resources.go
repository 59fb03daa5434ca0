package protocol

import "fmt"

// Resources are what a run's sandbox uses of its node. They are zero while it has none, and in its first second.
type Resources struct {
	Memory      int64   `json:"memory" doc:"bytes, with files in memory"`
	MemoryLimit int64   `json:"memory_limit" doc:"the bytes at which it is ended: limits.memory, or its node's default"`
	Processors  float64 `json:"processors" doc:"how many it keeps busy"`
	CPUSeconds  int64   `json:"cpu_seconds" doc:"the processor time of this step or turn so far"`
	Processes   int     `json:"processes"`
}

// String says it in one line, or returns "" for no figures.
func (r Resources) String() string {
	if r == (Resources{}) {
		return ""
	}
	processes := fmt.Sprintf("%d processes", r.Processes)
	if r.Processes == 1 {
		processes = "1 process"
	}
	return fmt.Sprintf("%s of %s memory, %.0f%% CPU, %s", Roughly(r.Memory), Roughly(r.MemoryLimit), 100*r.Processors, processes)
}
