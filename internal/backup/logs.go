package backup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"ocx/internal/record"
)

// copyLogs copies the logs of failed runs from a repository's own folder, to the same path under another.
func copyLogs(from, to string) error {
	from = filepath.Join(from, record.LogsFolder)
	to = filepath.Join(to, record.LogsFolder)
	entries, err := os.ReadDir(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") { // it is being written
			continue
		}
		// The server may delete an old one meanwhile.
		if err := copyLog(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// copyLog keeps the file's time, by which the server tells the oldest logs.
func copyLog(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, data, 0o600); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}
