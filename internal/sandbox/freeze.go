package sandbox

// Freeze stops every process that is in the box, until [Box.Thaw]. One that is started later runs.
// A box that is closed while it is frozen gives its processes no grace.
func (b *Box) Freeze() {
	_ = b.lifeline.send(request{Op: opFreeze}) // If init cannot hear, the box has ended.
}

// Thaw lets the processes of a frozen box go on.
func (b *Box) Thaw() {
	_ = b.lifeline.send(request{Op: opThaw}) // Likewise.
}

// Done is closed once the box has ended.
func (b *Box) Done() <-chan struct{} { return b.init.Done() }
