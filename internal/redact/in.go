package redact

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
)

// In reports whether r holds any of the secrets. It is for what must be refused rather than changed.
func (s *Set) In(r io.Reader) (bool, error) {
	if s == nil {
		return false, nil
	}
	before, after := sha256.New(), sha256.New()
	redacted := s.Writer(after)
	_, err := io.Copy(redacted, io.TeeReader(r, before))
	err = errors.Join(err, redacted.Close())
	return !bytes.Equal(before.Sum(nil), after.Sum(nil)), err
}
