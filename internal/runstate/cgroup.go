package runstate

import "path/filepath"

// CgroupOwner returns the name under which the run's sandboxes get their cgroups.
func (f Folder) CgroupOwner() string { return "run-" + filepath.Base(string(f)) }
