package protocol

import (
	"cmp"
	"time"
)

// RSenders is what a node lets an isolated run have: one whose sender holds only R, and chose its
// layers. It is the file settings/r-senders.json, and the zero value is the default.
type RSenders struct {
	Version  int      `json:"version,omitempty"`
	Off      bool     `json:"off,omitempty" doc:"take no isolated run at all"`
	Network  bool     `json:"network,omitempty" doc:"allow the host's network, any host, and services that use no secret"`
	Allow    []string `json:"allow,omitempty" doc:"entries that a run's allow-list may have"`
	ReadOnly []string `json:"read_only,omitempty" doc:"further host paths that a run may bind read-only"`
	Programs []string `json:"programs,omitempty"`
	Homes    []string `json:"homes,omitempty"`
	Nested   bool     `json:"nested,omitempty"`
	Limits   Limits   `json:"limits,omitzero" doc:"caps, which also fill in the limits that a run leaves out, except processors and gpus"`
}

// Caps returns the node's caps, with the defaults for those that it does not set.
func (r RSenders) Caps() Limits {
	l := r.Limits
	l.Wall, l.Processes = cmp.Or(l.Wall, Duration(time.Hour)), cmp.Or(l.Processes, 512)
	l.FileSize, l.Memory = cmp.Or(l.FileSize, 1<<30), cmp.Or(l.Memory, 4<<30)
	l.Processors = cmp.Or(l.Processors, 4)
	l.TurnsWithoutPerson, l.DeliveriesPerHour = l.MaxTurnsWithoutPerson(), l.MaxDeliveriesPerHour()
	return l
}
