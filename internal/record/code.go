package record

// anyCode is the topic that wakes when a check-in arrives, or a tag that could move a branch.
const anyCode = "code"

// NextCode returns a channel that is closed when the history of the code may have changed.
func (r *Record) NextCode() <-chan struct{} { return r.waits.on(anyCode) }

// WakeCode closes that channel now, for one who has left work for those that follow the code.
func (r *Record) WakeCode() { r.waits.wake(map[string]bool{anyCode: true}, false) }
