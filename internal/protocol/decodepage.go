package protocol

// DecodePage reads a page as [ParsePattern] does, into any struct: it is bare JSON or Markdown whose
// last json block counts. An error names the line and column, or the key and the nearest known one.
func DecodePage(page string, into any) error {
	_, err := parsePage(page, into)
	return err
}
