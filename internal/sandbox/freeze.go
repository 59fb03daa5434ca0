package sandbox

// Freeze stops every process that is in the box, until [Box.Thaw]. One that is started later runs.
// A box that is closed while it is frozen gives its processes no grace.
func (b *Box) Freeze() {
	b.frozen.Store(true)
	_ = b.lifeline.send(request{Op: opFreeze}) // If init cannot hear, the box has ended.
}

// Thaw lets the processes of a frozen box go on.
func (b *Box) Thaw() {
	_ = b.lifeline.send(request{Op: opThaw}) // Likewise.
	b.frozen.Store(false)
}

// Frozen reports whether the box has been frozen, and not thawed since.
func (b *Box) Frozen() bool { return b.frozen.Load() }

// Done is closed once the box has ended.
func (b *Box) Done() <-chan struct{} { return b.init.Done() }
