package root

import "math"

// A disk is low with under maxLow left or, if it is small, one part in lowShare.
const (
	maxLow   = 2 << 30
	lowShare = 4
)

// Room is how the disks that runs write to stand at one moment.
type Room struct {
	Free     int64 // on the fullest
	LowBelow int64 // the free space below which that one is low
	Full     bool  // as [Dir.Full] says
}

// Room looks at the disks once.
func (d Dir) Room() Room {
	room := Room{Free: math.MaxInt64}
	held := d.Reserve().held()
	for _, disk := range d.runDisks() {
		if disk.free < room.Free {
			room.Free = disk.free
			room.LowBelow = min(maxLow, disk.size/lowShare)
		}
		room.Full = room.Full || disk.full(held)
	}
	return room
}

// NearItsEnd reports whether a fast writer could soon make the disk low.
func (r Room) NearItsEnd() bool { return r.Free < 4*r.LowBelow }

// Low reports whether a run that is filling the disk must be paused.
func (r Room) Low() bool { return r.Free < r.LowBelow }

// Ample reports whether the disk is far enough from low for such a run to go on.
func (r Room) Ample() bool { return r.Free >= r.LowBelow*3/2 }
