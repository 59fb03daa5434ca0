package runstate

import "ocx/internal/sandbox/beneath"

const scratchName = "tmp"

// Scratch returns the folder in which each of the run's sandboxes gets a folder for its /tmp.
func (f Folder) Scratch() string { return f.Path(scratchName) }

// RemoveScratch deletes the temporary files of sandboxes whose holder died. Nothing may be left running in those.
func (f Folder) RemoveScratch() error { return beneath.RemoveAll(string(f), scratchName) }
