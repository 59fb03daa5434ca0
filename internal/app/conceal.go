package app

import (
	"strings"
	"unsafe"
)

// concealLogins returns a copy of the arguments, and writes stars over the login of each URL in the
// originals. Those are the memory that ps shows to every user of the machine, for as long as we run.
func concealLogins(args []string) []string {
	copies := make([]string, len(args))
	for i, arg := range args {
		copies[i] = strings.Clone(arg)
		_, rest, _ := strings.Cut(arg, "://")
		if at := strings.LastIndex(rest, "@"); at > 0 {
			copy(unsafe.Slice(unsafe.StringData(rest), at), strings.Repeat("*", at))
		}
	}
	return copies
}
