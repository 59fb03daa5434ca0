package record

// forMeaning is the topic of whoever keeps the index of search by meaning.
const forMeaning = "meaning"

// NextMeaning returns a channel that is closed by the next [Record.WakeMeaning].
func (r *Record) NextMeaning() <-chan struct{} { return r.waits.on(forMeaning) }

// WakeMeaning has the index of search by meaning looked at again, although no artifact has come.
func (r *Record) WakeMeaning() { r.waits.wake(map[string]bool{forMeaning: true}, false) }
