package artifact

// CanHold reports whether a check-in can hold a file of that name.
func CanHold(name string) bool { return isPath(name) && !isReserved(name) }
