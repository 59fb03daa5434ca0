package authority

import (
	"errors"
	"fmt"
)

// MayWatch says why s may not see live what happens in a thread or, if ticket is true, a ticket. A
// run may not: output says more than the record keeps, and would be a way for runs to talk unrecorded.
func MayWatch(s Sender, ticket bool) error {
	if s.Party == Process {
		return errors.New("a run may read the record, but not watch runs live")
	}
	return MayRead(s, ticket)
}

// MayReadLog says why s may not read the log that the server keeps of a run. A run may read only a
// build's, which an agent needs in order to mend its work.
func MayReadLog(s Sender, ticket, build bool) error {
	if build {
		return MayRead(s, ticket)
	}
	return MayWatch(s, ticket)
}

// MayType says why s may not type at a run's terminal or resize it, if it may not.
func MayType(s Sender, run Run) error {
	if s.Party == Process || MayStop(s, run) != nil {
		return fmt.Errorf("only an admin, or %s while holding R, may type to this run", run.Sender.Login)
	}
	return nil
}
