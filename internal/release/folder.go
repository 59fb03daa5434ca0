package release

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"ocx/internal/tool"
)

// Write puts the release's files in a folder, which it makes if need be, and syncs them. Anyone may
// read and run them, since a sandbox can be another user to the host.
func (r Release) Write(folder string) error {
	err := os.MkdirAll(folder, 0o755)
	if err != nil {
		return err
	}
	for file, content := range r.Files {
		err = errors.Join(err, writeFile(filepath.Join(folder, file), content, 0o755))
	}
	return errors.Join(err,
		writeFile(filepath.Join(folder, InventoryFile), r.inventory(), 0o644),
		writeFile(filepath.Join(folder, GateFile), []byte(r.Gate+"\n"), 0o644),
		syncFolder(folder))
}

func writeFile(path string, content []byte, mode os.FileMode) error {
	// A child forked meanwhile would hold the file open for writing, and so keep it from being run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Chmod(mode), file.Sync(), file.Close())
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Read returns a stored release, and fails if it has been damaged.
func (s Store) Read(name, program string) (Release, error) {
	r, err := Gather(name, program, func(file string) ([]byte, error) { return os.ReadFile(filepath.Join(s.Folder(name), file)) })
	if err != nil {
		return r, tool.Errorf(tool.Setup, "%s is damaged: %w", s.Folder(name), err)
	}
	return r, nil
}

// A Summary is what a stored release says of itself.
type Summary struct {
	Name  string `json:"name"`
	Gate  string `json:"gate" doc:"the line of its gate.txt"`
	Files []File `json:"files" doc:"what its release.txt lists"`
}

// A File is one line of a release's inventory.
type File struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
}

// Summary reads a stored release's gate and inventory. It is nil for the name "".
func (s Store) Summary(name string) (*Summary, error) {
	if name == "" {
		return nil, nil
	}
	gate, gateErr := os.ReadFile(filepath.Join(s.Folder(name), GateFile))
	inventory, err := os.ReadFile(filepath.Join(s.Folder(name), InventoryFile))
	if err = errors.Join(gateErr, err); err != nil {
		return nil, err
	}
	summary := &Summary{Name: name}
	summary.Gate, gateErr = parseGate(gate)
	hashes, err := parseInventory(inventory)
	for _, file := range slices.Sorted(maps.Keys(hashes)) {
		summary.Files = append(summary.Files, File{file, hashes[file]})
	}
	return summary, errors.Join(gateErr, err)
}
