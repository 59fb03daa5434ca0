package protocol

// FileLimit says why a push that holds a file over [MaxSharedFile] is refused, and how to go on.
func FileLimit() string {
	return "a file is above the limit of " + Size(MaxSharedFile).String() + " for a committed file. " +
		"Take its check-in back with `fossil checkout --keep PARENT && fossil purge checkins CHECKIN`, and commit without the file"
}
