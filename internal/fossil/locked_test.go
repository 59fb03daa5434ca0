package fossil_test

import (
	"errors"
	"testing"
	"testing/synctest"

	"ocx/internal/fossil"
)

func TestOutlastRepeatsOnlyWhatMetAWrite(t *testing.T) {
	const locked = "Database error: database is locked: {INSERT INTO rcvfrom}\n"
	failed := errors.New("exit status 1")
	for _, c := range []struct {
		printed  string
		repeated bool
	}{
		{locked, true},
		{"Pull from http://127.0.0.1\n" + locked, true},
		{"Database error: SQL error (5,5: database is locked) while running []", true},
		{"Error: " + locked, false},
		{"New_Version: 0123abcd\n" + locked, false},
		{"updated-to:   0123abcd\n" + locked, false},
		{"MERGE a\nDatabase error: database is locked: {COMMIT}\n", false},
		{"Database error: disk I/O error\n", false},
	} {
		synctest.Test(t, func(t *testing.T) {
			tries := 0
			err := fossil.Outlast(func() (string, error) { tries++; return c.printed, failed })
			if !errors.Is(err, failed) || errors.Is(err, fossil.ErrLocked) != c.repeated || (tries > 1) != c.repeated {
				t.Errorf("%q was tried %d times: %v", c.printed, tries, err)
			}
		})
	}
}
