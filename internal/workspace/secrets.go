package workspace

import (
	"errors"
	"os"
	"path/filepath"

	"ocx/internal/protocol"
	"ocx/internal/sandbox/beneath"
)

// SetSecrets gives the run's secrets these values, and returns its services with their variables filled.
func (w *Workspace) SetSecrets(secrets map[string]string, services map[string]protocol.Service) map[string]protocol.Service {
	for name, value := range secrets {
		w.Values = w.Values.Set(protocol.VarSecret+name, value)
	}
	filled := map[string]protocol.Service{}
	for name, s := range services {
		filled[name] = s.Fill(w.Values)
	}
	return filled
}

// Open opens a regular file of at most limit bytes that the run left in its workspace.
func (w *Workspace) Open(at string, limit int64) (*os.File, error) {
	path := absolute(filepath.Join(w.record.Path, w.tree), w.onHost.Fill(at))
	if !within(w.record.Path, path) && within(w.record.SeenAt, path) {
		path = filepath.Join(w.record.Path, path[len(w.record.SeenAt):])
	}
	if !within(w.record.Path, path) {
		return nil, errors.New("it is outside the workspace; write at as $$workspace$$/NAME")
	}
	// Another run may have put a link on the way to this workspace, too.
	base := w.record.Path
	if within(w.Root.Workspaces(), base) {
		base = w.Root.Workspaces()
	}
	return beneath.Open(base, filepath.Clean("."+path[len(base):]), limit)
}
