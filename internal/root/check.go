package root

// Check refuses a root that a newer OCX laid out, and changes nothing.
func (d Dir) Check() error {
	_, err := d.checkFormat()
	return err
}
