package protocol

import "fmt"

// A Summons asks a watcher to dial the server, and show its run to one viewer there.
type Summons struct {
	ID string `json:"id"` // names the link

	Terminal bool `json:"terminal,omitempty"`  // the link carries the terminal's frames, and not Pieces
	ReadOnly bool `json:"read_only,omitempty"` // the viewer may neither type nor resize

	From   Position `json:"from"`
	Recent bool     `json:"recent,omitempty"` // leave out all but the recent end of what has been printed
	Once   bool     `json:"once,omitempty"`   // do not wait for more
}

// The WebSocket subprotocols of a terminal. A viewer offers both, and the server's choice tells it what it may do.
const (
	MayType  = "ocx-type"
	MayWatch = "ocx-watch"
)

// A Position is how much of a run's output a viewer has had.
type Position struct {
	Stdout, Stderr int64 // offsets in the two logs, which go on from one attempt to the next
	Attempts       int   // how many attempts it has seen to their end
}

// MarshalText implements encoding.TextMarshaler.
func (p Position) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

func (p Position) String() string { return fmt.Sprintf("%d-%d-%d", p.Stdout, p.Stderr, p.Attempts) }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Position) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%d-%d-%d", &p.Stdout, &p.Stderr, &p.Attempts)
	if err != nil || p.Stdout < 0 || p.Stderr < 0 || p.Attempts < 0 || p.String() != string(text) {
		return fmt.Errorf("%.40q is no position in a run's output", text)
	}
	return nil
}

// A Piece is more of a run's output, or news of its state.
type Piece struct {
	Stdout   string    `json:"stdout,omitempty"`
	Stderr   string    `json:"stderr,omitempty"`
	At       *Position `json:"at,omitempty"`       // with output: where to go on from
	Recorded bool      `json:"recorded,omitempty"` // the output is the ends that the record keeps, and may repeat some

	State  Phase  `json:"state,omitempty"`  // waiting, running, paused or over
	Detail string `json:"detail,omitempty"` // how it ended, or what its output waits for
}

// PieceSize is the most bytes of each stream that a watcher puts in one Piece, and MaxPiece the
// most that any Piece takes in JSON.
const (
	PieceSize = 64 << 10
	MaxPiece  = 7 * MaxPost
)
