package record

// The topics of those who show the record as it changes.
const (
	anyArtifact = "artifact"
	progressOf  = "progress " // and a run's hash, or nothing for any run
)

// NextArtifact returns a channel that is closed when the index next moves on.
func (r *Record) NextArtifact() <-chan struct{} { return r.waits.on(anyArtifact) }

// NextProgress returns a channel that is closed at a watcher's next word on a run; given "", on any.
func (r *Record) NextProgress(run string) <-chan struct{} { return r.waits.on(progressOf + run) }

// NextState returns a channel that is closed when a run's state may have changed.
func (r *Record) NextState(run string) <-chan struct{} { return r.waits.on(run) }

// anyCode is the topic that wakes when a check-in arrives, or a tag that could move a branch.
const anyCode = "code"

// NextCode returns a channel that is closed when the history of the code may have changed.
func (r *Record) NextCode() <-chan struct{} { return r.waits.on(anyCode) }

// WakeCode closes that channel now, for one who has left work for those that follow the code.
func (r *Record) WakeCode() { r.waits.wake(map[string]bool{anyCode: true}, false) }

// forMeaning is the topic of whoever keeps the index of search by meaning.
const forMeaning = "meaning"

// NextMeaning returns a channel that is closed by the next [Record.WakeMeaning].
func (r *Record) NextMeaning() <-chan struct{} { return r.waits.on(forMeaning) }

// WakeMeaning has the index of search by meaning looked at again, although no artifact has come.
func (r *Record) WakeMeaning() { r.waits.wake(map[string]bool{forMeaning: true}, false) }
