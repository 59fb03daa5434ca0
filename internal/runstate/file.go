package runstate

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"ocx/internal/root"
)

// version is that of every record, and of the layout of the folder that holds it.
const version = 1

// A File is the path of one record, stored as {"version":1,"data":T}.
type File[T any] string

type stored[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

var errDamaged = errors.New("damaged")

// Load returns the record. One that is missing, or that a power cut left empty, is the zero T.
func (f File[T]) Load() (T, error) {
	var none T
	data, err := os.ReadFile(string(f))
	if err != nil || len(data) == 0 {
		return none, unlessMissing(err)
	}
	var s stored[T]
	switch err := json.Unmarshal(data, &s); {
	case s.Version > version:
		return none, fmt.Errorf("%s has version %d, and this OCX knows only version %d; upgrade OCX", f, s.Version, version)
	case err != nil:
		return none, fmt.Errorf("%s is %w (%w); delete it", f, errDamaged, err)
	}
	return s.Data, nil
}

// Save replaces the record, so that it survives a power cut.
func (f File[T]) Save(record T) error {
	data, err := json.Marshal(stored[T]{version, record})
	if err != nil {
		return err
	}
	return root.WriteFile(string(f), data)
}

// Jot replaces the record, so that it survives the death of any process. Its folder must exist.
func (f File[T]) Jot(record T) error {
	data, err := json.Marshal(stored[T]{version, record})
	if err != nil {
		return err
	}
	draft := string(f) + ".new"
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, string(f))
}

// Exists reports whether there is a record.
func (f File[T]) Exists() bool { return exists(string(f)) }

// Remove deletes the record, if there is one.
func (f File[T]) Remove() error { return unlessMissing(os.Remove(string(f))) }
