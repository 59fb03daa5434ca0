package workspace

import "os"

// hasGPUs reports whether a scheduler has set GPUs aside for the run.
func (w *Workspace) hasGPUs() bool { return w.InJob && w.grant.Run.Limits.GPUs > 0 }

// addGPUVariables passes on those by which the scheduler says which GPUs are the job's.
func (w *Workspace) addGPUVariables(vars map[string]string) {
	for _, name := range []string{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"} {
		if value, set := os.LookupEnv(name); set && w.hasGPUs() {
			vars[name] = value
		}
	}
}
