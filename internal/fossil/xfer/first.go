package xfer

import "bytes"

// FirstRequestsMet reports whether a reply is Fossil's failure to note a new address that it is reached
// at. Of two requests that are the first there, one fails so, having done nothing yet.
func FirstRequestsMet(reply []byte) bool {
	return bytes.Contains(reply, []byte("baseurl:")) && bytes.Contains(reply, []byte("UNIQUE"))
}
