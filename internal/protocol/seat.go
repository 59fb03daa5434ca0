package protocol

// Seat is a place in a fleet, which one run after another fills. Each replaces the one before, and
// inherits its unread mail. A seat counts only in a run that the server's own login sent.
type Seat struct {
	Name     string `json:"name" doc:"BOT/SESSION, and a further name for each temporary session below that"`
	Sponsor  string `json:"sponsor" doc:"the person whose rights bound the run's"`
	Number   int    `json:"number" doc:"the run's place among those of the seat, from 1"`
	Restarts int    `json:"restarts,omitempty" doc:"the session's count of them, when the run was sent"`
	Digest   string `json:"digest,omitempty" doc:"of all that the run was made from"`
	Role     string `json:"role,omitempty" doc:"of a temporary session"`
	Manages  bool   `json:"manages,omitempty" doc:"the run holds M"`
	Patient  bool   `json:"patient,omitempty" doc:"the run before may finish its turn"`
}
